// Finds the repeated layers of a model, so that one compiled form can serve them all.

import type { FlatFunction } from './flatten.js';
import { hashValue, mix, sameValue } from './keys.js';
import type { Step } from './runtime.js';
import type { SegmentBody } from './specialize.js';

/** A layer of fewer steps compiles too quickly to be worth a run of its own. */
const LEAST_STEPS = 24;
const LEAST_LAYERS = 3;
/** How many lengths of a layer are tried. */
const CANDIDATES = 8;

/** From `first` up to `end`, each step is like the one `period` steps before, if there is one. */
interface Repetition {
  readonly first: number;
  readonly end: number;
  readonly period: number;
}

function signatureOf({ op, inputs }: Step, { constants }: FlatFunction): number {
  const start = mix(hashValue(op.def.name), hashValue(op.attrs));
  return inputs.reduce((hash, slot) => mix(hash, hashValue(constants.get(slot)?.data)), start);
}

/** The commonest distances from a step to the next like it. A step that a layer has only once gives the layer's length. */
function likelyPeriods(signatures: readonly number[]): number[] {
  const latest = new Map<number, number>();
  const votes = new Map<number, number>();
  for (const [position, signature] of signatures.entries()) {
    const distance = position - (latest.get(signature) ?? position);
    if (distance >= LEAST_STEPS) votes.set(distance, (votes.get(distance) ?? 0) + distance);
    latest.set(signature, position);
  }
  const ranked = [...votes].sort((a, b) => b[1] - a[1]);
  return ranked.slice(0, CANDIDATES).map(([distance]) => distance);
}

function repeatedSteps({ first, end, period }: Repetition): number {
  return end - first - period;
}

function longestRepetition(signatures: readonly number[]): Repetition {
  let best: Repetition = { first: 0, end: 1, period: 1 };
  for (const period of likelyPeriods(signatures)) {
    let first = 0;
    for (let end = period; end <= signatures.length; end++) {
      if (signatures[end] === signatures[end - period]) continue;
      if (repeatedSteps({ first, end, period }) > repeatedSteps(best)) best = { first, end, period };
      first = end - period + 1;
    }
  }
  return best;
}

/** For each position, how many values the steps before it hand to those from it on. */
function crossings({ steps, lastUse }: FlatFunction): number[] {
  const counts = [0];
  const ending = new Array<number>(steps.length).fill(0);
  for (const [position, { outputs }] of steps.entries()) {
    const used = outputs.map((slot) => lastUse[slot]).filter((last) => last > position);
    for (const last of used) if (last < steps.length) ending[last]++;
    counts.push(counts[position] + used.length - ending[position]);
  }
  return counts;
}

/**
 * Where each layer starts among the steps from `start` up to `end`, and where the last one ends. Empty unless layers are
 * most of those steps. They are cut where the fewest values cross, which is where a cut hinders fusion least.
 */
export function findLayers(flat: FlatFunction, start: number, end: number): number[] {
  const found = longestRepetition(flat.steps.slice(start, end).map((step) => signatureOf(step, flat)));
  const { period } = found;
  const counts = crossings(flat);
  let first = start + found.first;
  for (let other = first + 1; other < start + found.first + period; other++) {
    if (counts[other + period] < counts[first + period]) first = other;
  }
  const layers = Math.floor((start + found.end - first) / period);
  if (layers < LEAST_LAYERS || 2 * layers * period < end - start) return [];
  return Array.from({ length: layers + 1 }, (_, index) => first + index * period);
}

/** Whether two bodies are the same but for the numbers of their slots. */
export function isSameBody(a: SegmentBody, b: SegmentBody): boolean {
  if (a.steps.length !== b.steps.length || a.inputs.length !== b.inputs.length) return false;
  const renamed = new Map(a.inputs.map((slot, index) => [slot, b.inputs[index]]));
  const isSameSlot = (slot: number, other: number): boolean =>
    a.constants.has(slot) ? sameValue(a.constants.get(slot), b.constants.get(other)) : renamed.get(slot) === other;
  const areSameSlots = (slots: readonly number[], others: readonly number[]): boolean =>
    slots.length === others.length && slots.every((slot, index) => isSameSlot(slot, others[index]));
  for (const [position, { op, inputs, outputs }] of a.steps.entries()) {
    const other = b.steps[position];
    if (op.def !== other.op.def || !sameValue(op.attrs, other.op.attrs)) return false;
    if (!areSameSlots(inputs, other.inputs)) return false;
    for (const [index, slot] of outputs.entries()) renamed.set(slot, other.outputs[index]);
  }
  return areSameSlots(a.outputs, b.outputs);
}
