// Saves two tensors that are full of the step's number, again and again, and prints each step that is saved.

import { writeSync } from 'node:fs';
import { tensor } from '@haft/tensor';
import { saveCheckpoint } from '../../dist/index.js';

for (let step = 1; ; step++) {
  const value = tensor(new Float32Array(100_000 + step).fill(step));
  await saveCheckpoint(process.argv[2], { a: value, b: value });
  value.dispose();
  writeSync(1, `${step}\n`);
}
