// The rules of the optional methods that async contexts use.

import type { DeviceBuffer, Node, Program, QueuedRun } from '@haft/compiler';
import { type Bench, inputNode, referenceResults } from '../bench.js';
import { demand } from '../check.js';
import { listed } from '../values.js';
import type { Rule } from './buffers.js';
import { demandResults, drawAll, withArithmetic } from './programs.js';

/** Undefined if the device has no queue. The executable is gone before the run has ended. */
function enqueue(bench: Bench, program: Program, inputs: DeviceBuffer[], after: QueuedRun[]): QueuedRun | undefined {
  const executable = bench.compile(program);
  const run = executable.enqueue?.(inputs, after);
  if (run !== undefined) bench.ownOutputs(run.outputs, program);
  bench.dispose(executable);
  return run;
}

function demandEnd(run: QueuedRun, code: string, subject: string): void {
  const [waited, polled] = [run.wait()?.code, run.poll()?.code];
  demand(
    waited === code && polled === code,
    `${subject} must end in ${code}, but wait gave ${waited} and poll ${polled}`,
  );
}

export const QUEUE_RULES: Readonly<Record<string, Rule>> = {
  'a queued run keeps its inputs, and feeds the next': withArithmetic((bench, program, random) => {
    const [x, y] = drawAll(program.inputs, random);
    const inputs = [x, y].map((value) => bench.upload(value));
    const first = enqueue(bench, program, inputs, []);
    if (first === undefined) return;
    const second = enqueue(bench, program, [first.outputs[0], inputs[1]], [first]) as QueuedRun;
    for (const buffer of [...inputs, ...first.outputs]) bench.release(buffer);
    demandEnd(second, 'OK', 'the second run');
    demandEnd(first, 'OK', 'the first run');
    const [between] = referenceResults(program, [x, y]);
    demandResults(bench.downloadAll(second.outputs, program.outputs), program, [between, y]);
  }),

  'a queued run that fails takes those after it along': withArithmetic((bench, program, random) => {
    const operands = (['bool', 'int64'] as const).map((dtype, index) => inputNode(index, { dtype, shape: [] }));
    const params = { code: 'OUT_OF_RANGE', message: 'it failed.' } as const;
    const check: Node = { primitive: 'check', params, operands, dtype: 'bool', shape: [0] };
    if (!bench.device.supports(check)) return;
    const flags = operands.map((type) => bench.upload(listed([1])(type, random)));
    const failing = enqueue(bench, { inputs: operands, nodes: [check], outputs: [], donations: [] }, flags, []);
    if (failing === undefined) return;
    const inputs = drawAll(program.inputs, random).map((value) => bench.upload(value));
    const [dependent, unrelated] = [[failing], []].map((after) => enqueue(bench, program, inputs, after) as QueuedRun);
    demandEnd(unrelated, 'OK', 'a run that does not depend on the failure');
    demandEnd(failing, params.code, 'a run whose check fails');
    demand(dependent.wait().code !== 'OK', 'a run that was queued after one that failed must fail too');
  }),

  'compileInSteps, if there is one, gives what compile does': withArithmetic((bench, program, random) => {
    const steps = bench.device.compileInSteps?.(program);
    if (steps === undefined) return;
    let state = steps.next();
    while (!state.done) state = steps.next();
    const values = drawAll(program.inputs, random);
    const inputs = values.map((value) => bench.upload(value));
    const outputs = bench.run(program, inputs, state.value);
    state.value.dispose();
    demandResults(bench.downloadAll(outputs, program.outputs), program, values);
  }),
};
