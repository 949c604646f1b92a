import { exitWith } from '@haft/scripts/failure';
import { haft } from './haft/runtime.js';
import { parseOptions, USAGE } from './options.js';
import { setUpPeers } from './peers/index.js';
import { type RaceResult, race } from './race.js';
import { formatReport } from './report.js';

async function main(): Promise<number> {
  const options = parseOptions(process.argv.slice(2));
  if (options.help) {
    console.log(USAGE);
    return 0;
  }

  const { ready, missing } = options.peers ? await setUpPeers() : { ready: [], missing: [] };
  const results: RaceResult[] = [];
  for (const workload of options.workloads) {
    console.error(`Timing ${workload}...`);
    results.push(await race(workload, haft, ready, options));
  }

  console.log(formatReport(results, options));
  for (const notice of missing) console.log(`\n${notice}`);
  return 0;
}

await exitWith(main);
