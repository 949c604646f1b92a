import { cuda } from '@haft/backend-cuda';
import { checkDevice, deviceChecks } from 'haft/device-kit';
import { beforeAll, test } from 'vitest';
import { precompile } from './support/precompile.js';
import { survey } from './support/survey.js';
import { IS_ON_GPU, strictly, useLibraries } from './support/test-driver.js';

useLibraries();

/** Every primitive on every dtype is too slow for the test driver, which gets the rules of buffers and programs. */
const options = IS_ON_GPU ? {} : { primitives: [] };
const device = strictly(cuda);

beforeAll(async () => precompile(device, await survey((standIn) => checkDevice(standIn, options))), 1_200_000);

test.each(deviceChecks(device, options))('$name', ({ run }) => run());
