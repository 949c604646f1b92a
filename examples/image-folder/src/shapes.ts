// A folder to train on when none is given.

import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import sharp from 'sharp';

const IMAGES_PER_CLASS = 60;
const SHAPES: Record<string, string> = {
  circle: '<circle r="14"/>',
  cross: '<path d="M-14 -3h11v-11h6v11h11v6h-11v11h-6v-11h-11z"/>',
  triangle: '<path d="M0 -14L14 12H-14z"/>',
};

/** Draws each shape in many places, sizes and colours, as PNG and JPEG files in turn. */
export async function drawShapes(folder: string): Promise<string> {
  for (const [name, shape] of Object.entries(SHAPES)) {
    await mkdir(join(folder, name), { recursive: true });
    for (let n = 0; n < IMAGES_PER_CLASS; n++) {
      const place = `translate(${20 + ((7 * n) % 25)} ${20 + ((11 * n) % 23)}) scale(${0.9 + (n % 5) / 10})`;
      const drawing = `<g transform="${place}" fill="hsl(${(47 * n) % 360}, 70%, 35%)">${shape}</g>`;
      const svg = Buffer.from(`<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64">${drawing}</svg>`);
      await sharp(svg)
        .flatten({ background: 'white' })
        .toFile(join(folder, name, `${n}.${n % 2 === 0 ? 'png' : 'jpg'}`));
    }
  }
  return folder;
}
