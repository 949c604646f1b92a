// The things that can be exported, each turned into signatures and named variables.

import { invalidArgument } from '@haft/core/internal';
import type { Variable } from '@haft/tensor';
import { describe } from '@haft/tensor/internal';
import { entriesOf, isNamed, type Named } from '../io/named-tensors.js';
import type { SavedModel } from '../saved-model/load.js';
import { DEFAULT_SIGNATURE } from '../saved-model/signatures.js';
import type { ExportedFunction, ExportedOutputs, InputSpecs } from './tracing.js';

/** One entry point of a SavedModel. */
export interface ExportedSignature<Specs extends InputSpecs = InputSpecs> {
  readonly fn: ExportedFunction<NoInfer<Specs>>;
  readonly inputs: Specs;
}

/** A model that holds its own variables, as every layer of `nn` does. */
export interface ExportableModel {
  /** It is given the tensor if there is one input, and otherwise an object of them. */
  forward(input: never): ExportedOutputs;
  namedVariables(): Named<Variable>;
  /** Calls `action` with the model set for inference, where that differs from training. */
  evaluating?<T>(action: () => T): T;
}

export interface Source {
  readonly signatures: readonly (readonly [name: string, signature: ExportedSignature])[];
  /** It is asked after tracing, since a model may make its variables when it first runs. */
  variables(): Named<Variable>;
}

function hasMethod(value: unknown, name: string): boolean {
  return typeof (value as Record<string, unknown> | undefined)?.[name] === 'function';
}

export function isModel(value: unknown): value is ExportableModel {
  return hasMethod(value, 'forward') && hasMethod(value, 'namedVariables');
}

export function functionOf(model: ExportableModel): ExportedFunction {
  return (inputs) => {
    const tensors = Object.values(inputs);
    const forward = (): ExportedOutputs => model.forward((tensors.length === 1 ? tensors[0] : inputs) as never);
    return model.evaluating ? model.evaluating(forward) : forward();
  };
}

function loadedSource(model: SavedModel): Source {
  const signatures = Object.entries(model.signatures).map(([signature, { inputs }]) => {
    const fn: ExportedFunction = (tensors) => model.runSync(tensors, { signature });
    return [signature, { fn, inputs }] as const;
  });
  return { signatures, variables: () => model.variables };
}

/** Whether `what` is followed by the types of its inputs. */
export function takesInputs(what: unknown): what is ExportedFunction | ExportableModel {
  return typeof what === 'function' || isModel(what);
}

export function sourceOf(what: unknown, inputs: InputSpecs, op: string): Source {
  if (takesInputs(what)) {
    const signatures = [[DEFAULT_SIGNATURE, { fn: isModel(what) ? functionOf(what) : what, inputs }]] as const;
    return { signatures, variables: () => (isModel(what) ? what.namedVariables() : {}) };
  }
  if (hasMethod(what, 'runSync') && isNamed((what as SavedModel).signatures)) return loadedSource(what as SavedModel);
  if (!isNamed(what))
    throw invalidArgument(`${op}: expected a function, a model or signatures, not ${describe(what)}.`);
  const signatures = entriesOf(what as Named<ExportedSignature>, op);
  for (const [name, signature] of signatures) {
    if (name.startsWith('__saved_model_')) throw invalidArgument(`${op}: TensorFlow reserves the name '${name}'.`);
    if (hasMethod(signature, 'fn')) continue;
    throw invalidArgument(`${op}: the signature '${name}' must be { fn, inputs }, not ${describe(signature)}.`);
  }
  return { signatures, variables: () => ({}) };
}
