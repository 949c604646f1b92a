// Finds the variable that a resource handle belongs to, so that tapes notice the variables that a function captured.

import type { AbstractTensorHandle } from '@haft/core';
import type { Variable } from './variable.js';

const variables = new WeakMap<AbstractTensorHandle, Variable>();

export function registerVariable(variable: Variable): void {
  variables.set(variable.handle, variable);
}

export function variableBehind(resource: AbstractTensorHandle): Variable | undefined {
  return variables.get(resource);
}
