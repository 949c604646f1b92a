// For Haft's own packages. Nothing here is promised to stay.

export * from './dtype.js';
export * from './half.js';
export * from './host-tensor.js';
export * from './shape.js';
export * from './status.js';
