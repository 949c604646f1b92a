import { cuda } from '@haft/backend-cuda';
import { createContext } from 'haft';
import { test } from 'vitest';
import { allFixtures } from '../../formats/test/support/checkpoints.js';
import { expectRecordedRuns } from '../../formats/test/support/models.js';
import { IS_ON_GPU, useLibraries } from './support/test-driver.js';

useLibraries();

/** Convolutions, attention and a loop. The test driver compiles too slowly for all. */
const ON_TEST_DRIVER = ['keras-cnn-batchnorm', 'keras-transformer', 'keras-lstm'];
const models = allFixtures().filter(
  ({ kind, name }) => kind !== 'checkpoint' && (IS_ON_GPU || ON_TEST_DRIVER.includes(name)),
);
const context = createContext({ device: cuda() });

test.each(models)('$name gives TensorFlow’s answers', (fixture) => expectRecordedRuns(fixture, context));
