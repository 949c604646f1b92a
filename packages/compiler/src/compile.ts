import type { Device, Executable } from './device.js';
import { PartitionedExecutable } from './fallback/executable.js';
import { placementOf } from './fallback/placement.js';
import { optimizeInSteps } from './passes/optimize.js';
import { ObservedExecutable } from './profile/observed.js';
import type { Node, Program } from './program.js';
import { type Pausable, withoutPauses } from './resumable.js';

/**
 * Optimises a program and compiles it for `device`. What the device declines runs on the next one down. Each input
 * and output is a buffer of `homeDevice(device, dtype)`.
 */
export function compileProgram(program: Program, device: Device): Executable {
  return withoutPauses(compileInSteps(program, device));
}

export function* compileInSteps(program: Program, device: Device): Pausable<Executable> {
  const optimized = yield* optimizeInSteps(program);
  const isAccepted = (node: Node): boolean => placementOf(node, device) === device;
  if (!optimized.inputs.every(isAccepted) || !optimized.nodes.every(isAccepted)) {
    return new PartitionedExecutable(optimized, device);
  }
  const compiled = device.compileInSteps ? yield* device.compileInSteps(optimized) : device.compile(optimized);
  return new ObservedExecutable(compiled, device, optimized);
}
