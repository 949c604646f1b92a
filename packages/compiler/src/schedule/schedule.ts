import type { HostTensor } from '@haft/core';
import { byteLength, internalError } from '@haft/core/internal';
import { storageOf } from '../nodes.js';
import type { Node, Program } from '../program.js';
import { forEachInSteps, type Pausable, withoutPauses } from '../resumable.js';
import { offeredDonors, orderForDonations } from './donate.js';
import { fuse } from './fuse.js';
import { planMemory } from './plan-memory.js';
import { regionOf } from './region.js';
import { fuseRows } from './rows/fuse-rows.js';
import type { RowsKernel } from './rows/types.js';
import type { Task } from './task.js';
import type { Kernel, OutputBuffer, Schedule, Slot } from './types.js';

type Reference = Schedule['results'][number];

/** Numbers the constants and output buffers as they are first needed. */
class References {
  readonly constants: HostTensor[] = [];
  readonly buffers: OutputBuffer[] = [];
  readonly #known = new Map<Node, Reference>();
  readonly #donors: ReadonlyMap<Node, Node>;

  constructor(donors: ReadonlyMap<Node, Node>) {
    this.#donors = donors;
  }

  /** `value` is an input, a constant or an output. */
  to(value: Node): Reference {
    const reference = this.#known.get(value) ?? this.#add(value);
    this.#known.set(value, reference);
    return reference;
  }

  #add(value: Node): Reference {
    if (value.primitive === 'input') return { space: 'input', index: value.params.index };
    if (value.primitive === 'constant')
      return { space: 'constant', index: this.constants.push(value.params.tensor) - 1 };
    const donor = this.#donors.get(value);
    const buffer = {
      byteLength: byteLength(value),
      ...(donor?.primitive === 'input' && { donor: donor.params.index }),
    };
    return { space: 'output', index: this.buffers.push(buffer) - 1 };
  }
}

function kernelOf({ primitive: node, group, compound }: Task, slotOf: (value: Node) => Slot): Kernel | RowsKernel {
  if (compound !== undefined) return compound.kernel(slotOf);
  const region = group && regionOf(group, slotOf, node);
  if (node === undefined) {
    if (region === undefined) throw internalError('A task has neither a primitive nor a group.');
    return { kind: 'region', region };
  }
  const operands = node.operands.map((operand) => slotOf(storageOf(operand)));
  if (region === undefined) return { kind: 'primitive', node, operands, result: slotOf(node) };
  return { kind: 'primitive', node, operands, result: region.stores[0].slot, epilogue: region };
}

export interface ScheduleOptions {
  /** Whether the device runs a `RowsKernel`. */
  readonly fusesRows?: boolean;
}

/** Fuses a program that has no strings, orders it for updates in place, and plans its memory. */
export function schedule(program: Program): Schedule {
  return withoutPauses(scheduleInSteps(program));
}

export function scheduleInSteps(program: Program): Pausable<Schedule>;
export function scheduleInSteps(program: Program, options: ScheduleOptions): Pausable<Schedule<Kernel | RowsKernel>>;
export function* scheduleInSteps(
  program: Program,
  options: ScheduleOptions = {},
): Pausable<Schedule<Kernel | RowsKernel>> {
  const offered = offeredDonors(program);
  const fused = yield* fuse(program, offered);
  yield;
  const tasks = options.fusesRows ? fuseRows(fused, program, offered) : fused;
  yield;
  const { order, donors } = orderForDonations(tasks, offered);
  yield;
  const returned = program.outputs.map(storageOf);
  const outputs = new Set(returned);
  const plan = planMemory(order, outputs);
  yield;
  const references = new References(donors);
  const results = returned.map((value) => references.to(value));

  function slotOf(value: Node): Slot {
    const isOutsideArena = value.primitive === 'input' || value.primitive === 'constant' || outputs.has(value);
    // An empty value has no place in the plan, and any offset will do for it.
    const location = isOutsideArena
      ? references.to(value)
      : { space: 'arena' as const, offset: plan.offsets.get(value) ?? 0 };
    return { location, byteLength: byteLength(value) };
  }

  const kernels: (Kernel | RowsKernel)[] = [];
  yield* forEachInSteps(order, (task) => kernels.push(kernelOf(task, slotOf)));
  return {
    kernels,
    inputByteLengths: program.inputs.map(byteLength),
    weights: program.weights ?? [],
    constants: references.constants,
    buffers: references.buffers,
    results,
    arenaByteLength: plan.byteLength,
  };
}
