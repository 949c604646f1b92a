import { corpusIndex, describeCorpus } from './support/corpus.js';

describeCorpus(Object.keys(corpusIndex).filter((op) => corpusIndex[op].tier !== 1));
