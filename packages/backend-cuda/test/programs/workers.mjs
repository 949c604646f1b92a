// Uses a GPU from two workers at once, and then from the main thread. Each prints one sum, and leaves work undone.

import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { isMainThread, Worker } from 'node:worker_threads';
import { createContext, tensor } from '../../../haft/dist/index.js';
import { cuda } from '../../dist/index.js';

if (isMainThread) await Promise.all([1, 2].map(() => once(new Worker(new URL(import.meta.url)), 'exit')));

const device = cuda();
const x = tensor([1, 2, 3, 4], { shape: [2, 2], context: createContext({ device, mode: 'async' }) });
writeSync(1, `${(await x.matmul(x).sum().data())[0]}\n`);
x.to(createContext({ device })).matmul(x.to(createContext({ device })));
