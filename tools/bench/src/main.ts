import { exitWith } from '@haft/scripts/failure';
import { haft } from './haft/runtime.js';
import { prepareModel } from './models.js';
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

  const { ready, missing } = await setUpPeers(options.peers);
  const results: RaceResult[] = [];
  for (const workload of options.workloads) {
    const notice = await prepareModel(workload);
    if (notice !== undefined) {
      missing.push(notice);
      continue;
    }
    console.error(`Timing ${workload}...`);
    results.push(await race(workload, haft, ready, options));
  }

  if (results.length > 0) console.log(formatReport(results, options));
  for (const notice of missing) console.log(`\n${notice}`);
  return results.length > 0 ? 0 : 1;
}

await exitWith(main);
