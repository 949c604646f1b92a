import { firstAnswer } from './first-answer.js';
import { lengths } from './lengths.js';
import type { Section } from './section.js';
import { startup } from './startup.js';
import { batch, denormals, threads } from './variations.js';
import { workloads } from './workloads.js';

export const SECTIONS: readonly Section[] = [workloads, startup, firstAnswer, threads, batch, lengths, denormals];
