// Images, whose axes are [batch, height, width, channels], and boxes, which are [top, left, bottom, right].

import type { DType } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import { apply, dispatch } from '../execution/dispatch.js';
import {
  integers,
  operand,
  operands,
  requireTensor,
  type ShapeLike,
  type Size,
  type TensorLike,
  unary,
} from '../execution/operands.js';
import { scope } from '../execution/scope.js';
import { requireOptions } from '../support/checks.js';
import { acrossImage, paddingAttrs } from '../support/window-attrs.js';
import type { Tensor } from '../tensor.js';
import { describe } from '../values/from-values.js';
import type { PerAxis, PoolOptions } from './spatial.js';

const RESIZE_OPS = {
  bilinear: 'ResizeBilinear',
  nearest: 'ResizeNearestNeighbor',
  bicubic: 'ResizeBicubic',
  area: 'ResizeArea',
} as const;

/** Runs an op for batches on a batch, or on a single image of rank 3. */
function batched<D extends DType>(images: Tensor, op: string, run: (batch: Tensor) => Tensor<D>): Tensor<D> {
  const isSingle = requireTensor(images, op).partialShape?.length === 3;
  return scope(() => (isSingle ? run(images.expandDims(0)).squeeze(0) : run(images)));
}

/** The options of `resize`. */
export interface ResizeOptions {
  /** The default is `'bilinear'`. `'area'` averages all the pixels covered, which suits shrinking, but has no gradient. */
  readonly method?: 'bilinear' | 'nearest' | 'bicubic' | 'area';
  /** Maps the centres of the corner pixels onto each other. */
  readonly alignCorners?: boolean;
  /** Maps the edges of the images onto each other, as `tf.image.resize` does. It is on unless `alignCorners` is. */
  readonly halfPixelCenters?: boolean;
}

/** Resizes an image, or a batch, to `[height, width]`. `'nearest'` keeps the dtype; other methods give float32. */
export function resize<D extends DType>(
  images: Tensor<D>,
  size: ShapeLike,
  options: ResizeOptions & { readonly method: 'nearest' },
): Tensor<D>;
export function resize(
  images: Tensor,
  size: ShapeLike,
  options?: ResizeOptions & { readonly method?: 'bilinear' | 'bicubic' | 'area' },
): Tensor<'float32'>;
export function resize(images: Tensor, size: ShapeLike, options?: ResizeOptions): Tensor;
export function resize(images: Tensor, size: ShapeLike, options: ResizeOptions = {}): Tensor {
  requireOptions(options, 'resize');
  const { method = 'bilinear', alignCorners = false, halfPixelCenters = !alignCorners } = options;
  if (!Object.keys(RESIZE_OPS).includes(method)) {
    throw invalidArgument(
      `resize: method must be one of ${Object.keys(RESIZE_OPS).join(', ')}, not ${describe(method)}.`,
    );
  }
  const op = RESIZE_OPS[method];
  const attrs = { align_corners: alignCorners, half_pixel_centers: halfPixelCenters };
  return batched(images, op, (batch) => apply(op, [batch, integers(size, op)], attrs));
}

/** The options of `cropAndResize`. */
export interface CropOptions {
  /** The default is `'bilinear'`. */
  readonly method?: 'bilinear' | 'nearest';
  /** What lies outside the image. The default is 0. */
  readonly extrapolationValue?: number;
}

/** Cuts each box, whose coordinates run from 0 to 1, out of the image that its index names, at `[height, width]`. */
export function cropAndResize(
  images: Tensor,
  boxes: TensorLike<'float32'>,
  boxIndices: TensorLike<'int32'>,
  size: ShapeLike,
  options: CropOptions = {},
): Tensor<'float32'> {
  requireOptions(options, 'cropAndResize');
  const op = 'CropAndResize';
  const attrs = { method: options.method ?? 'bilinear', extrapolation_value: options.extrapolationValue ?? 0 };
  return scope(() =>
    apply(op, [operand(images, op), operand(boxes, op), integers(boxIndices, op), integers(size, op)], attrs),
  );
}

