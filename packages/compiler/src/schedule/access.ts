import type { DType } from '@haft/core';
import { dtypeSize } from '@haft/core/internal';
import { coalesce, type Walk } from '../layout.js';
import { storageOf } from '../nodes.js';
import type { Node } from '../program.js';
import { cutsOf, mergeCuts } from './axes.js';
import type { Access } from './task.js';

/** Decides how elementwise nodes read their operands, and keeps one object for each distinct access. */
export class Accesses {
  readonly #known = new Map<Node, Map<string, Access>>();

  /** The whole of `value`, in order. */
  dense(value: Node, dtype: DType = value.dtype): Access {
    return this.#intern(value, dtype);
  }

  /** A view is read where its source lies, unless it cannot share a loop nest with the operands before it. */
  ofOperands(node: Node): { operands: Access[]; cuts: readonly number[] } {
    let cuts: readonly number[] = [];
    const operands = node.operands.map((operand) => {
      const value = storageOf(operand);
      const { dtype } = operand;
      if (value.primitive !== 'view' || dtypeSize(value.dtype) !== dtypeSize(dtype)) return this.dense(value, dtype);
      const walk = coalesce(value.shape, value.params);
      const merged = mergeCuts(cuts, cutsOf(walk));
      if (merged === undefined) return this.dense(value, dtype);
      cuts = merged;
      return this.#intern(storageOf(value.operands[0]), dtype, walk);
    });
    return { operands, cuts };
  }

  #intern(value: Node, dtype: DType, walk?: Walk): Access {
    const key = walk === undefined ? dtype : `${dtype} ${walk.shape} ${walk.offset} ${walk.strides}`;
    const known = this.#known.get(value) ?? new Map<string, Access>();
    const access = known.get(key) ?? { value, dtype, walk };
    this.#known.set(value, known.set(key, access));
    return access;
  }
}
