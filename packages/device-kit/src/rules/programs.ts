// The rules of running programs: who owns what, and what may be overwritten.

import type { Device, Node, Program } from '@haft/compiler';
import { formatProgram } from '@haft/compiler/internal';
import { type HostTensor, StatusError, type TensorType } from '@haft/core';
import { type Bench, inputNode, referenceResults } from '../bench.js';
import { pairs } from '../cases/case.js';
import { demand } from '../check.js';
import { demandSame } from '../compare.js';
import { choose, listed, NUMBERS, type Random, small } from '../values.js';
import { churn, type Rule } from './buffers.js';

const SHAPE = [7, 37];
/** They are exact on small whole numbers, however a device fuses them. */
const STEPS = ['add', 'sub', 'max', 'min', 'neg', 'abs', 'mul'] as const;

function step(primitive: (typeof STEPS)[number], a: Node, b: Node): Node {
  const operands = primitive === 'neg' || primitive === 'abs' ? [a] : [a, b];
  return { primitive, params: {}, operands, dtype: a.dtype, shape: a.shape };
}

/** Two inputs and a node on them that the device accepts, if there is any. */
function arithmeticFor(device: Device): { x: Node; y: Node; z: Node } | undefined {
  for (const [dtype, primitive] of pairs(['float32' as const, ...NUMBERS], STEPS)) {
    const [x, y] = [0, 1].map((index) => inputNode(index, { dtype, shape: SHAPE }));
    const z = step(primitive, x, y);
    if (device.supports(z)) return { x, y, z };
  }
  return undefined;
}

export function drawAll(types: readonly TensorType[], random: Random): HostTensor[] {
  return types.map(({ dtype, shape }) => small({ dtype, shape }, random));
}

export function demandResults(
  got: readonly HostTensor[],
  program: Program,
  inputs: readonly HostTensor[],
  when = '',
): void {
  for (const [index, expected] of referenceResults(program, inputs).entries()) {
    const listing = formatProgram(program).replaceAll('\n', '\n      ');
    demandSame(got[index], expected, `of the program\n      ${listing}\n    output ${index}${when}`, 'relative');
  }
}

/** Its outputs are read only after the inputs and the executable have gone. */
function runAlone(bench: Bench, program: Program, random: Random): void {
  const values = drawAll(program.inputs, random);
  const inputs = values.map((value) => bench.upload(value));
  const executable = bench.compile(program);
  const outputs = bench.run(program, inputs, executable);
  for (const input of inputs) bench.release(input);
  bench.dispose(executable);
  for (const value of values) churn(bench, value, random);
  const got = outputs.map((output, index) => {
    const tensor = bench.download(output, program.outputs[index]);
    bench.release(output);
    return tensor;
  });
  demandResults(got, program, values);
}

/** Steps that feed one another, with constants, broadcasts and reshapes among them where those are accepted. */
function randomProgram(device: Device, inputs: readonly Node[], random: Random): Program {
  const { dtype, shape } = inputs[0];
  const nodes: Node[] = [];
  const values = [...inputs];
  const offer = (...chain: Node[]): void => {
    if (!chain.every((node) => device.supports(node))) return;
    nodes.push(...chain);
    values.push(chain[chain.length - 1]);
  };
  const tensor = small({ dtype, shape: [shape[1]] }, random);
  const row: Node = { primitive: 'constant', params: { tensor }, operands: [], dtype, shape: tensor.shape };
  offer(row, { primitive: 'view', params: { offset: 0, strides: [0, 1] }, operands: [row], dtype, shape });
  for (let count = 0; count < 12; count++) {
    const [a, b] = [values[values.length - 1], choose(random, values)];
    const flat: Node = { primitive: 'reshape', params: {}, operands: [a], dtype, shape: [shape[0] * shape[1]] };
    if (random() < 0.15) offer(flat, { primitive: 'reshape', params: {}, operands: [flat], dtype, shape });
    else offer(step(choose(random, count < 3 ? STEPS : STEPS.slice(0, -1)), a, b));
  }
  const outputs = [values[values.length - 1], choose(random, values)];
  const used = new Set(outputs);
  for (const node of nodes.toReversed()) {
    if (used.has(node)) for (const operand of node.operands) used.add(operand);
  }
  return { inputs, nodes: nodes.filter((node) => used.has(node)), outputs, donations: [] };
}

