// What is known of the outputs of a graph's nodes. The rules are the op table's.

import { type DType, type PartialShape, StatusError } from '@haft/core';
import { areCompatible, formatShape, formatType, invalidArgument } from '@haft/core/internal';
import {
  attrsFor,
  declaredType,
  findDType,
  NO_BINDINGS,
  type Proto,
  tensorTypeOf,
  toHostTensor,
  toPartialShape,
  translate,
} from '@haft/formats/internal';
import { type BoundOp, bind, type InferenceInput, inferIntegers, inferOutputs, type OpDef } from '@haft/ops/internal';
import { type Attr, contentsOf } from '../attrs.js';
import { type Node, specOf } from './node.js';

type Known = Partial<InferenceInput>;

const PASSES_ITS_INPUT_ON = /^(Ref)?(Switch|Enter|Exit|NextIteration)$|^LoopCond$/;
const MOST_RANKS_TRIED = 2;
const HIGHEST_RANK_TRIED = 6;

export function shapesIn(attr: Attr | undefined): PartialShape[] {
  const { kind, values } = attr ? contentsOf(attr) : { kind: undefined, values: [] };
  return kind === 'shape' ? values.map((each) => toPartialShape(each as Proto<'TensorShapeProto'>, 'A shape')) : [];
}

/** All that either shape says. */
export function refine(known: PartialShape, given: PartialShape): PartialShape {
  if (!areCompatible(known, given)) {
    throw invalidArgument(`The shape ${formatShape(given)} contradicts ${formatShape(known)}, which is known.`);
  }
  return known?.map((size, axis) => size ?? given?.[axis] ?? null) ?? given;
}

function ofConstant({ attrs, outputTypes }: Node): Known {
  const chosen = attrs.get('value')?.value;
  if (chosen?.case !== 'tensor') throw invalidArgument('attribute value must be a tensor.');
  const type = tensorTypeOf(chosen.value, 'the constant');
  if (type.dtype !== findDType(outputTypes[0])) throw invalidArgument(`its dtype is not that of ${formatType(type)}.`);
  return { shape: type.shape, fixedValue: () => toHostTensor(chosen.value, 'the constant') };
}

/** The inputs, with each rank that is unknown replaced by every likely one in turn. */
function* withRanksTried(inputs: readonly InferenceInput[]): Generator<readonly InferenceInput[]> {
  const index = inputs.findIndex(({ shape }) => shape === null);
  if (index < 0) yield inputs;
  for (let rank = 0; index >= 0 && rank <= HIGHEST_RANK_TRIED; rank++) {
    yield* withRanksTried(inputs.with(index, { ...inputs[index], shape: new Array<null>(rank).fill(null) }));
  }
}

/** A rule says nothing if a rank is unknown. But where the op takes only one rank, as MatMul does, it is that one. */
function withImpliedRanks(op: BoundOp, inputs: readonly InferenceInput[]): readonly InferenceInput[] {
  const unknownCount = inputs.filter(({ shape }) => shape === null).length;
  if (unknownCount === 0 || unknownCount > MOST_RANKS_TRIED) return inputs;
  const fitting: (readonly InferenceInput[])[] = [];
  for (const tried of withRanksTried(inputs)) {
    try {
      inferOutputs(op, tried);
      if (fitting.push(tried) > 1) return inputs;
    } catch (error) {
      if (!(error instanceof StatusError)) throw error;
    }
  }
  return fitting[0] ?? inputs;
}

function byRule(def: OpDef, node: Node, given: readonly InferenceInput[]): Known[] {
  const op = bind(def, given, attrsFor(def, node.def, NO_BINDINGS), () => undefined);
  const inputs = withImpliedRanks(op, given);
  return inferOutputs(op, inputs).map((spec, index) =>
    index === 0 ? { ...spec, knownIntegers: inferIntegers(op, inputs, spec) } : spec,
  );
}

function infer(node: Node): Known[] {
  const { op } = node.def;
  // An edge that leads back in a loop comes from a node that has not had its turn.
  const inputs = node.inputs.map((input) => specOf(input) ?? { dtype: 'variant', shape: null });
  const { kind, def } = translate(op) ?? {};
  if (op === 'PlaceholderWithDefault' || kind === 'placeholder') return [declaredType(node.def, false)];
  if (PASSES_ITS_INPUT_ON.test(op)) return node.outputTypes.map(() => ({ shape: inputs[0].shape }));
  switch (kind) {
    case 'constant':
      return [ofConstant(node)];
    case 'identity':
    case 'snapshot':
    case 'update':
      return [inputs[0]];
    case 'branch':
    case 'loop':
      return shapesIn(node.attrs.get('output_shapes')).map((shape) => ({ shape }));
    case 'resource':
    case 'temporary':
    case 'plain':
      if (def?.name === op) return byRule(def, node, inputs);
      return def?.name === 'VarHandleOp' ? [declaredType(node.def, op === 'Variable')] : [];
    default:
      return [];
  }
}

/** Unless it `isStrict`, a node that does not fit its rule has outputs of unknown shape, and fails only if it runs. */
export function inferSpecs(node: Node, isStrict: boolean): InferenceInput[] {
  let known: Known[] = [];
  try {
    known = infer(node);
  } catch (error) {
    if (!(error instanceof StatusError) || (isStrict && error.code !== 'UNIMPLEMENTED')) throw error;
  }
  return node.outputTypes.map((type, index) => ({ shape: null, ...known[index], dtype: findDType(type) as DType }));
}
