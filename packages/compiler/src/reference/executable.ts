import type { HostTensor, TensorType } from '@haft/core';
import { byteLength, elementCount, failedPrecondition, formatType, invalidArgument } from '@haft/core/internal';
import type { DeviceBuffer, Executable } from '../device.js';
import { lookUp } from '../lookup.js';
import { storageOf } from '../nodes.js';
import type { Node, Program } from '../program.js';
import { type Account, openAccount, ReferenceBuffer } from './buffer.js';
import { evaluate, reinterpret } from './evaluate.js';

/** Reads a buffer as `type`, which must cover exactly its bytes. */
export function readAs(buffer: DeviceBuffer, type: TensorType): HostTensor {
  const held = ReferenceBuffer.read(buffer);
  const fits =
    held.dtype === 'string' || type.dtype === 'string'
      ? held.dtype === type.dtype && elementCount(held.shape) === elementCount(type.shape)
      : byteLength(held) === byteLength(type);
  if (!fits) throw invalidArgument(`Cannot read a buffer of ${formatType(held)} as ${formatType(type)}.`);
  return reinterpret(held, type);
}

/** For each node in turn, the values that nothing needs once it has run. */
function lastUses({ nodes, outputs }: Program): Node[][] {
  const neededLater = new Set([...outputs, ...outputs.map(storageOf)]);
  const dying = nodes.map((): Node[] => []);
  for (let index = nodes.length - 1; index >= 0; index--) {
    for (const value of [nodes[index], ...nodes[index].operands]) {
      if (!neededLater.has(value)) dying[index].push(value);
      neededLater.add(value);
    }
  }
  return dying;
}

/** Runs a program one node at a time. It never writes over an input, so donations mean nothing to it. */
export class ReferenceExecutable implements Executable {
  #program: Program | undefined;
  #lastUses: readonly Node[][];
  /** Every run returns the same bytes for a constant, which must be counted once. */
  readonly #constantAccounts = new WeakMap<Node, Account>();

  constructor(program: Program) {
    this.#program = program;
    this.#lastUses = lastUses(program);
  }

  run(inputs: readonly DeviceBuffer[]): DeviceBuffer[] {
    const program = this.#program;
    if (program === undefined) throw failedPrecondition('This executable has been disposed.');
    if (inputs.length !== program.inputs.length) {
      throw invalidArgument(`The program takes ${program.inputs.length} inputs, not ${inputs.length}.`);
    }
    const values = new Map<Node, HostTensor>();
    for (const [index, node] of program.inputs.entries()) values.set(node, readAs(inputs[index], node));
    for (const [index, node] of program.nodes.entries()) {
      const operands = node.operands.map((operand) => lookUp(values, operand));
      values.set(node, evaluate(node, operands));
      for (const dead of this.#lastUses[index]) values.delete(dead);
    }
    const runAccounts = new Map<Node, Account>();
    return program.outputs.map((output) => {
      const owner = storageOf(output);
      if (owner.primitive === 'input') return inputs[owner.params.index].share();
      const value = lookUp(values, owner);
      const accounts = owner.primitive === 'constant' ? this.#constantAccounts : runAccounts;
      const account = accounts.get(owner) ?? openAccount(value);
      accounts.set(owner, account);
      return new ReferenceBuffer(value, account);
    });
  }

  dispose(): void {
    this.#program = undefined;
    this.#lastUses = [];
  }
}
