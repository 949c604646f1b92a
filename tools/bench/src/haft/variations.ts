import { concat, type DType, type Tensor, tensor } from 'haft';

/** Changes the inputs that a workload is timed on. Its answers are checked on the original ones. */
export type Vary = <D extends DType>(input: Tensor<D>) => Tensor<D>;

const DENORMAL_SCALE = 1e-40;

export const VARIATIONS = {
  usual: (input) => input,
  tenfold: (input) => concat(Array(10).fill(input), 0),
  // On the host, because a device may flush the product to zero.
  denormal<D extends DType>(input: Tensor<D>): Tensor<D> {
    const values = input.dataSync();
    if (!(values instanceof Float32Array)) return input;
    const scaled = values.map((value) => value * DENORMAL_SCALE);
    return tensor(scaled, { shape: input.shape }) as Tensor as Tensor<D>;
  },
} satisfies Record<string, Vary>;

export type VariationName = keyof typeof VARIATIONS;
