import { join } from 'node:path';
import { createContext, openCheckpoint } from 'haft';
import { describe, expect, test } from 'vitest';
import { checkpointFixtures, summarize } from './support/checkpoints.js';

describe.each(['cpu', 'reference'] as const)('on the %s device', (device) => {
  test.each(checkpointFixtures())('$name holds what TensorFlow reads from it', async ({ folder, path, tensors }) => {
    const checkpoint = await openCheckpoint(join(folder, path), { context: createContext({ device }) });
    expect(await summarize(checkpoint)).toEqual(tensors);
  });
});
