import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { readImage, readImageFolder } from 'haft';
import sharp from 'sharp';
import { afterAll, expect, test } from 'vitest';

const folder = mkdtempSync(join(tmpdir(), 'haft-images-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** From `[height][width][channels]`. */
function image(pixels) {
  const raw = { height: pixels.length, width: pixels[0].length, channels: pixels[0][0].length };
  return sharp(Buffer.from(pixels.flat(2)), { raw });
}
const pixelsOf = async (bytes, options?) => (await readImage(await bytes, options)).toArray();

test('grey, colour and alpha all become the channels that are asked for', async () => {
  const grey = image([[[0], [200]]])
    .toColourspace('b-w')
    .png()
    .toBuffer();
  const deep = image([[[0], [200]]])
    .toColourspace('grey16')
    .png()
    .toBuffer();
  const clear = image([
    [
      [10, 20, 30, 255],
      [10, 20, 30, 0],
    ],
  ])
    .png()
    .toBuffer();
  const greyClear = image([
    [
      [50, 255],
      [50, 0],
    ],
  ])
    .toColourspace('b-w')
    .png()
    .toBuffer();
  expect(await pixelsOf(grey)).toEqual([
    [
      [0, 0, 0],
      [200, 200, 200],
    ],
  ]);
  expect(await pixelsOf(deep, { channels: 1 })).toEqual([[[0], [200]]]);
  expect(await pixelsOf(grey, { channels: 4 })).toEqual([
    [
      [0, 0, 0, 255],
      [200, 200, 200, 255],
    ],
  ]);
  expect(await pixelsOf(clear)).toEqual([
    [
      [10, 20, 30],
      [255, 255, 255],
    ],
  ]);
  expect(await pixelsOf(clear, { background: 'black' })).toEqual([
    [
      [10, 20, 30],
      [0, 0, 0],
    ],
  ]);
  expect(await pixelsOf(clear, { channels: 4 })).toEqual([
    [
      [10, 20, 30, 255],
      [10, 20, 30, 0],
    ],
  ]);
  expect(await pixelsOf(greyClear, { channels: 1 })).toEqual([[[50], [255]]]);
});

test('a photo is turned as its EXIF data says, before it is resized', async () => {
  // Dark on the left. Orientation 6 is a quarter turn clockwise, which puts that at the top.
  const wide = Array.from({ length: 16 }, () =>
    Array.from({ length: 32 }, (_, x) => new Array(3).fill(x < 16 ? 0 : 255)),
  );
  const photo = await image(wide).withMetadata({ orientation: 6 }).jpeg().toBuffer();
  expect((await readImage(photo)).shape).toEqual([32, 16, 3]);
  const small = await readImage(photo, { size: [8, 2], channels: 1 });
  expect([...small.greater(127).dataSync()].map(Number)).toEqual([...new Array(8).fill(0), ...new Array(8).fill(1)]);
});

test('what is not a whole PNG or JPEG, and bad options, are refused', async () => {
  const noise = Array.from({ length: 64 }, (_, y) => Array.from({ length: 64 }, (__, x) => [(x * y * 37) % 256, x, y]));
  for (const format of ['png', 'jpeg']) {
    const bytes = await image(noise)[format]().toBuffer();
    await expect(readImage(bytes.subarray(0, bytes.length / 2))).rejects.toMatchObject({ code: 'DATA_LOSS' });
  }
  await expect(readImage(Buffer.from('<svg/>'))).rejects.toThrow('neither a PNG nor a JPEG');
  await expect(readImage(join(folder, 'absent.png'))).rejects.toMatchObject({ code: 'NOT_FOUND' });
  for (const options of [{ size: 8 }, { size: [0, 1] }, { channels: 2 }, { fit: 'x' }, { background: 'nope' }]) {
    await expect(readImage('any.png', options)).rejects.toThrow(`${Object.keys(options)[0]} must be`);
  }
});

test('a folder gives its classes in order, and passes over clutter', async () => {
  const files = {
    'dogs/b.PNG': 30,
    'dogs/more/a.png': 40,
    'cats/1.png': 10,
    'cats/._1.png': 0,
    'cats/notes.txt': 0,
    '__MACOSX/x.png': 0,
  };
  for (const [name, shade] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(
      join(folder, name),
      await image([[[shade, shade, shade]]])
        .png()
        .toBuffer(),
    );
  }
  symlinkSync('..', join(folder, 'dogs/more/again'));
  const { classes, images, skipped } = await readImageFolder(folder, { size: [2, 2] });
  expect([classes, images.size, skipped]).toEqual([['cats', 'dogs'], 3, [join(folder, 'cats/notes.txt')]]);
  const { x, y } = (await images.batch(3).pass(0).next()).value;
  expect([x.shape, await x.max([1, 2, 3]).toArray(), await y.toArray()]).toEqual([
    [3, 2, 2, 3],
    [10, 30, 40],
    [0, 1, 1],
  ]);

  const chosen = await readImageFolder(folder, { classes: ['birds', 'dogs'] });
  expect(await (await chosen.images.batch(9).pass(0).next()).value.y.toArray()).toEqual([1, 1]);
  writeFileSync(join(folder, 'cats/1.png'), '');
  await expect(images.batch(3).pass(0).next()).rejects.toThrow('cats/1.png');
  await expect(readImageFolder(join(folder, 'cats'))).rejects.toThrow('one for each class');
});
