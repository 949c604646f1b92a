// Resource variables: making, reading and assigning them.

import { StatusError } from '@haft/core';
import { hostScalar, VariableResource } from '@haft/core/internal';
import { attr, defineOp, mergeDims, NUMBERS, type OpDef } from '../define/index.js';
import { TableResource } from '../host/lookup-table.js';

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

export const VarIsInitializedOp = defineOp('VarIsInitializedOp', {
  inputs: { resource: 'resource' },
  outputs: { is_initialized: 'bool' },
  attrs: {},
  isStateful: true,
  partialShapes: () => [[]],
  run(host, { resource: { payload } }) {
    const isInitialized = payload instanceof VariableResource && payload.isInitialized;
    return [host.context.createHandle(hostScalar(Number(isInitialized), 'bool'))];
  },
  gradient: null,
});

export const VariableShape = defineOp('VariableShape', {
  inputs: { input: 'resource' },
  outputs: { output: 'out_type' },
  attrs: { out_type: attr.index('int32') },
  isStateful: true,
  partialShapes: ({ input }) => [[input.content?.shape?.length ?? null]],
  integers: ({ input }) => input.content?.shape ?? undefined,
  lower: (p, { input }, { out_type }) => [p.vector(p.read(input).shape, out_type)],
  gradient: null,
});

/** Frees what a variable or a table holds. */
export const DestroyResourceOp = defineOp('DestroyResourceOp', {
  inputs: { resource: 'resource' },
  outputs: {},
  attrs: { ignore_lookup_error: attr.bool(true) },
  isStateful: true,
  run(_, { resource: { payload } }, { ignore_lookup_error }) {
    if (payload instanceof TableResource) payload.discard();
    else if (payload instanceof VariableResource && payload.isInitialized) payload.assign(undefined);
    else if (!ignore_lookup_error) throw new StatusError('NOT_FOUND', 'the resource holds nothing.');
    return [];
  },
  gradient: null,
});

/** Has nothing to do, since a read never copies. */
export const DisableCopyOnRead = defineOp('DisableCopyOnRead', {
  inputs: { resource: 'resource' },
  outputs: {},
  attrs: {},
  isStateful: true,
  lower: () => [],
  gradient: null,
});
