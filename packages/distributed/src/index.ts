export { DataParallel } from './data-parallel.js';
export { init } from './init.js';
export type { ReduceOp } from './transport.js';
export type { AllReduceOptions, BroadcastOptions, World } from './world.js';
