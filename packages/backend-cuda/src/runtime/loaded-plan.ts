// A plan on a stream: its constants uploaded, its kernels loaded and its commands handed to the addon.

import type { KernelReport, KernelRun } from '@haft/compiler';
import { type HostTensor, StatusError } from '@haft/core';
import { byteLength, bytesOf, dtypeSize, formatType, invalidArgument } from '@haft/core/internal';
import { describeCommand } from '../plan/describe.js';
import type { Command, KernelSource, Plan, Span } from '../plan/types.js';
import { FLOAT_TYPES, type NativeCommand, type NativePointer } from './addon.js';
import type { Heap, Storage } from './heap.js';
import type { Kernels } from './kernels.js';
import type { Claim } from './reclaimer.js';

/** What all of a device's executables share. */
export interface Machine {
  readonly heap: Heap;
  readonly kernels: Kernels;
  readonly tf32: boolean;
}

type Side = 'before' | 'after';
type Sequences = Record<Side, number | undefined>;

export function bytesOfTensor(tensor: HostTensor): Uint8Array {
  if (Array.isArray(tensor.data)) throw invalidArgument(`the CUDA device cannot hold ${formatType(tensor)}.`);
  const bytes = bytesOf(tensor.data);
  if (bytes.length === byteLength(tensor)) return bytes;
  throw invalidArgument(`${formatType(tensor)} takes ${byteLength(tensor)} bytes, not ${bytes.length}.`);
}

/**
 * A run's bases are the plan's inputs, then its buffers, then its constants, and last the arena. Its commands come in
 * two sequences, before the checkpoint and after it.
 */
export class LoadedPlan implements Claim {
  youngIndex = -1;
  slot = -1;
  readonly constants: Storage[] = [];
  readonly firstBase: Readonly<Record<'input' | 'output' | 'constant' | 'arena', number>>;
  readonly #bases: Float64Array;
  #sequences: Sequences | undefined;
  #holders = 1;

  constructor(
    readonly machine: Machine,
    readonly plan: Plan,
  ) {
    const output = plan.inputByteLengths.length;
    const constant = output + plan.buffers.length;
    this.firstBase = { input: 0, output, constant, arena: constant + plan.constants.length };
    this.#bases = new Float64Array(this.firstBase.arena + 1);
    try {
      for (const tensor of plan.constants) this.constants.push(machine.heap.upload(bytesOfTensor(tensor)));
    } catch (error) {
      this.free();
      throw error;
    }
    for (const [index, storage] of this.constants.entries()) {
      storage.isConstant = true;
      this.#bases[constant + index] = storage.address;
    }
  }

  hold(): this {
    this.#holders++;
    return this;
  }

  free(): void {
    if (--this.#holders > 0) return;
    for (const storage of this.constants) storage.drop();
    for (const sequence of Object.values(this.#sequences ?? {})) {
      if (sequence !== undefined) this.machine.heap.stream.removeSequence(sequence);
    }
  }

  /** The kernels that would have to be compiled before it could run. */
  uncompiled(): KernelSource[] {
    return this.#sequences === undefined ? this.machine.kernels.loadCached(this.#kernels()) : [];
  }

  /** Launches the commands of one side of the checkpoint. `storages` are the inputs and the buffers. */
  launch(side: Side, storages: readonly Storage[], arena: number, report?: KernelReport): void {
    this.#sequences ??= this.#load();
    const sequence = this.#sequences[side];
    if (sequence === undefined) return;
    const bases = this.#bases;
    for (let i = 0; i < storages.length; i++) bases[i] = storages[i].address;
    bases[bases.length - 1] = arena;
    const { heap } = this.machine;
    if (report === undefined) heap.stream.run(sequence, bases);
    else for (const command of this.#commandsOf(side)) report(this.#runAlone(command));
    for (let i = this.firstBase.output; i < storages.length; i++) storages[i].settlesAt = heap.nextMark;
  }

  /** Waits for the commands before the checkpoint, and throws the first failure among their checks. */
  passCheckpoint(arena: number): void {
    const { checkpoint, arenaOffsets } = this.plan;
    if (checkpoint === undefined) return;
    const status = new BigInt64Array(2 * checkpoint.checks.length);
    this.machine.heap.stream.download(arena + (arenaOffsets.get(checkpoint.status) as number), bytesOf(status), false);
    for (const [index, { code, message }] of checkpoint.checks.entries()) {
      if (status[2 * index] !== 0n) throw new StatusError(code, message.replaceAll('{}', `${status[2 * index + 1]}`));
    }
  }

  #kernels(): KernelSource[] {
    return this.plan.commands.flatMap((command) => (command.kind === 'launch' ? [command.kernel] : []));
  }

  #commandsOf(side: Side): readonly Command[] {
    const { commands, checkpoint } = this.plan;
    const cut = checkpoint?.commandCount ?? 0;
    return side === 'before' ? commands.slice(0, cut) : commands.slice(cut);
  }

  #load(): Sequences {
    this.machine.kernels.load(this.#kernels());
    const [before, after] = [this.#commandsOf('before'), this.#commandsOf('after')].map((commands) =>
      commands.length > 0 ? this.#addSequence(commands) : undefined,
    );
    return { before, after };
  }

  #addSequence(commands: readonly Command[]): number {
    const { inputByteLengths, buffers, arenaByteLength } = this.plan;
    const others = [...buffers, ...this.constants].map((each) => each.byteLength);
    const encoded = commands.map((command) => this.#encode(command));
    return this.machine.heap.stream.addSequence([...inputByteLengths, ...others, arenaByteLength], encoded);
  }

  /** Times a command from its launch to its end, on an idle GPU. */
  #runAlone(command: Command): KernelRun {
    const { stream } = this.machine.heap;
    const sequence = this.#addSequence([command]);
    try {
      stream.synchronize();
      const start = performance.now();
      stream.run(sequence, this.#bases);
      stream.synchronize();
      return { ...describeCommand(command), start, milliseconds: performance.now() - start };
    } finally {
      stream.removeSequence(sequence);
    }
  }

  #encode(command: Command): NativeCommand {
    const { kernels, tf32 } = this.machine;
    const pointers = command.pointers.map((span) => this.#pointerTo(span));
    if (command.kind === 'launch') return { ...command, pointers, id: kernels.idOf(command.kernel) };
    if (command.kind !== 'product') return { ...command, pointers };
    return { ...command, pointers, type: FLOAT_TYPES.indexOf(command.pointers[0].dtype), tf32 };
  }

  #pointerTo({ value, dtype, offset = 0 }: Span): NativePointer {
    const skipped = offset * dtypeSize(dtype);
    const { home } = value;
    const base = home === undefined ? this.firstBase.arena : this.firstBase[home.space] + home.index;
    return [base, (this.plan.arenaOffsets.get(value) ?? 0) + skipped, value.byteLength - skipped];
  }
}
