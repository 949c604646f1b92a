import { exitWith } from '@haft/scripts/failure';
import { ROOT } from '@haft/scripts/paths';
import { describeHardware } from './format.js';
import { benchOnGpu } from './gpu/main.js';
import { prepareModel } from './models.js';
import { asksForGpu, parseOptions, USAGE } from './options.js';
import { setUpPeers } from './peers/index.js';
import { publish } from './publish.js';
import type { WorkloadName } from './workloads.js';

async function main(): Promise<number> {
  const args = process.argv.slice(2);
  if (asksForGpu(args)) return benchOnGpu(args);
  const options = parseOptions(args);
  if (options.help) {
    console.log(USAGE);
    return 0;
  }

  const { ready: peers, missing } = await setUpPeers(options.peers);
  const notices = new Map<WorkloadName, string | undefined>();
  async function available(workloads: readonly WorkloadName[]): Promise<WorkloadName[]> {
    for (const workload of workloads) {
      if (!notices.has(workload)) notices.set(workload, await prepareModel(workload));
    }
    return workloads.filter((workload) => notices.get(workload) === undefined);
  }

  console.log(`${describeHardware()}\nA time is the best round's. In brackets is how much slower the worst was.`);
  let measured = 0;
  for (const { name, summary, page, measure } of options.sections) {
    const findings = await measure({ ...options, peers, available });
    if (findings === undefined) continue;
    measured++;
    console.log(['', `${summary} (${name}):`, '', ...findings.lines].join('\n'));
    if (options.write) publish(ROOT, name, findings, page);
  }

  for (const notice of [...missing, ...notices.values()]) {
    if (notice !== undefined) console.log(`\n${notice}`);
  }
  return measured > 0 ? 0 : 1;
}

await exitWith(main);
