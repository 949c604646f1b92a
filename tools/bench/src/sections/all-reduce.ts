import { Failure } from '@haft/scripts/failure';
import { type Command, localMpirun, namespacedMpirun } from '@haft/scripts/open-mpi';
import { runCaptured } from '@haft/scripts/programs';
import { formatRounds, formatTable, formatTime } from '../format.js';
import { haftScript } from '../haft/runtime.js';
import type { Findings, Section, Setting } from './section.js';

const SIZES = { '4 B': 4, '4 kB': 4e3, '100 kB': 1e5, '1 MB': 1e6, '10 MB': 1e7, '100 MB': 1e8 };
const LIMIT_SECONDS = '600';

/** The network of the estimate: 10 Gbit/s Ethernet. */
const LINK = { bytesPerMillisecond: 1.25e6, hopMilliseconds: 0.05 };
/** As the addon cuts a message. */
const PIECE_BYTES = 2 ** 22;
const MACHINES = [8, 64];

export const allReduce: Section = {
  name: 'all-reduce',
  summary: 'An all-reduce between two ranks, by size, and what that predicts for a cluster',
  page: 'distributed.md',
  measure,
};

/** The time between two ranks on one machine, plus what a network would add to a vote and then a ring. */
export function estimate(measuredMilliseconds: number, bytes: number, machines: number): number {
  const hops = 2 * Math.log2(machines) + 2 * (machines - 1) * Math.ceil(bytes / PIECE_BYTES);
  const bytesSent = (2 * bytes * (machines - 1)) / machines;
  return measuredMilliseconds + hops * LINK.hopMilliseconds + bytesSent / LINK.bytesPerMillisecond;
}

/** For each size, the median of each round. */
async function timeRounds({ program, args, env }: Command, { rounds, seconds }: Setting): Promise<number[][]> {
  const script = [haftScript('all-reduce'), String(seconds / 4), ...Object.values(SIZES).map(String)];
  const results: number[][] = [];
  while (results.length < rounds) {
    const command = [...args, '--timeout', LIMIT_SECONDS, process.execPath, ...script];
    const { status, log } = await runCaptured(program, command, { env });
    const report = /^\[[\d.,e-]+\]$/m.exec(log)?.[0];
    if (status !== 0 || report === undefined) throw new Failure(`The all-reduce ended with ${status}:\n${log}`);
    results.push(JSON.parse(report));
  }
  return results[0].map((_, size) => results.map((round) => round[size]));
}

async function provide(launcher: () => Promise<Command>): Promise<Command | undefined> {
  try {
    return await launcher();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    console.error(error.message);
    return undefined;
  }
}

async function measure(setting: Setting): Promise<Findings | undefined> {
  const local = await provide(localMpirun);
  if (local === undefined) return undefined;
  const shared = await timeRounds({ ...local, args: [...local.args, '-n', '2'] }, setting);
  const namespaced = await provide(namespacedMpirun);
  const tcp = namespaced && (await timeRounds(namespaced, setting));
  const rows = Object.entries(SIZES).map(([name, bytes], size) => [
    name,
    formatRounds(shared[size]),
    tcp === undefined ? 'not run' : formatRounds(tcp[size]),
    ...MACHINES.map((machines) => formatTime(estimate(Math.min(...(tcp ?? shared)[size]), bytes, machines))),
  ]);
  const headings = ['Size', 'Shared memory, ms', 'TCP, ms', ...MACHINES.map((count) => `Estimate for ${count}, ms`)];
  return { lines: formatTable(headings, rows) };
}
