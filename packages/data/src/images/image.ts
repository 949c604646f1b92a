// Decodes images with sharp, which the user installs.

import { createRequire } from 'node:module';
import { join } from 'node:path';
import { StatusError } from '@haft/core';
import { invalidArgument } from '@haft/core/internal';
import type { ReadOptions } from '@haft/formats';
import { contextOf, readBytes, toPath } from '@haft/formats/internal';
import { Tensor } from '@haft/tensor';
import { describe } from '@haft/tensor/internal';
import type Sharp from 'sharp';

/** How an image is decoded and resized. */
export interface ImageOptions extends ReadOptions {
  /** `[height, width]`. The default is the image's own. */
  readonly size?: readonly [height: number, width: number];
  /** How an image of other proportions gets that size: `'fill'`, the default, stretches, `'cover'` crops, and `'contain'` pads. */
  readonly fit?: 'fill' | 'cover' | 'contain';
  /** Grey, RGB or RGBA, whatever the file holds. The default is 3. */
  readonly channels?: 1 | 3 | 4;
  /** The CSS colour that shows through transparent pixels and pads. The default is white, or with 4 channels, none. */
  readonly background?: string;
}

const SIGNATURES = [Buffer.from('89504e470d0a1a0a', 'hex'), Buffer.from('ffd8ff', 'hex')];
const LARGEST_SIDE = 16383;

function loadSharp(): typeof Sharp {
  let cause: unknown;
  // Beside Haft, or failing that, in the user's project.
  for (const from of [import.meta.url, join(process.cwd(), 'package.json')]) {
    try {
      return createRequire(from)('sharp');
    } catch (error) {
      cause ??= error;
    }
  }
  throw new StatusError('UNAVAILABLE', 'Reading images needs the package sharp. Install it with: npm install sharp', {
    cause,
  });
}

export function checkImageOptions(op: string, options: ImageOptions): void {
  contextOf(options, op);
  const { size, fit = 'fill', channels = 3, background = 'white' } = options;
  const refuse = (name: string, expected: string, value: unknown): never => {
    throw invalidArgument(`${op}: ${name} must be ${expected}, not ${describe(value)}.`);
  };
  const isSide = (side: number): boolean => Number.isInteger(side) && side >= 1 && side <= LARGEST_SIDE;
  if (size !== undefined && !(Array.isArray(size) && size.length === 2 && size.every(isSide))) {
    refuse('size', `[height, width], each from 1 to ${LARGEST_SIDE}`, size);
  }
  if (!['fill', 'cover', 'contain'].includes(fit)) refuse('fit', "'fill', 'cover' or 'contain'", fit);
  if (![1, 3, 4].includes(channels)) refuse('channels', '1, 3 or 4', channels);
  const sharp = loadSharp();
  try {
    sharp().flatten({ background }).destroy();
  } catch {
    refuse('background', "a CSS colour, such as '#000'", background);
  }
}

function pipelineFor(bytes: Uint8Array, { size, fit = 'fill', channels = 3, background }: ImageOptions): Sharp.Sharp {
  // With no angle, `rotate` follows the EXIF orientation. Many cameras write files that only draw warnings.
  let image = loadSharp()(bytes, { failOn: 'error' }).rotate();
  if (channels !== 4) image = image.flatten({ background: background ?? 'white' });
  if (size !== undefined) {
    image = image.resize(size[1], size[0], {
      fit,
      background: background ?? (channels === 4 ? 'transparent' : 'white'),
    });
  }
  image = image.toColourspace(channels === 1 ? 'b-w' : 'srgb');
  return (channels === 4 ? image.ensureAlpha() : image.removeAlpha()).raw({ depth: 'uchar' });
}

/** The options have been checked. */
export async function decodeImage(source: string | Uint8Array, options: ImageOptions): Promise<Tensor<'uint8'>> {
  const [name, bytes] = typeof source === 'string' ? [source, await readBytes(source)] : ['The image', source];
  if (!SIGNATURES.some((signature) => signature.equals(bytes.subarray(0, signature.length)))) {
    throw invalidArgument(`${name} is neither a PNG nor a JPEG file.`);
  }
  const { data, info } = await pipelineFor(bytes, options)
    .toBuffer({ resolveWithObject: true })
    .catch((cause: Error) => {
      throw new StatusError('DATA_LOSS', `${name} is damaged or too large: ${cause.message.split('\n')[0]}.`, {
        cause,
      });
    });
  return Tensor.fromBytes(data, {
    dtype: 'uint8',
    shape: [info.height, info.width, info.channels],
    context: options.context,
  });
}

/** A PNG or JPEG file, or its bytes, as `[height, width, channels]`, turned upright as its EXIF data says. */
export async function readImage(
  source: string | URL | Uint8Array,
  options: ImageOptions = {},
): Promise<Tensor<'uint8'>> {
  checkImageOptions('readImage', options);
  return decodeImage(source instanceof Uint8Array ? source : toPath(source, 'readImage'), options);
}
