import { createContext, rawOp } from 'haft';
import { corpusIndex, describeCorpus } from './support/corpus.js';
import { alwaysQueuedContext } from './support/queues.js';

describeCorpus(Object.keys(corpusIndex), [
  { name: 'an async context', context: createContext({ mode: 'async' }), modes: ['eager'] },
  {
    name: 'a queue, with inputs that are still being computed',
    context: alwaysQueuedContext(),
    modes: ['eager', 'a call under a tape'],
    feed: (x) => rawOp('Identity', [x])[0],
  },
]);