/** A rule about a program of one node, `z`, which is skipped for a device that accepts no arithmetic. */
export function withArithmetic(rule: (bench: Bench, program: Program, random: Random) => void): Rule {
  return (bench, random) => {
    const found = arithmeticFor(bench.device);
    if (found) rule(bench, { inputs: [found.x, found.y], nodes: [found.z], outputs: [found.z], donations: [] }, random);
  };
}

function donating(program: Program): Program {
  return { ...program, donations: [{ input: 0, output: 0 }] };
}

export const PROGRAM_RULES: Readonly<Record<string, Rule>> = {
  'an output may be an input, and an input may be unused'(bench, random) {
    const inputs = [0, 1].map((index) => inputNode(index, { dtype: 'float32', shape: SHAPE }));
    for (const outputs of [[inputs[1]], [inputs[0], inputs[0]], []]) {
      runAlone(bench, { inputs, nodes: [], outputs, donations: [] }, random);
    }
  },

  'each output is a reference of its own': withArithmetic((bench, program, random) => {
    runAlone(bench, { ...program, outputs: [...program.outputs, program.inputs[0], ...program.outputs] }, random);
  }),

  'one buffer may be passed for two inputs': withArithmetic((bench, program, random) => {
    const [value] = drawAll(program.inputs, random);
    const buffer = bench.upload(value);
    demandResults(bench.downloadAll(bench.run(program, [buffer, buffer]), program.outputs), program, [value, value]);
  }),

  'a later run leaves earlier outputs alone': withArithmetic((bench, program, random) => {
    const executable = bench.compile(program);
    const runs = [0, 1, 2].map(() => {
      const values = drawAll(program.inputs, random);
      const inputs = values.map((value) => bench.upload(value));
      return { values, outputs: bench.run(program, inputs, executable) };
    });
    for (const [index, { values, outputs }] of runs.entries()) {
      demandResults(bench.downloadAll(outputs, program.outputs), program, values, ` of run ${index}`);
    }
  }),

  'nodes may feed one another': withArithmetic((bench, { inputs }, random) => {
    for (let count = 0; count < 12; count++) runAlone(bench, randomProgram(bench.device, inputs, random), random);
  }),

  'a donation gives the same result': withArithmetic((bench, program, random) => {
    runAlone(bench, donating(program), random);
    runAlone(bench, donating({ ...program, outputs: [...program.outputs, program.inputs[0]] }), random);
  }),

  'a donated input is left alone while it is shared': withArithmetic((bench, program, random) => {
    const values = drawAll(program.inputs, random);
    const inputs = values.map((value) => bench.upload(value));
    const earlier = bench.own(inputs[0].share(), 'share');
    demandResults(bench.downloadAll(bench.run(donating(program), inputs), program.outputs), program, values);
    demandSame(bench.download(earlier, values[0]), values[0], 'the other reference');
  }),

  'a run that fails leaves a donated input alone': withArithmetic((bench, program, random) => {
    const operands = (['bool', 'int64'] as const).map((dtype, index) => inputNode(2 + index, { dtype, shape: [] }));
    const params = { code: 'INVALID_ARGUMENT', message: 'it failed.' } as const;
    const check: Node = { primitive: 'check', params, operands, dtype: 'bool', shape: [0] };
    if (!bench.device.supports(check)) return;
    const failing = donating({
      ...program,
      inputs: [...program.inputs, ...operands],
      nodes: [...program.nodes, check],
    });
    const values = [...drawAll(program.inputs, random), ...operands.map((type) => listed([1])(type, random))];
    const inputs = values.map((value) => bench.upload(value));
    let hasFailed = false;
    try {
      bench.run(failing, inputs);
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
      hasFailed = true;
    }
    demand(hasFailed, 'the check did not throw');
    demandSame(bench.download(inputs[0], values[0]), values[0], 'the donated input');
  }),
};
