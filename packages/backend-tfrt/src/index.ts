export type { QueueLimits } from './queue.js';
export { TfrtContext, type TfrtContextOptions } from './tfrt-context.js';
export { TfrtTensorHandle } from './tfrt-handle.js';
export { TfrtOperation } from './tfrt-operation.js';
