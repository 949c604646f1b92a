// Whether each module is training.

import { outsideTrace, Setting } from '@haft/tensor/internal';
import type { Module } from './module.js';
import { membersOf } from './walk.js';

const modes = new WeakMap<Module, Setting<boolean>>();

export function modeOf(module: Module): Setting<boolean> {
  const mode = modes.get(module) ?? new Setting(true);
  modes.set(module, mode);
  return mode;
}

/** Runs `callback`, which must be synchronous, with all of a model's modules in one mode, and then gives each its own back. */
export function inMode<T>(model: Module, training: boolean, callback: () => T): T {
  const modules = membersOf(model).modules.values();
  const earlier = outsideTrace(() => Array.from(modules, (module) => [modeOf(module), module.training] as const));
  for (const [mode] of earlier) mode.set(training);
  try {
    return callback();
  } finally {
    for (const [mode, value] of earlier) mode.set(value);
  }
}
