export * from './codec.js';
export * from './data-type.js';
export { type MessageName, type Proto, toMap } from './messages.js';
export type { Init } from './schema.js';
export * from './tensors.js';
