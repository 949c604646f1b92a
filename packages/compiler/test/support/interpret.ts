// Runs a Schedule as a native device would: in one arena, over its donors, a position at a time. It also asserts
// each promise of the Schedule's types that a wrong answer would not reveal.

import assert from 'node:assert/strict';
import type { Node, Program } from '@haft/compiler';
import {
  ConstantEvaluator,
  isElementwise,
  type Kernel,
  type Load,
  type PrimitiveKernel,
  ProgramBuilder,
  type Region,
  type Schedule,
  type Slot,
} from '@haft/compiler/internal';
import type { HostTensor, TensorType } from '@haft/core';
import { byteLength, bytesOf, denseStrides, dtypeSize, isComplex, type NumericData, viewAs } from '@haft/core/internal';

const GARBAGE = 0xa5;

type Memory = (slot: Slot) => Uint8Array;

function bytesOfTensor(tensor: HostTensor): Uint8Array {
  return bytesOf(tensor.data as NumericData);
}

function snapshot(bytes: Uint8Array, { dtype, shape }: TensorType): HostTensor {
  return { dtype, shape, data: viewAs(bytes.slice(), dtype) };
}

function bytesOfNode(node: Node): Uint8Array {
  const value = new ConstantEvaluator().valueOf(node);
  assert(value);
  return bytesOfTensor(value);
}

function overlaps(a: Uint8Array, b: Uint8Array): boolean {
  const start = Math.max(a.byteOffset, b.byteOffset);
  return a.buffer === b.buffer && start < Math.min(a.byteOffset + a.length, b.byteOffset + b.length);
}

function isSameMemory(a: Uint8Array, b: Uint8Array): boolean {
  return a.buffer === b.buffer && a.byteOffset === b.byteOffset && a.length === b.length;
}

function isDenseLoad({ shape }: Region, load: Load): boolean {
  return load.offset === 0 && denseStrides(shape).every((stride, axis) => stride === load.strides[axis]);
}

function runRegion(region: Region, memory: Memory): void {
  const { shape } = region;
  assert(shape.every((size) => Number.isInteger(size) && size > 0));
  const p = new ProgramBuilder();
  const registers = region.loads.map((load) => {
    assert(!isComplex(load.dtype));
    const count = load.slot.byteLength / dtypeSize(load.dtype);
    const reaches = shape.map((size, axis) => (size - 1) * load.strides[axis]);
    assert(reaches.reduce((low, reach) => low + Math.min(reach, 0), load.offset) >= 0);
    assert(reaches.reduce((high, reach) => high + Math.max(reach, 0), load.offset) < count);
    return p.view(p.constant(snapshot(memory(load.slot), { dtype: load.dtype, shape: [count] })), shape, load);
  });
  for (const { primitive, dtype, operands } of region.steps) {
    const nodes = operands.map((register) => registers[register]);
    registers.push(p.emit(primitive, {}, nodes, { dtype, shape }));
  }
  for (const store of region.stores) {
    const target = memory(store.slot);
    for (const load of region.loads.filter(({ slot }) => overlaps(memory(slot), target))) {
      assert(isDenseLoad(region, load) && isSameMemory(memory(load.slot), target), 'a store overtakes a load');
    }
    assert(region.stores.every((other) => other === store || !overlaps(memory(other.slot), target)));
    assert.equal(target.length, byteLength(registers[store.register]));
    target.set(bytesOfNode(registers[store.register]));
  }
}

function runPrimitive({ node, operands, result, epilogue }: PrimitiveKernel, memory: Memory): void {
  assert(!isElementwise(node.primitive) && !['input', 'constant', 'reshape'].includes(node.primitive));
  assert(node.primitive === 'check' || result.byteLength > 0);
  const target = memory(result);
  const p = new ProgramBuilder();
  const values = operands.map((slot, index) => {
    const isBase = node.primitive === 'scatter' && index === 0 && isSameMemory(memory(slot), target);
    assert(isBase || !overlaps(memory(slot), target), 'a result overlaps an operand');
    return p.constant(snapshot(memory(slot), node.operands[index]));
  });
  target.set(bytesOfNode(p.emit(node.primitive, node.params, values, node)));
  if (epilogue === undefined) return;
  const [first, ...others] = epilogue.loads;
  assert(isDenseLoad(epilogue, first) && first.dtype === node.dtype);
  assert.deepEqual([first.slot, ...epilogue.stores.map(({ slot }) => slot)], [result, result]);
  assert(others.every(({ slot }) => !overlaps(memory(slot), target)));
  runRegion(epilogue, memory);
}

export function writtenSlots(kernel: Kernel): Slot[] {
  return kernel.kind === 'region' ? kernel.region.stores.map(({ slot }) => slot) : [kernel.result];
}

/** Returns the outputs. With `inPlace`, buffers take the memory of their donors, so `inputs` may be changed. */
export function interpret(
  program: Program,
  plan: Schedule,
  inputs: readonly HostTensor[],
  inPlace = true,
): HostTensor[] {
  const arena = new Uint8Array(plan.arenaByteLength).fill(GARBAGE);
  const input = inputs.map(bytesOfTensor);
  const output = plan.buffers.map(({ byteLength, donor }) =>
    inPlace && donor !== undefined ? input[donor] : new Uint8Array(byteLength).fill(GARBAGE),
  );
  const spaces = { input, output, constant: plan.constants.map(bytesOfTensor) };
  const memory: Memory = ({ location, byteLength }) => {
    assert(location.space !== 'arena' || location.offset % 64 === 0);
    const bytes =
      location.space === 'arena'
        ? arena.subarray(location.offset, location.offset + byteLength)
        : spaces[location.space][location.index];
    assert.equal(bytes.length, byteLength);
    return bytes;
  };

  let hasOverwrittenDonor = false;
  for (const kernel of plan.kernels) {
    assert(!(hasOverwrittenDonor && kernel.kind === 'primitive' && kernel.node.primitive === 'check'));
    for (const { location } of writtenSlots(kernel)) {
      assert(location.space === 'arena' || location.space === 'output');
      hasOverwrittenDonor ||= location.space === 'output' && plan.buffers[location.index].donor !== undefined;
    }
    if (kernel.kind === 'region') runRegion(kernel.region, memory);
    else runPrimitive(kernel, memory);
  }
  return plan.results.map(({ space, index }, each) => snapshot(spaces[space][index], program.outputs[each]));
}