/** The options of `nonMaxSuppression`. */
export interface SuppressionOptions {
  /** The most boxes to keep. By default there is no limit. */
  readonly maxOutputSize?: Size;
  /** A box is dropped if its intersection over union with a better one exceeds this. The default is 0.5. */
  readonly iouThreshold?: number;
  /** Only boxes that score above this are kept. */
  readonly scoreThreshold?: number;
  /** If positive, overlap lowers a box's score in place of dropping it (Soft-NMS), and `iouThreshold` has no effect. */
  readonly softNmsSigma?: number;
}

/** Keeps the best of each cluster of overlapping boxes: their indices and scores, best first. */
export function nonMaxSuppression<D extends DType = 'float32'>(
  boxes: TensorLike<D>,
  scores: TensorLike<D>,
  options: SuppressionOptions = {},
): { indices: Tensor<'int32'>; scores: Tensor<D> } {
  requireOptions(options, 'nonMaxSuppression');
  const op = 'NonMaxSuppressionV5';
  const { maxOutputSize = 2 ** 31 - 1, iouThreshold = 0.5, scoreThreshold = -Infinity, softNmsSigma = 0 } = options;
  const inputs = operands([boxes, scores, iouThreshold, scoreThreshold, softNmsSigma], op);
  const [indices, kept, count] = dispatch(op, inputs.toSpliced(2, 0, operand(maxOutputSize, op, 'int32')));
  count.dispose();
  return { indices: indices as Tensor<'int32'>, scores: kept as Tensor<D> };
}

/** Spreads each pixel's channels over a square of `blockSize` by `blockSize` pixels. */
export function depthToSpace<D extends DType>(images: Tensor<D>, blockSize: number): Tensor<D> {
  return batched(images, 'DepthToSpace', (batch) => apply<D>('DepthToSpace', [batch], { block_size: blockSize }));
}

/** The inverse of `depthToSpace`. */
export function spaceToDepth<D extends DType>(images: Tensor<D>, blockSize: number): Tensor<D> {
  return batched(images, 'SpaceToDepth', (batch) => apply<D>('SpaceToDepth', [batch], { block_size: blockSize }));
}

/** The options of `extractPatches`. */
export interface PatchOptions extends PoolOptions {
  /** The spacing of a patch's pixels. The default is 1. */
  readonly dilations?: PerAxis;
}

/** Turns each window into one pixel, whose channels hold the window's rows, columns and channels in that order. */
export function extractPatches<D extends DType>(images: Tensor<D>, options: PatchOptions): Tensor<D> {
  requireOptions(options, 'extractPatches');
  const op = 'ExtractImagePatches';
  const { size, strides = size, dilations = 1, padding } = options ?? {};
  const window = { ksizes: acrossImage(size, 2), strides: acrossImage(strides, 2), rates: acrossImage(dilations, 2) };
  return batched(images, op, (batch) => apply<D>(op, [batch], { ...window, ...paddingAttrs(padding, op) }));
}

/** From red, green and blue to hue, saturation and value, all between 0 and 1. */
export function rgbToHsv<D extends DType>(images: Tensor<D>): Tensor<D> {
  return unary('RGBToHSV', images);
}

/** The inverse of `rgbToHsv`. */
export function hsvToRgb<D extends DType>(images: Tensor<D>): Tensor<D> {
  return unary('HSVToRGB', images);
}

function adjust<D extends DType>(op: string, images: Tensor<D>, amount: number | Tensor<'float32'>): Tensor<D> {
  return apply(op, [operand(images, op), operand(amount, op, 'float32')]);
}

/** Scales each channel of each image about its mean. */
export function adjustContrast<D extends DType>(images: Tensor<D>, factor: number | Tensor<'float32'>): Tensor<D> {
  return adjust('AdjustContrastv2', images, factor);
}

/** Rotates the hue of RGB images by a fraction of a full turn. */
export function adjustHue<D extends DType>(images: Tensor<D>, delta: number | Tensor<'float32'>): Tensor<D> {
  return adjust('AdjustHue', images, delta);
}

/** Scales the saturation of RGB images. */
export function adjustSaturation<D extends DType>(images: Tensor<D>, factor: number | Tensor<'float32'>): Tensor<D> {
  return adjust('AdjustSaturation', images, factor);
}
