// Provides Open MPI, and the commands that run its ranks on this machine with no traffic leaving it.

import { existsSync } from 'node:fs';
import { availableParallelism, machine } from 'node:os';
import { dirname, join } from 'node:path';
import { unpackPackages } from '../native/debian.mjs';
import { BuildError, run } from '../native/shell.mjs';
import { condaProgram } from './conda.mjs';
import { Failure } from './failure.mjs';
import { ROOT } from './paths.mjs';
import { findProgram } from './programs.mjs';

/** @typedef {{ program: string, args: string[], env: Record<string, string> }} Command `env` adds to this process's. */

const NAMESPACES_SCRIPT = join(ROOT, 'tools/scripts/src/support/two-namespaces.sh');
/** The two ends of the link between the namespaces have this name. */
const LINK = 'haft0';

/**
 * @param {Command} command
 * @returns {string | undefined} The major version, if it is a working Open MPI that Haft supports.
 */
function versionOf({ program, env }) {
  const { output } = run(program, ['--version'], { env: { ...process.env, ...env } });
  return /\((?:Open MPI|OpenRTE)\) ([45])\./.exec(output)?.[1];
}

/**
 * The launcher, and all that it needs which this system lacks.
 * @param {string} _name
 * @param {readonly string[]} aptOptions
 * @returns {string[]}
 */
function debianPackages(_name, aptOptions) {
  const { stdout } = run('apt-get', [...aptOptions, '--simulate', '--no-install-recommends', 'install', 'openmpi-bin']);
  return ['openmpi-bin', ...[...stdout.matchAll(/^Inst (\S+)/gm)].map(([, name]) => name)];
}

/**
 * Debian builds it for /usr, so it has to be told where each of its parts is.
 * @returns {Command | undefined}
 */
function unpackedLauncher() {
  let prefix;
  try {
    [prefix] = unpackPackages(['openmpi'], debianPackages);
  } catch (error) {
    if (!(error instanceof BuildError)) throw error;
    console.error(`Open MPI is not to be had from this distribution. ${error.message}`);
    return undefined;
  }
  const triplet = `${machine()}-linux-gnu`;
  const libraries = join(prefix, 'lib', triplet);
  const searched = [libraries, join(dirname(prefix), 'lib', triplet), process.env.LD_LIBRARY_PATH];
  /** @type {Record<string, string>} */
  const env = {
    OPAL_PREFIX: prefix,
    OPAL_SYSCONFDIR: join(dirname(prefix), 'etc/openmpi'),
    LD_LIBRARY_PATH: searched.filter(Boolean).join(':'),
    OMPI_MCA_mca_base_component_show_load_errors: '0',
  };
  if (existsSync(join(libraries, 'pmix2'))) {
    env.PMIX_INSTALL_PREFIX = join(libraries, 'pmix2');
    env.PMIX_MCA_mca_base_component_path = join(libraries, 'pmix2/lib/pmix');
  }
  return { program: join(prefix, 'bin/mpirun.openmpi'), args: [], env };
}

/**
 * The one on PATH, else the distribution's, unpacked, else conda-forge's.
 * @returns {Promise<Command>}
 */
async function provideLauncher() {
  for (const name of ['mpirun', 'mpirun.openmpi']) {
    const program = findProgram([name]);
    if (program && versionOf({ program, args: [], env: {} })) return { program, args: [], env: {} };
  }
  const unpacked = unpackedLauncher();
  if (unpacked && versionOf(unpacked)) return unpacked;
  const program = await condaProgram({ environment: 'openmpi-5', packages: ['openmpi=5'], program: 'mpirun' });
  return { program, args: [], env: {} };
}

/**
 * @param {string} transport
 * @param {string} networkInterface The only one that Open MPI may use.
 * @returns {Promise<Command>}
 */
async function confinedLauncher(transport, networkInterface) {
  const launcher = await provideLauncher();
  const { program, env } = launcher;
  const daemonSettings = { OMPI_MCA_oob_tcp_if_include: networkInterface, PRTE_MCA_prte_if_include: networkInterface };
  // Version 5 will not give its daemons loopback alone. On one machine it starts none, so they have no traffic.
  const refusesInterface = networkInterface === 'lo' && versionOf(launcher) === '5';
  const settings = {
    // Containers, and the user namespace below, have only root.
    OMPI_ALLOW_RUN_AS_ROOT: '1',
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: '1',
    OMPI_MCA_pml: 'ob1',
    OMPI_MCA_btl: `self,${transport}`,
    OMPI_MCA_btl_tcp_if_include: networkInterface,
    ...(refusesInterface ? {} : daemonSettings),
    // Open MPI wants an ssh even if it has no use for one.
    OMPI_MCA_plm_rsh_agent: 'false',
    PRTE_MCA_plm_ssh_agent: 'false',
  };
  return { program, args: ['--oversubscribe', '--bind-to', 'none'], env: { ...env, ...settings } };
}

/**
 * Runs ranks that talk through shared memory. Add `-n COUNT PROGRAM ARGS` to its arguments.
 * @returns {Promise<Command>}
 */
export function localMpirun() {
  return confinedLauncher('vader', 'lo');
}

/**
 * Runs two ranks as if on two machines, each in a new network namespace. Add `PROGRAM ARGS` to its arguments.
 * The namespaces have no names, and end with the first process of their PID namespace, so nothing is left behind.
 * @returns {Promise<Command>}
 */
export async function namespacedMpirun() {
  const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
  const missing = ['unshare', 'nsenter', 'ip'].filter((name) => !findProgram([name], { PATH }));
  if (missing.length > 0) {
    throw new Failure(`Network namespaces need ${missing.join(' and ')}. Install util-linux and iproute2.`);
  }
  const isolation = ['--map-root-user', '--net', '--uts', '--pid', '--mount-proc', '--kill-child'];
  const trial = run('unshare', [...isolation, 'true']);
  if (!trial.ok) throw new Failure(`This system does not let you make namespaces: ${trial.output}`);

  const { program, args, env } = await confinedLauncher('tcp', LINK);
  // Each rank takes the machine for its own.
  const HAFT_NUM_THREADS = process.env.HAFT_NUM_THREADS ?? String(Math.max(1, availableParallelism() >> 1));
  return {
    program: 'unshare',
    args: [...isolation, 'bash', NAMESPACES_SCRIPT, LINK, program, ...args],
    env: { ...env, PATH, HAFT_NUM_THREADS },
  };
}
