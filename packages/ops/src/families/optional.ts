// Optionals, in which the branches of an exported training graph hand residuals to their gradients.

import { allocateHost, areCompatible, formatType, hostScalar } from '@haft/core/internal';
import { ANY, attr, defineOp, invalidArgument, mergeDim, mixedList } from '../define/index.js';
import { TensorList } from '../lists/tensor-list.js';
import { VariantGroup } from '../lists/variant-group.js';

export const OptionalNone = defineOp('OptionalNone', {
  inputs: {},
  outputs: { optional: 'variant' },
  attrs: {},
  partialShapes: () => [[]],
  run: (host) => [VariantGroup.make(host, [], () => [])],
  gradient: null,
});

export const OptionalFromValue = defineOp('OptionalFromValue', {
  inputs: { components: mixedList('Toutput_types') },
  outputs: { optional: 'variant' },
  attrs: { Toutput_types: attr.types() },
  partialShapes: () => [[]],
  run: (host, { components }) => [VariantGroup.make(host, [], () => components)],
  gradient: (g, { inputs: { components }, attrs, dy }) => ({
    components: g.ops('OptionalGetValue', [dy], {
      output_types: attrs.Toutput_types,
      output_shapes: components.map((component) => component.shape),
    }),
  }),
});

export const OptionalHasValue = defineOp('OptionalHasValue', {
  inputs: { optional: 'variant' },
  outputs: { has_value: 'bool' },
  attrs: {},
  partialShapes: () => [[]],
  run(host, { optional }) {
    return [host.context.createConstant(hostScalar(VariantGroup.membersOf(optional, 'an optional').length, 'bool'))];
  },
  gradient: null,
});

export const OptionalGetValue = defineOp('OptionalGetValue', {
  inputs: { optional: 'variant' },
  outputs: { components: mixedList('output_types') },
  attrs: { output_types: attr.types(), output_shapes: attr.shapes() },
  partialShapes(_, { output_types, output_shapes }) {
    mergeDim(output_types.length, output_shapes.length, 'the lengths of output_types and output_shapes');
    return output_shapes;
  },
  run(_, { optional }, { output_types, output_shapes }) {
    const components = VariantGroup.membersOf(optional, 'an optional');
    if (components.length === 0) throw invalidArgument('the optional has no value.');
    mergeDim(components.length, output_types.length, 'the numbers of components and of output_types');
    for (const [index, component] of components.entries()) {
      const expected = { dtype: output_types[index], shape: output_shapes[index] };
      if (component.dtype === expected.dtype && areCompatible(component.shape, expected.shape)) continue;
      throw invalidArgument(`component ${index} is ${formatType(component)}, not ${formatType(expected)}.`);
    }
    return components.map((component) => component.ref());
  },
  gradient: (g, { outputs, upstream }) => ({ optional: g.op('OptionalFromValue', g.orZeros(upstream, outputs)) }),
});

/** Stands in for a result that only another branch computes, and that nothing reads. */
export const FakeParam = defineOp('FakeParam', {
  inputs: {},
  outputs: { output: 'dtype' },
  attrs: { dtype: attr.type(ANY), shape: attr.shape() },
  partialShapes: (_, { shape }) => [shape],
  run(host, _, { dtype, shape }) {
    if (dtype === 'resource' || dtype === 'variant') {
      return [host.wrap(dtype, new TensorList({ dtype: 'float32', shape: null }, 0))];
    }
    return [host.context.createConstant(allocateHost({ dtype, shape: shape?.map((size) => size ?? 0) ?? [] }))];
  },
  gradient: null,
});
