// Finds out whether a launcher started this process, and where its MPI library is.

import { existsSync, readFileSync, readlinkSync } from 'node:fs';
import { machine } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { failedPrecondition, unimplemented } from '@haft/core/internal';

export interface Launch {
  readonly size: number;
  /** The environment variable that gave the size. */
  readonly variable: string;
}

/** Open MPI 4 and 5 share this name. */
const LIBRARY = 'libmpi.so.40';
/** What `mpirun` really is, and its daemon on the other machines. */
const LAUNCHER = /^(mpirun|mpiexec|orterun|orted|prterun|prted|prte)(\.openmpi)?$/;
const OTHER_MPI_VARIABLES = ['PMI_SIZE', 'MV2_COMM_WORLD_SIZE'];

function launchBy(variable: string): Launch | undefined {
  const text = process.env[variable];
  if (text === undefined) return undefined;
  if (/^[1-9]\d{0,8}$/.test(text)) return { size: Number(text), variable };
  throw failedPrecondition(`init: ${variable} must be a number of ranks, not '${text}'.`);
}

/** Undefined for a process that is alone. */
export function findLaunch(): Launch | undefined {
  const own = launchBy('OMPI_COMM_WORLD_SIZE');
  if (own !== undefined) return own;
  const isShared = (launch: Launch | undefined): boolean => launch !== undefined && launch.size > 1;
  const foreign = OTHER_MPI_VARIABLES.map(launchBy).find(isShared);
  if (foreign === undefined) return [launchBy('SLURM_STEP_NUM_TASKS')].find(isShared);
  throw unimplemented(
    `init: ${foreign.variable}=${foreign.size} shows that the launcher of another MPI, such as MPICH or Intel MPI, ` +
      "started this process. Haft needs Open MPI 4 or 5: use its mpirun, which Debian names 'mpirun.openmpi'.",
  );
}

/** It need not be the parent: a shell or npm may be in between. */
function launcherProgram(): string | undefined {
  try {
    for (let id = process.ppid; id > 0; ) {
      const program = readlinkSync(`/proc/${id}/exe`);
      if (LAUNCHER.test(basename(program))) return program;
      id = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${id}/status`, 'utf8'))?.[1]);
    }
  } catch {
    // The search has reached another user's process.
  }
  return undefined;
}

/** A library of another installation might not understand the launcher, so the system's search comes last. */
export function findLibrary(): string {
  const { HAFT_MPI_LIBRARY, OPAL_PREFIX } = process.env;
  if (HAFT_MPI_LIBRARY) return HAFT_MPI_LIBRARY;
  const program = launcherProgram();
  const prefixes = [program && dirname(dirname(program)), OPAL_PREFIX];
  const folders = ['lib', 'lib64', `lib/${machine()}-linux-gnu`];
  const paths = prefixes.flatMap((prefix) => (prefix ? folders.map((folder) => join(prefix, folder, LIBRARY)) : []));
  return paths.find(existsSync) ?? LIBRARY;
}
