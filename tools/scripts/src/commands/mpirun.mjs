import { join } from 'node:path';
import { buildPackages } from '../setup/build.mjs';
import { Failure } from '../support/failure.mjs';
import { localMpirun, namespacedMpirun } from '../support/open-mpi.mjs';
import { ROOT } from '../support/paths.mjs';
import { runInForeground } from '../support/programs.mjs';

const USAGE = `Usage:
  npm run mpirun -- -n 2 node examples/distributed           Ranks on this machine, through shared memory
  npm run mpirun -- --namespaces node examples/distributed   Two ranks in two network namespaces, over TCP`;

/**
 * `npm run mpirun -- [--namespaces] MPIRUN_ARGS`
 * @param {string[]} args
 * @returns {Promise<number>}
 */
export async function mpirun(args) {
  const isNamespaced = args[0] === '--namespaces';
  const passed = args.slice(isNamespaced ? 1 : 0);
  if (passed.length === 0) throw new Failure(USAGE);
  await buildPackages([join(ROOT, 'examples', 'distributed')]);
  const launcher = await (isNamespaced ? namespacedMpirun() : localMpirun());
  const cwd = process.env.INIT_CWD ?? process.cwd();
  return runInForeground(launcher.program, [...launcher.args, ...passed], { cwd, env: launcher.env });
}
