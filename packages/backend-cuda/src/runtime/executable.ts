import type { DeviceBuffer, Executable, KernelReport, QueuedRun } from '@haft/compiler';
import { failedPrecondition, invalidArgument } from '@haft/core/internal';
import { guarded, toStatusError } from './addon.js';
import { CudaBuffer, type Storage } from './heap.js';
import type { LoadedPlan } from './loaded-plan.js';
import type { Queue } from './queue.js';

function canOverwrite(donor: Storage, inputs: readonly Storage[]): boolean {
  return donor.references === 1 && !donor.isConstant && inputs.indexOf(donor) === inputs.lastIndexOf(donor);
}

function dropAll(storages: readonly Storage[]): void {
  for (const storage of storages) storage.drop();
}

export class CudaExecutable implements Executable {
  #isDisposed = false;

  constructor(
    readonly claim: LoadedPlan,
    private readonly queue: Queue,
  ) {
    claim.machine.heap.reclaimer.track(this);
  }

  /** Returns once the work is launched. It waits only for the program's checks, if it has any. */
  run(inputs: readonly DeviceBuffer[], report?: KernelReport): DeviceBuffer[] {
    const loaded = this.claim;
    const { pool } = loaded.machine.heap;
    const { arenaByteLength } = loaded.plan;
    let storages: Storage[] = [];
    let arena = 0;
    try {
      this.queue.launchAll();
      storages = this.#bind(inputs);
      arena = pool.allocate(arenaByteLength);
      loaded.launch('before', storages, arena, report);
      loaded.passCheckpoint(arena);
      loaded.launch('after', storages, arena, report);
      return this.#resultsOf(storages);
    } catch (error) {
      throw toStatusError(error);
    } finally {
      if (arena !== 0) pool.free(arena, arenaByteLength);
      dropAll(storages);
    }
  }

  enqueue(inputs: readonly DeviceBuffer[], after: readonly QueuedRun[], report?: KernelReport): QueuedRun {
    const storages = guarded(() => this.#bind(inputs));
    return this.queue.add({ loaded: this.claim.hold(), storages, after, report }, this.#resultsOf(storages));
  }

  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    guarded(() => this.claim.machine.heap.reclaimer.free(this.claim));
  }

  /** Holds the storage of each input, and then of each buffer that the run writes. */
  #bind(inputs: readonly DeviceBuffer[]): Storage[] {
    const { heap } = this.claim.machine;
    const { inputByteLengths, buffers } = this.claim.plan;
    if (this.#isDisposed) throw failedPrecondition('an executable was run after it was disposed.');
    if (inputs.length !== inputByteLengths.length) {
      throw invalidArgument(`the executable takes ${inputByteLengths.length} inputs, not ${inputs.length}.`);
    }
    const given = inputs.map((input, index) => heap.storageOf(input, inputByteLengths[index]));
    const storages = given.map((storage) => storage.hold());
    try {
      for (const { byteLength, donor } of buffers) {
        const isInPlace = donor !== undefined && canOverwrite(given[donor], given);
        storages.push(isInPlace ? given[donor].hold() : heap.allocate(byteLength));
      }
    } catch (error) {
      dropAll(storages);
      throw error;
    }
    return storages;
  }

  #resultsOf(storages: readonly Storage[]): DeviceBuffer[] {
    const { plan, constants, firstBase } = this.claim;
    return plan.results.map(
      ({ space, index }) =>
        new CudaBuffer(space === 'constant' ? constants[index] : storages[firstBase[space] + index]),
    );
  }
}
