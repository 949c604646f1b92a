// Whatever is done to a program, it answers as the reference device does on the program as it was written.

import type { Program } from '@haft/compiler';
import {
  compileProgram,
  isElementwise,
  optimize,
  referenceDevice,
  Slicing,
  schedule,
  unrollSlices,
  withoutPauses,
} from '@haft/compiler/internal';
import { type HostTensor, StatusError } from '@haft/core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { interpret } from './support/interpret.js';
import { partialDevice } from './support/partial-device.js';
import { type Case, randomCases } from './support/random-program.js';
import { execute, listOf } from './support/run.js';

/** The outputs, or the message of the check that failed. */
function outcome(run: () => HostTensor[]): unknown {
  try {
    return run().map((tensor) => ({ dtype: tensor.dtype, shape: tensor.shape, values: listOf(tensor) }));
  } catch (error) {
    if (error instanceof StatusError && error.message.startsWith('check ')) return error.message;
    throw error;
  }
}

function agreesWithReference(run: (randomCase: Case) => HostTensor[]): void {
  const property = fc.property(randomCases, (randomCase) => {
    const expected = outcome(() => execute(randomCase.program, randomCase.inputs));
    expect(outcome(() => run(randomCase))).toEqual(expected);
  });
  fc.assert(property, { seed: 2, numRuns: 1500 });
}

test('the passes change no answer', () => {
  agreesWithReference(({ program, inputs }) => execute(program, inputs, compileProgram(program, referenceDevice)));
});

test.each([
  { name: 'only elementwise primitives', device: partialDevice((node) => isElementwise(node.primitive)) },
  { name: 'all but float32', device: partialDevice((node) => node.dtype !== 'float32') },
])('a device that has $name runs every program, and leaks nothing', ({ device }) => {
  const before = referenceDevice.memory();
  agreesWithReference(({ program, inputs }) => execute(program, inputs, compileProgram(program, device), device));
  expect(referenceDevice.memory()).toEqual(before);
});

test.each([
  { batch: 2, count: 2, share: 1 },
  { batch: 3, count: 3, share: 1 },
  { batch: 3, count: 2, share: 0.6 },
  { batch: 6, count: 4, share: 1 },
])('$count slices of a batch of $batch, over $share of the nodes, change no answer', ({ batch, count, share }) => {
  const slicedPrimitives = new Set();
  agreesWithReference(({ program, inputs }) => {
    // Random sums are not exact, so those over the batch are left to the tests of slices.
    const slicing = new Slicing(program, program.inputs, batch);
    const firstSum = program.nodes.findIndex((node) => slicing.roles.get(node)?.isSummed);
    const length = Math.min(Math.ceil(share * program.nodes.length), firstSum < 0 ? Infinity : firstSum);
    for (const node of program.nodes.slice(0, length))
      if (slicing.roles.has(node)) slicedPrimitives.add(node.primitive);
    const unrolled = withoutPauses(unrollSlices(program, slicing, length, count));
    return interpret(program, schedule(unrolled), structuredClone(inputs), true);
  });
  expect([...slicedPrimitives]).toEqual(expect.arrayContaining(['view', 'matmul', 'reduce', 'concat', 'select']));
});

describe.each([
  { name: 'as written', prepare: (program: Program) => program },
  { name: 'optimised', prepare: optimize },
])('the schedule of a program $name', ({ prepare }) => {
  test.each([true, false])('changes no answer, with donors overwritten: %s', (inPlace) => {
    agreesWithReference(({ program, inputs }) =>
      interpret(program, schedule(prepare(program)), structuredClone(inputs), inPlace),
    );
  });
});
