// Ops on a vector of tensor lists, which `Pack` makes and `Unpack` takes apart.

import { defineOp, type Host, mergeDim, mergeDims, range, requireMinRank, requireRank } from '../define/index.js';
import { TensorList } from '../lists/tensor-list.js';
import type { Element } from '../lists/trie.js';
import { VariantGroup } from '../lists/variant-group.js';
import { elementAttrs } from './list.js';
import { checkStackable } from './list-bulk.js';

export const TensorListPushBackBatch = defineOp('TensorListPushBackBatch', {
  inputs: { input_handles: 'variant', tensor: 'element_dtype' },
  outputs: { output_handles: 'variant' },
  attrs: elementAttrs,
  shapes({ input_handles, tensor }) {
    requireRank(input_handles, 1);
    requireMinRank(tensor, 1);
    return [[mergeDim(input_handles.shape[0], tensor.shape[0], 'the number of lists and the first size of tensor')]];
  },
  run(host, { input_handles, tensor }) {
    const lists = VariantGroup.membersOf(input_handles, 'a vector of lists');
    const pushed = VariantGroup.make(host, input_handles.shape, (g) =>
      g
        .ops('Unpack', [tensor], { num: lists.length })
        .map((row, index) => g.op('TensorListPushBack', [lists[index], row])),
    );
    return [pushed];
  },
});

function joinLists(host: Host, first: TensorList, second: TensorList): Element {
  checkStackable(second.length);
  const entries = range(second.length).flatMap((index) => {
    const element = second.elements.get(index);
    return element ? [[first.length + index, element] as const] : [];
  });
  const longer = first.resized(first.length + second.length);
  try {
    return longer.with(entries).wrap(host);
  } finally {
    longer.unref();
  }
}

/** Appends each list of `input_b` to its counterpart. Each input is one list, or a vector of them. */
export const TensorListConcatLists = defineOp('TensorListConcatLists', {
  inputs: { input_a: 'variant', input_b: 'variant' },
  outputs: { output: 'variant' },
  attrs: elementAttrs,
  shapes: ({ input_a, input_b }) => [{ shape: mergeDims(input_a.shape, input_b.shape), content: input_a.content }],
  run(host, { input_a, input_b }, { element_dtype }) {
    const join = (a: Element, b: Element): Element =>
      joinLists(host, TensorList.of(a, element_dtype), TensorList.of(b, element_dtype));
    if (input_a.numDims === 0) return [join(input_a, input_b)];
    const [firsts, seconds] = [input_a, input_b].map((each) => VariantGroup.membersOf(each, 'a vector of lists'));
    return [
      VariantGroup.make(host, input_a.shape, (g) => firsts.flatMap((a, index) => g.adopt([join(a, seconds[index])]))),
    ];
  },
});
