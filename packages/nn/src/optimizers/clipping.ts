import { addN, type Tensor } from '@haft/tensor';

export interface ClipOptions {
  /** Scales all gradients by one factor, so that their norm, taken as one vector, is at most this. */
  readonly clipGlobalNorm?: number;
  /** Limits each element of each gradient to plus or minus this, before `clipGlobalNorm` applies. */
  readonly clipValue?: number;
}

/** Call it within a scope. */
export function clipGradients(gradients: readonly Tensor[], { clipGlobalNorm, clipValue }: ClipOptions): Tensor[] {
  const limited = gradients.map((each) => (clipValue === undefined ? each : each.clip(-clipValue, clipValue)));
  if (clipGlobalNorm === undefined) return limited;
  // The square of a half float overflows at 256.
  const squares = limited.map((each) => (each.dtype === 'float64' ? each : each.cast('float32')).square().sum());
  const norm = addN(squares.map((each) => each.cast('float64'))).sqrt();
  const factor = norm.reciprocal().mul(clipGlobalNorm).minimum(1);
  return limited.map((each) => each.mul(factor.cast(each.dtype)));
}
