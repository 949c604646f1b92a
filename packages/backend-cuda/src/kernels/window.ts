// Windows over spatial axes, for pooling and for the convolutions that cuDNN does not take.
//
// Along axis `a`, the input has `in{a}` positions `p{a}`, the output `out{a}` positions `o{a}`, and the window `taps{a}`.

import type { Shape } from '@haft/core';
import { type Lines, numbered } from './text.js';

export interface WindowParams {
  readonly window: readonly number[];
  readonly strides: readonly number[];
  readonly padBefore: readonly number[];
}

export class Window {
  readonly axes: readonly number[];
  /** The parameters that the code below reads. */
  readonly sizes: Readonly<Record<string, number>>;

  constructor(input: Shape, output: Shape, { window, strides, padBefore }: WindowParams) {
    this.axes = window.map((_, axis) => axis);
    this.sizes = {
      ...numbered('in', input.slice(1, -1)),
      ...numbered('out', output.slice(1, -1)),
      ...numbered('taps', window),
      ...numbered('stride', strides),
      ...numbered('pad', padBefore),
    };
  }

  /** Takes the coordinates `${name}0`, `${name}1` and so on off the flat index `rest`. */
  take(rest: string, name: string, size: string): Lines {
    return this.axes.toReversed().map((a) => `const Index ${name}${a} = take(${rest}, ${size}${a});`);
  }

  /** The opposite of `take`. */
  flat(rest: string, name: string, size: string): string {
    return this.axes.reduce((outer, a) => `(${outer} * ${size}${a} + ${name}${a})`, rest);
  }

  /** One loop for each axis, opened by `open`, around `body`. */
  nest(open: (axis: number) => string, body: Lines): Lines {
    return [this.axes.map(open), body, this.axes.map(() => '}')];
  }
}
