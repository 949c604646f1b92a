// Prints by how many bytes reading the tensor 'x' raises the process's peak memory.

import { createContext } from '@haft/tensor';
import { openCheckpoint } from '../../dist/index.js';

const checkpoint = await openCheckpoint(process.argv[2], { context: createContext({ device: process.argv[3] }) });
const before = process.memoryUsage.rss();
let peak = before;
const timer = setInterval(() => {
  peak = Math.max(peak, process.memoryUsage.rss());
}, 1);
await checkpoint.read('x');
clearInterval(timer);
console.log(Math.max(peak, process.memoryUsage.rss()) - before);
