import { loggingDevice } from 'haft';
import { afterAll, expect } from 'vitest';
import { cpu } from './support/contexts.js';
import { corpusIndex, describeCorpus } from './support/corpus.js';

const logged = new Set();
const context = loggingDevice({ context: cpu, log: (_, op) => logged.add(op.name) });

// A function reaches the device as one op whatever is in it, so running ops one by one asks the most of the device.
describeCorpus(Object.keys(corpusIndex), [{ name: 'the logging device', context, modes: ['eager'] }]);

afterAll(() => expect(logged.size).toBeGreaterThan(0));
