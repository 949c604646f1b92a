import { opNames } from '@haft/ops';
import { corpusIndex, describeCorpus } from './support/corpus.js';

const implemented = new Set(opNames());
describeCorpus(Object.keys(corpusIndex).filter((op) => corpusIndex[op].tier === 2 && implemented.has(op)));
