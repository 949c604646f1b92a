// A worker that does no more than a user's script must, to get an image model's answer. Its argument is the folder.

import { join } from 'node:path';
import { loadSavedModel, readNpy } from 'haft';
import { serve } from '../serve.js';

const folder = process.argv[2];
const model = await loadSavedModel(join(folder, 'model'));
const image = await readNpy(join(folder, 'run0/in_image.npy'));
await serve('Haft', async () => (await model.run({ image })).logits.data());
