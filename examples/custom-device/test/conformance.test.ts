import { createContext } from 'haft';
import { corpusIndex, describeCorpus } from '../../../packages/haft/test/support/corpus.js';
import { elementwiseDevice } from '../dist/elementwise-device.js';

const context = createContext({ device: elementwiseDevice() });

// Under jit an op and its gradient are one program, which is split between the devices in the most places.
describeCorpus(
  Object.keys(corpusIndex).filter((op) => corpusIndex[op].tier === 1),
  [{ name: 'the elementwise device', context, modes: ['jit'], fallsBack: true }],
);
