// Where random functions get their Philox key and counter.

import { DevicePlacement } from '@haft/backend-custom-device';
import type { HostTensor } from '@haft/core';
import { encodeNumbers, hostScalar, invalidArgument } from '@haft/core/internal';
import { type Context, checkContext, defaultContext, eagerContextOf } from '../execution/contexts.js';
import { apply, dispatch, type Input } from '../execution/dispatch.js';
import { fromHost } from '../execution/host-transfer.js';
import { excludeFromMemory, uncounted } from '../execution/memory.js';
import { scope } from '../execution/scope.js';
import { outsideTrace, state } from '../execution/state.js';
import { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import { type Variable, variable } from '../variable.js';

/** A whole number, or a pair of them as TensorFlow's stateless ops take it, which may be an integer tensor. */
export type Seed = number | bigint | readonly [number | bigint, number | bigint] | Tensor;

const PHILOX = hostScalar(1, 'int32');
/**
 * Each draw moves the generator's counter on by 256 times this, whatever its size, which leaves room for more numbers
 * than fit in memory and keeps later draws independent of the sizes of earlier ones.
 */
const NUMBERS_PER_DRAW = hostScalar(2 ** 40, 'uint64');

/** One for each device. The state is a variable, so that a jitted function draws anew in every call. */
const generators = new Map<unknown, Variable>();
let key: bigint | undefined;
/** Where the generator of each device starts, if not at the beginning. */
let resumed: RandomState['generators'] = {};

function wholeNumber(value: unknown, op: string): bigint {
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return BigInt(value as number | bigint);
  throw invalidArgument(`${op}: a seed is a whole number, not ${describe(value)}.`);
}

function currentKey(): bigint {
  key ??= globalThis.crypto.getRandomValues(new BigInt64Array(1))[0];
  return key;
}

function initialState(context: Context): Tensor {
  const words = resumed[context.deviceName]?.map(BigInt) ?? [0, 0, currentKey()];
  return fromHost(encodeNumbers(words, 'int64', [3]), 'random', context);
}

function createGenerator(context: Context): Variable {
  const create = (): Variable =>
    outsideTrace(() => scope(() => variable(initialState(context), { name: 'random', trainable: false })));
  if (!DevicePlacement.classof(context)) {
    const generator = create();
    excludeFromMemory(3 * 8);
    return generator;
  }
  // Replicas share their bytes until the first update, after which the size is steady.
  const generator = uncounted(() => outsideTrace(() => create().assignAdd([0, 0, 0])));
  context.beforeRelease(() => {
    generators.delete(context);
    uncounted(() => outsideTrace(() => generator.dispose()));
  });
  return generator;
}

function generatorFor(context: Context): Variable {
  checkContext(context, 'random');
  // Not by name, which two plug-ins may share.
  const device = DevicePlacement.classof(context) || !('device' in context) ? context : context.device;
  // It serves every context of the device, and must not make their ops async.
  const generator = generators.get(device) ?? createGenerator(eagerContextOf(context));
  generators.set(device, generator);
  return generator;
}

/** Restarts the stream that random functions draw from when they are given no seed, so that a run can be repeated. */
export function setSeed(seed: number | bigint): void {
  setRandomState({ key: String(wholeNumber(seed, 'setSeed')), generators: {} });
}

/** Where the stream stands, as JSON: 64-bit integers are in decimal. */
export interface RandomState {
  readonly key: string;
  /** The three words of each device's generator. */
  readonly generators: Readonly<Record<string, readonly string[]>>;
}

export function randomState(): RandomState {
  // What a custom device holds need not be readable: a parallel one has a value for each replica.
  const readable = [...generators.values()].filter(({ context }) => !DevicePlacement.classof(context as Context));
  const live = readable.map((generator) => {
    const words = outsideTrace(() => generator.dataSync() as BigInt64Array);
    return [generator.device, Array.from(words, String)];
  });
  return { key: String(currentKey()), generators: { ...resumed, ...Object.fromEntries(live) } };
}

export function setRandomState(saved: RandomState): void {
  key = BigInt(saved.key);
  resumed = saved.generators;
  for (const generator of generators.values()) {
    outsideTrace(() => scope(() => generator.assign(initialState(generator.context as Context))));
  }
}

function seedPair(seed: Seed, op: string): Tensor | HostTensor {
  if (seed instanceof Tensor) return seed;
  const pair = Array.isArray(seed) ? seed : [seed, 0];
  const words = pair.map((value) => wholeNumber(value, op));
  return encodeNumbers(words, 'int64', [words.length]);
}

/** The `key`, `counter` and `alg` inputs of a stateless random op. Call it within a scope. */
export function streamInputs(seed: Seed | undefined, op: string, context: Context | undefined): Input[] {
  if (seed !== undefined)
    return [...dispatch('StatelessRandomGetKeyCounter', [seedPair(seed, op)], undefined, context), PHILOX];
  const home = context ?? state.trace?.context ?? defaultContext();
  const words = apply('RngReadAndSkip', [generatorFor(home).handle, PHILOX, NUMBERS_PER_DRAW], undefined, home).cast(
    'uint64',
  );
  return [...words.split([2, 1]).reverse(), PHILOX];
}

/** The `seed` input of an op that takes no key and counter. Call it within a scope. */
export function seedInput(seed: Seed | undefined, op: string, context: Context | undefined): Input {
  if (seed !== undefined) return seedPair(seed, op);
  const inputs = [encodeNumbers([2], 'int32', [1]), ...streamInputs(undefined, op, context)];
  return apply('StatelessRandomUniformFullIntV2', inputs, { dtype: 'int64' }, context);
}
