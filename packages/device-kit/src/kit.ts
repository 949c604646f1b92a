import type { Device, Primitive } from '@haft/compiler';
import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { demandBalance, withBench } from './bench.js';
import type { Case } from './cases/case.js';
import { CASES } from './cases/index.js';
import { type DeviceCheck, defineCheck } from './check.js';
import { DEFAULT_TOLERANCES, type Tolerances } from './compare.js';
import { BUFFER_RULES } from './rules/buffers.js';
import { PROGRAM_RULES } from './rules/programs.js';
import { QUEUE_RULES } from './rules/queue.js';
import { runCase } from './run-case.js';
import { seeded } from './values.js';

/** The options of `checkDevice` and `deviceChecks`. */
export interface CheckOptions {
  /** Checks only these primitives, and the rules of buffers and programs. The default is all. */
  readonly primitives?: readonly Primitive[];
  /** For results that need not be exact. The defaults are 1e-5 for float32 and 1e-11 for float64. */
  readonly tolerance?: Partial<Tolerances>;
  /** Picks the random values. The default is 0. */
  readonly seed?: number;
}

/** What `checkDevice` gives when every check has passed. */
export interface DeviceReport {
  /** How many checks passed, which is all that ran. */
  readonly checks: number;
  /** The primitives of which the device accepted at least one case. */
  readonly accepted: readonly Primitive[];
  /** Those that it leaves to another device. */
  readonly declined: readonly Primitive[];
}

type Checked = keyof typeof CASES;

const METHODS = ['supports', 'compile', 'upload', 'download', 'memory'] as const;
const MOST_FAILURES_SHOWN = 10;

function checkArguments(op: string, device: Device, { primitives = [], seed = 0, tolerance = {} }: CheckOptions): void {
  const missing = METHODS.filter((method) => typeof device?.[method] !== 'function');
  if (missing.length > 0) throw invalidArgument(`${op}: the device lacks the methods ${missing.join(', ')}.`);
  if (!Array.isArray(primitives) || !primitives.every((name) => Object.hasOwn(CASES, name))) {
    throw invalidArgument(
      `${op}: '${primitives}' is not a list of primitives. They are: ${Object.keys(CASES).join(', ')}.`,
    );
  }
  if (!Number.isSafeInteger(seed)) throw invalidArgument(`${op}: the seed must be a whole number, not ${seed}.`);
  const isTolerance = ([dtype, value]: [string, number]): boolean => dtype in DEFAULT_TOLERANCES && value >= 0;
  if (typeof tolerance !== 'object' || !Object.entries(tolerance ?? {}).every(isTolerance)) {
    throw invalidArgument(`${op}: tolerance takes a number that is not negative for float32, for float64 or for both.`);
  }
}

/** A node on which `supports` throws is kept, so that its check reports that. */
function mayAccept(device: Device, { node }: Case): boolean {
  try {
    return device.supports(node);
  } catch {
    return true;
  }
}

/** One for each dtype on which the device accepts the primitive. */
function primitiveChecks(device: Device, primitive: Checked, { seed = 0, tolerance }: CheckOptions): DeviceCheck[] {
  const groups = new Map<string, Case[]>();
  for (const each of CASES[primitive]()) {
    if (!mayAccept(device, each)) continue;
    const { dtype } = each.node.operands[primitive === 'select' ? 1 : 0] ?? each.node;
    groups.set(dtype, [...(groups.get(dtype) ?? []), each]);
  }
  const runAll = (cases: readonly Case[]): void => {
    const random = seeded(seed);
    for (const each of cases) {
      if (device.supports(each.node)) runCase(device, each, random, { ...DEFAULT_TOLERANCES, ...tolerance });
    }
  };
  return [...groups].map(([dtype, cases]) =>
    defineCheck(`${primitive} on ${dtype}`, () => demandBalance(device, () => runAll(cases))),
  );
}

function ruleChecks(device: Device, { seed = 0 }: CheckOptions): DeviceCheck[] {
  return Object.entries({ ...BUFFER_RULES, ...PROGRAM_RULES, ...QUEUE_RULES }).map(([name, rule]) =>
    defineCheck(name, () => demandBalance(device, () => withBench(device, (bench) => rule(bench, seeded(seed))))),
  );
}

function plan(
  op: string,
  device: Device,
  options: CheckOptions,
): Omit<DeviceReport, 'checks'> & { checks: DeviceCheck[] } {
  checkArguments(op, device, options);
  const primitives = (options.primitives ?? Object.keys(CASES)) as readonly Checked[];
  const checks = primitives.map((primitive) => primitiveChecks(device, primitive, options));
  return {
    checks: [...ruleChecks(device, options), ...checks.flat()],
    accepted: primitives.filter((_, index) => checks[index].length > 0),
    declined: primitives.filter((_, index) => checks[index].length === 0),
  };
}

/** The checks of `checkDevice` one by one, to make a test of each in any test runner. */
export function deviceChecks(device: Device, options: CheckOptions = {}): DeviceCheck[] {
  return plan('deviceChecks', device, options).checks;
}

function failureOf(check: DeviceCheck): { readonly name: string; readonly message: string }[] {
  try {
    check.run();
    return [];
  } catch (error) {
    return [{ name: check.name, message: (error as StatusError).message }];
  }
}

/**
 * Compares each primitive that the device accepts with the reference device, on every dtype and at the edges, and
 * checks the rules of buffers and programs. If anything is wrong, it throws one `StatusError` that lists it all.
 */
export function checkDevice(device: Device, options: CheckOptions = {}): DeviceReport {
  const { checks, accepted, declined } = plan('checkDevice', device, options);
  const failures = checks.flatMap(failureOf);
  if (failures.length === 0) return { checks: checks.length, accepted, declined };
  const lines = failures.slice(0, MOST_FAILURES_SHOWN).map(({ message }) => `- ${message}`);
  const others = failures.slice(MOST_FAILURES_SHOWN).map(({ name }) => name);
  if (others.length > 0) lines.push(`- and also: ${others.join('; ')}`);
  const headline = `checkDevice: the device ${device.type} failed ${failures.length} of ${checks.length} checks.`;
  throw new StatusError('INTERNAL', [headline, ...lines].join('\n'));
}
