export { EagerContext } from './eager-context.js';
export { EagerTensorHandle } from './eager-handle.js';
export { EagerOperation } from './eager-operation.js';
