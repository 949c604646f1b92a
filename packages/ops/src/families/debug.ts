// Assertions and printing. They always run, and in their place among a function's other effects.

import type { HostTensor } from '@haft/core';
import { summarize } from '@haft/core/internal';
import { attr, DATA, defineOp, FLOATS, invalidArgument, type OpDef, requireRank } from '../define/index.js';
import { decodeText, encodeText, stringsOf } from '../host/bytes.js';

export const NoOp = defineOp('NoOp', { inputs: {}, outputs: {}, attrs: {}, lower: () => [], gradient: null });

function isText({ dtype, shape }: HostTensor): boolean {
  return dtype === 'string' && shape.length === 0;
}

/** `data` is read only if the condition is false. */
export const Assert = defineOp('Assert', {
  inputs: { condition: 'bool', data: { types: 'T' } },
  outputs: {},
  attrs: { T: attr.types(DATA), summarize: attr.int(3) },
  isStateful: true,
  partialShapes({ condition }) {
    requireRank(condition, 0);
    return [];
  },
  *run(_, { condition, data }, attrs) {
    if ((yield condition).data[0] === 1) return [];
    const shown: string[] = [];
    for (const handle of data) {
      const value = yield handle;
      shown.push(isText(value) ? decodeText(stringsOf(value)[0]) : summarize(value, attrs.summarize));
    }
    throw invalidArgument(`assertion failed: ${shown.join(' ')}`);
  },
  gradient: null,
});

function checkNumerics(name: string): OpDef {
  return defineOp(name, {
    inputs: { tensor: 'T' },
    outputs: { output: 'T' },
    attrs: { T: attr.type(FLOATS), message: attr.string() },
    isStateful: true,
    shapes: ({ tensor }) => [tensor.shape],
    lower(p, { tensor }, { message }) {
      p.commitWrites();
      // A check's message has one pair of braces, which stands for the witness.
      const prefix = message.replaceAll('{}', '{ }');
      const axes = tensor.shape.map((_, axis) => axis);
      const largest = p.reduce('max', p.abs(tensor), axes);
      p.check(p.isNan(largest), `${prefix} : Tensor had NaN values.`);
      p.check(p.equal(largest, Infinity), `${prefix} : Tensor had Inf values.`);
      return [tensor];
    },
    gradient: (g, { dy, attrs }) => ({ tensor: g.op(name, [dy], { message: `the gradient of: ${attrs.message}` }) }),
    gradientIgnoresInputs: true,
  });
}

export const CheckNumerics = checkNumerics('CheckNumerics');
export const CheckNumericsV2 = checkNumerics('CheckNumericsV2');

/** TensorFlow can also print to a file, which is left out because a model must write nothing. */
export const PrintV2 = defineOp('PrintV2', {
  inputs: { input: 'string' },
  outputs: {},
  attrs: {
    output_stream: attr.oneOf(['stdout', 'stderr', 'log(info)', 'log(warning)', 'log(error)'], 'stderr'),
    end: attr.string('\n'),
  },
  isStateful: true,
  shapes({ input }) {
    requireRank(input, 0);
    return [];
  },
  compute({ input }, { output_stream, end }) {
    const text = decodeText(stringsOf(input)[0]);
    const stream = globalThis.process?.[output_stream === 'stdout' ? 'stdout' : 'stderr'];
    if (stream) stream.write(text + end);
    else console.log(text);
    return [];
  },
  gradient: null,
});

/** Puts a summary of each input in place of a placeholder. */
export const StringFormat = defineOp('StringFormat', {
  inputs: { inputs: { types: 'T' } },
  outputs: { output: 'string' },
  attrs: { T: attr.types(DATA), template: attr.string('%s'), placeholder: attr.string('%s'), summarize: attr.int(3) },
  partialShapes({ inputs }, { template, placeholder }) {
    const count = template.split(placeholder).length - 1;
    if (count === inputs.length) return [[]];
    throw invalidArgument(`the template has ${count} placeholders, but there are ${inputs.length} inputs.`);
  },
  compute({ inputs }, attrs) {
    const pieces = attrs.template.split(attrs.placeholder);
    const text = inputs.map((input, index) => summarize(input, attrs.summarize) + pieces[index + 1]).join('');
    return [{ dtype: 'string', shape: [], data: [encodeText(pieces[0] + text)] }];
  },
  gradient: null,
});
