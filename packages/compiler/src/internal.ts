// For Haft's own packages. Nothing here is promised to stay.

export * from './builder/builder.js';
export * from './primitives.js';
export * from './schedule/types.js';
