import type { NodeOf, Program } from '@haft/compiler';
import { type Lifetime, type Pausable, placeLifetimes, scheduleInSteps, withoutPauses } from '@haft/compiler/internal';
import { check } from '../kernels/check.js';
import { elementwise } from '../kernels/elementwise.js';
import { EMITTERS, type Emitted } from '../kernels/index.js';
import { rowKernel } from '../kernels/rows.js';
import { PlanBuilder } from './builder.js';
import { narrowProducts } from './half-products.js';
import { groupRows } from './row-groups.js';
import { type PrimitiveStage, stagesOf, writesOf } from './stages.js';
import type { Check, Command, Plan, Target, Value } from './types.js';

/** What cuBLAS requires of its workspace, and prefers of matrices. */
const ALIGNMENT = 256;

/** Places each value that has no home, from the first command that names it to the last. */
function planArena(commands: readonly Command[]): Pick<Plan, 'arenaOffsets' | 'arenaByteLength'> {
  const lifetimes = new Map<Value, Lifetime>();
  for (const [index, { pointers }] of commands.entries()) {
    for (const { value } of pointers) {
      if (value.home !== undefined || value.byteLength === 0) continue;
      const bytes = Math.ceil(value.byteLength / ALIGNMENT) * ALIGNMENT;
      lifetimes.set(value, { bytes, first: lifetimes.get(value)?.first ?? index, last: index, offset: 0 });
    }
  }
  const arenaByteLength = placeLifetimes([...lifetimes.values()]);
  return { arenaOffsets: new Map([...lifetimes].map(([value, { offset }]) => [value, offset])), arenaByteLength };
}

function emit<P extends Emitted>(plan: PlanBuilder, node: NodeOf<P>, { operands, result }: PrimitiveStage): void {
  EMITTERS[node.primitive](plan, node, operands, result);
}

/** Fuses a program, generates its kernels and plans its memory. */
export function planProgram(program: Program, target: Target): Plan {
  return withoutPauses(planInSteps(program, target));
}

export function* planInSteps(program: Program, target: Target): Pausable<Plan> {
  const scheduled = yield* scheduleInSteps(narrowProducts(program, target.architecture));
  const stages = stagesOf(scheduled);
  const written = stages.flatMap(writesOf).map(({ value }) => value);
  const donated = new Set(written.filter(({ home }) => home && scheduled.buffers[home.index].donor !== undefined));

  const plan = new PlanBuilder(target);
  const checkCount = stages.filter((stage) => stage.kind === 'primitive' && stage.node.primitive === 'check').length;
  const status = plan.scratch('int64', 2 * checkCount);
  const checks: Check[] = [];
  let commandCount = 0;
  for (const stage of groupRows(stages, donated)) {
    if (stage.kind === 'rows') {
      rowKernel(plan, stage);
    } else if (stage.kind === 'loop') {
      elementwise(plan, stage);
    } else if (stage.node.primitive === 'check') {
      check(plan, stage.operands, { ...status, offset: 2 * checks.length });
      checks.push(stage.node.params);
      commandCount = plan.commands.length;
    } else {
      emit(plan, stage.node as NodeOf<Emitted>, stage);
    }
    yield;
  }

  const { inputByteLengths, constants, buffers, results } = scheduled;
  const { commands } = plan;
  const checkpoint = checkCount > 0 ? { checks, status: status.value, commandCount } : undefined;
  return { inputByteLengths, constants, buffers, results, commands, checkpoint, ...planArena(commands) };
}
