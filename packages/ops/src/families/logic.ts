// Comparisons and boolean logic.

import { isComplex, isFloat } from '@haft/core/internal';
import {
  attr,
  binaryOp,
  broadcastDims,
  defineOp,
  FLOATS,
  type Lowering,
  mergeDims,
  type Node,
  NUMBERS,
  type OpDef,
  REALS,
  tryBroadcast,
  unaryOp,
} from '../define/index.js';

function equality(name: string, primitive: 'equal' | 'notEqual'): OpDef {
  return defineOp(name, {
    inputs: { x: 'T', y: 'T' },
    outputs: { z: 'bool' },
    attrs: { T: attr.type([...NUMBERS, 'bool', 'string']), incompatible_shape_error: attr.bool(true) },
    shapes({ x, y }, { incompatible_shape_error }) {
      if (incompatible_shape_error) return [broadcastDims(x.shape, y.shape)];
      const shape = tryBroadcast(x.shape, y.shape);
      // Free sizes may yet turn out not to fit, which gives a scalar.
      const isSettled = x.shape.length === 0 || y.shape.length === 0 || ![...x.shape, ...y.shape].includes(null);
      return [shape === undefined ? [] : isSettled ? shape : null];
    },
    lower(p, { x, y }) {
      if (tryBroadcast(x.shape, y.shape)) return [p.compare(primitive, x, y)];
      return [p.scalar(primitive === 'equal' ? 0 : 1, 'bool')];
    },
    gradient: null,
  });
}

export const Equal = equality('Equal', 'equal');
export const NotEqual = equality('NotEqual', 'notEqual');

function ordering(name: string, method: 'less' | 'lessEqual' | 'greater' | 'greaterEqual'): OpDef {
  return binaryOp(name, { dtypes: REALS, result: 'bool', lower: (p, x, y) => p[method](x, y), gradient: null });
}

export const Less = ordering('Less', 'less');
export const LessEqual = ordering('LessEqual', 'lessEqual');
export const Greater = ordering('Greater', 'greater');
export const GreaterEqual = ordering('GreaterEqual', 'greaterEqual');

function connective(name: string, primitive: 'and' | 'or'): OpDef {
  return defineOp(name, {
    inputs: { x: 'bool', y: 'bool' },
    outputs: { z: 'bool' },
    attrs: {},
    shapes: ({ x, y }) => [broadcastDims(x.shape, y.shape)],
    lower: (p, { x, y }) => [p.binary(primitive, x, y)],
    gradient: null,
  });
}

export const LogicalAnd = connective('LogicalAnd', 'and');
export const LogicalOr = connective('LogicalOr', 'or');

export const LogicalNot = defineOp('LogicalNot', {
  inputs: { x: 'bool' },
  outputs: { y: 'bool' },
  attrs: {},
  shapes: ({ x }) => [x.shape],
  lower: (p, { x }) => [p.not(x)],
  gradient: null,
});

function classifier(name: string, lower: (p: Lowering, x: Node) => Node): OpDef {
  return unaryOp(name, { dtypes: FLOATS, result: 'bool', lower, gradient: null });
}

export const IsNan = classifier('IsNan', (p, x) => p.isNan(x));
export const IsInf = classifier('IsInf', (p, x) => p.equal(p.abs(x), Infinity));
export const IsFinite = classifier('IsFinite', (p, x) => p.less(p.abs(x), Infinity));

export const ApproximateEqual = defineOp('ApproximateEqual', {
  inputs: { x: 'T', y: 'T' },
  outputs: { z: 'bool' },
  attrs: { T: attr.type(NUMBERS), tolerance: attr.float(1e-5) },
  shapes: ({ x, y }) => [mergeDims(x.shape, y.shape)],
  lower(p, { x, y }, { tolerance }) {
    const distance = isComplex(x.dtype) ? p.abs(p.sub(x, y)) : p.sub(p.max(x, y), p.min(x, y));
    return [p.less(isFloat(distance.dtype) ? distance : p.cast(distance, 'float64'), tolerance)];
  },
  gradient: null,
});
