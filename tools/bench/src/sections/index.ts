import { allReduce } from './all-reduce.js';
import { cApi } from './c-api.js';
import { eventLoop } from './event-loop.js';
import { firstAnswer } from './first-answer.js';
import { lengths } from './lengths.js';
import type { Section } from './section.js';
import { serving } from './serving.js';
import { startup } from './startup.js';
import { batch, denormals, threads } from './variations.js';
import { workloads } from './workloads.js';

export const SECTIONS: readonly Section[] = [
  workloads,
  startup,
  firstAnswer,
  threads,
  batch,
  lengths,
  denormals,
  eventLoop,
  serving,
  cApi,
  allReduce,
];
