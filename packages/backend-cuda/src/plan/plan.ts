import type { NodeOf, Program } from '@haft/compiler';
import { Arena, type Block, type Pausable, scheduleInSteps, withoutPauses } from '@haft/compiler/internal';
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
  const named = commands.map(({ pointers }) => {
    const values = pointers.map(({ value }) => value);
    return new Set(values.filter(({ home, byteLength }) => home === undefined && byteLength > 0));
  });
  const lastUse = new Map(named.flatMap((values, index) => [...values].map((value) => [value, index])));
  const arena = new Arena();
  const blocks = new Map<Value, Block>();
  for (const [index, values] of named.entries()) {
    for (const value of values) {
      if (!blocks.has(value)) blocks.set(value, arena.allocate(Math.ceil(value.byteLength / ALIGNMENT) * ALIGNMENT));
    }
    for (const value of values) {
      if (lastUse.get(value) === index) arena.free(blocks.get(value) as Block);
    }
  }
  const arenaOffsets = new Map([...blocks].map(([value, { offset }]) => [value, offset]));
  return { arenaOffsets, arenaByteLength: arena.byteLength };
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
