// Resource variables: making, reading and assigning them.

import { VariableResource } from '@haft/core/internal';
import { attr, defineOp, mergeDims, NUMBERS, type OpDef } from '../define/index.js';

/** Makes a variable that has no value yet. */
export const VarHandleOp = defineOp('VarHandleOp', {
  inputs: {},
  outputs: { resource: 'resource' },
  attrs: {
    container: attr.string(''),
    shared_name: attr.string(''),
    debug_name: attr.string(''),
    dtype: attr.type(),
    shape: attr.shape(),
    allowed_devices: attr.strings([]),
  },
  isStateful: true,
  shapes: (_, { dtype, shape }) => [{ shape: [], content: { dtype, shape } }],
  run(host, _, { shared_name, debug_name, dtype, shape }) {
    const variable = new VariableResource(debug_name || shared_name || 'variable', { dtype, shape });
    return [host.wrap('resource', variable, variable.spec)];
  },
  gradient: null,
});

/** The value read never changes, whatever is assigned later. */
export const ReadVariableOp = defineOp('ReadVariableOp', {
  inputs: { resource: 'resource' },
  outputs: { value: 'dtype' },
  attrs: { dtype: attr.type() },
  isStateful: true,
  partialShapes: ({ resource }) => [resource.content?.shape ?? null],
  lower: (p, { resource }, { dtype }) => [p.read(resource, dtype)],
  gradient: (_, { dy }) => ({ resource: dy }),
});

export const AssignVariableOp = defineOp('AssignVariableOp', {
  inputs: { resource: 'resource', value: 'dtype' },
  outputs: {},
  attrs: { dtype: attr.type(), validate_shape: attr.bool(false) },
  isStateful: true,
  keepsHalves: true,
  lower(p, { resource, value }) {
    p.write(resource, value);
    return [];
  },
  gradient: null,
});

function compoundAssignment(name: string, primitive: 'add' | 'sub'): OpDef {
  return defineOp(name, {
    inputs: { resource: 'resource', value: 'dtype' },
    outputs: {},
    attrs: { dtype: attr.type(NUMBERS) },
    isStateful: true,
    lower(p, { resource, value }, { dtype }) {
      const current = p.widen(p.read(resource, dtype));
      mergeDims(current.shape, value.shape, 'the shapes of the variable and of the value');
      p.write(resource, p.cast(p.binary(primitive, current, value), dtype));
      return [];
    },
    gradient: null,
  });
}

export const AssignAddVariableOp = compoundAssignment('AssignAddVariableOp', 'add');
export const AssignSubVariableOp = compoundAssignment('AssignSubVariableOp', 'sub');
