import { parseArgs } from 'node:util';
import { Failure } from '@haft/scripts/failure';
import { PEERS } from './peers/index.js';
import type { Peer } from './runtime.js';
import { SECTIONS } from './sections/index.js';
import type { Section } from './sections/section.js';
import { isWorkloadName, WORKLOAD_NAMES, WORKLOADS, type WorkloadName } from './workloads.js';

export interface Options {
  readonly sections: readonly Section[];
  readonly workloads: readonly WorkloadName[];
  readonly peers: readonly Peer[];
  readonly rounds: number;
  readonly seconds: number;
  readonly write: boolean;
  readonly help: boolean;
}

const FLAGS = {
  device: { type: 'string', default: 'cpu' },
  only: { type: 'string', multiple: true },
  peers: { type: 'boolean', default: false },
  peer: { type: 'string', multiple: true },
  rounds: { type: 'string', default: '2' },
  seconds: { type: 'string', default: '2' },
  write: { type: 'boolean', default: false },
  help: { type: 'boolean', short: 'h', default: false },
} as const;

export const USAGE = `Usage: npm run bench -- [sections or workloads] [options]

Sections (all by default):
${SECTIONS.map(({ name, summary }) => `  ${name.padEnd(14)}${summary}`).join('\n')}

Workloads:
${WORKLOAD_NAMES.map((name) => `  ${name.padEnd(14)}${WORKLOADS[name]}`).join('\n')}

Options:
  --device D    cpu, or cuda, which has workloads and options of its own
  --only A,B    Another way to name sections and workloads
  --peers       Also time the peers, installing them on first use
  --peer A,B    Only these: ${PEERS.map(({ id }) => id).join(', ')}
  --rounds N    How many rounds there are (${FLAGS.rounds.default})
  --seconds S   The least time that each runtime gets in a round (${FLAGS.seconds.default})
  --write       Put the results in docs/performance.md, and the headline in the README`;

export function asksForGpu(args: string[]): boolean {
  return parseArgs({ args, options: FLAGS, strict: false }).values.device === 'cuda';
}

export function parseOptions(args: string[]): Options {
  try {
    const { values, positionals } = parseArgs({ args, options: FLAGS, allowPositionals: true });
    if (values.device !== 'cpu') throw new Error(`--device takes cpu or cuda, not "${values.device}".`);
    return {
      ...select([...positionals, ...(values.only ?? [])]),
      peers: values.peers ? PEERS : selectPeers(values.peer ?? []),
      rounds: positiveNumber('--rounds', values.rounds, 'whole number'),
      seconds: positiveNumber('--seconds', values.seconds, 'number'),
      write: values.write,
      help: values.help,
    };
  } catch (error) {
    throw new Failure(`${error instanceof Error ? error.message : error}\n\n${USAGE}`);
  }
}

function select(lists: string[]): Pick<Options, 'sections' | 'workloads'> {
  const names = lists.flatMap((list) => list.split(','));
  const unknown = names.find((name) => !isWorkloadName(name) && !SECTIONS.some((section) => section.name === name));
  if (unknown !== undefined) throw new Error(`There is no section or workload named "${unknown}".`);
  const workloads = WORKLOAD_NAMES.filter((name) => names.includes(name));
  if (workloads.length > 0) names.push('workloads');
  return {
    sections: SECTIONS.filter(({ name }) => names.length === 0 || names.includes(name)),
    workloads: workloads.length > 0 ? workloads : WORKLOAD_NAMES,
  };
}

function selectPeers(lists: string[]): Peer[] {
  const ids = lists.flatMap((list) => list.split(','));
  const unknown = ids.find((id) => !PEERS.some((peer) => peer.id === id));
  if (unknown !== undefined) throw new Error(`There is no peer named "${unknown}".`);
  return PEERS.filter(({ id }) => ids.includes(id));
}

export function positiveNumber(flag: string, text: string, kind: 'number' | 'whole number'): number {
  const value = Number(text);
  const isOfKind = kind === 'number' ? Number.isFinite(value) : Number.isInteger(value);
  if (!isOfKind || value <= 0) throw new Error(`${flag} takes a positive ${kind}, not "${text}".`);
  return value;
}
