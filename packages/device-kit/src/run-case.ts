import type { Device, Node, Program } from '@haft/compiler';
import { isElementwise } from '@haft/compiler/internal';
import { type HostTensor, StatusError } from '@haft/core';
import { decodeNumbers, formatType } from '@haft/core/internal';
import { type Bench, referenceResults, withBench } from './bench.js';
import type { Case } from './cases/case.js';
import { demand, explain, Violation } from './check.js';
import { demandSame, describeMismatch, formatNumber, mismatches, type Tolerances } from './compare.js';
import type { Random } from './values.js';

const MOST_NUMBERS_SHOWN = 24;

function describeNode({ primitive, params, operands, ...type }: Node): string {
  const settings = primitive === 'constant' ? [] : Object.entries(params);
  const parts = [...operands.map(formatType), ...settings.map(([name, value]) => `${name}=${JSON.stringify(value)}`)];
  return `${primitive}(${parts.join(', ')}) -> ${formatType(type)}`;
}

/** What went into the number at `index` of the result, as far as that can be told briefly. */
function describeOperands(node: Node, inputs: readonly HostTensor[], index: number): string {
  if (isElementwise(node.primitive)) {
    return `\n    for ${node.primitive}(${inputs.map((input) => formatNumber(input, index)).join(', ')})`;
  }
  const lines = inputs.slice(0, 3).map((input, position) => {
    const numbers = decodeNumbers(input);
    const rest = numbers.length > MOST_NUMBERS_SHOWN ? ', …' : '';
    return `\n    operand ${position}: [${numbers.subarray(0, MOST_NUMBERS_SHOWN).join(', ')}${rest}]`;
  });
  return lines.join('');
}

/** The outputs of a run, or the error of a `check` that failed. */
function outcomeOf(node: Node, run: () => HostTensor[]): HostTensor[] | StatusError {
  try {
    return run();
  } catch (error) {
    if (node.primitive === 'check' && error instanceof StatusError) return error;
    throw error;
  }
}

function describeOutcome(outcome: HostTensor[] | StatusError): string {
  return outcome instanceof StatusError ? `throw ${outcome.code} '${outcome.message}'` : 'succeed';
}

function compare(bench: Bench, each: Case, random: Random, tolerances: Tolerances): void {
  const { node, canonical = (result): HostTensor => result } = each;
  // Nothing uses the result of a check, and it must run all the same.
  const outputs = node.primitive === 'check' ? [] : [node];
  const program: Program = { inputs: node.operands, nodes: [node], outputs, donations: [] };
  const inputs = each.operands.map(({ dtype, shape, draw }) => draw({ dtype, shape }, random));
  const buffers = inputs.map((input) => bench.upload(input));
  const wanted = outcomeOf(node, () => referenceResults(program, inputs));
  const got = outcomeOf(node, () => bench.downloadAll(bench.run(program, buffers), outputs));
  const [must, did] = [wanted, got].map(describeOutcome);
  demand(must === did, `the run must ${must}, and not ${did}`);
  if (Array.isArray(wanted) && Array.isArray(got) && outputs.length > 0) {
    const [actual, expected] = [canonical(got[0]), canonical(wanted[0])];
    const wrong = mismatches(actual, expected, each.accuracy, tolerances);
    const subject = each.canonical ? 'among the values, the matrix rebuilt from the vectors and their products, ' : '';
    if (wrong.length > 0) {
      throw new Violation(
        subject + describeMismatch(actual, expected, wrong) + describeOperands(node, inputs, wrong[0]),
      );
    }
  }
  for (const [index, input] of inputs.entries()) {
    demandSame(bench.download(buffers[index], input), input, `the run changed operand ${index}`);
  }
}

/** Runs one node on a device, and throws unless it gives what the reference device does. */
export function runCase(device: Device, each: Case, random: Random, tolerances: Tolerances): void {
  try {
    withBench(device, (bench) => compare(bench, each, random, tolerances));
  } catch (cause) {
    throw new Violation(`${describeNode(each.node)}\n    ${explain(cause)}`, { cause });
  }
}
