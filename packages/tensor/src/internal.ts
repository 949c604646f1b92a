// For Haft's own packages. Nothing here is promised to stay.

export { checkContext } from './execution/contexts.js';
export { outsideTrace } from './execution/state.js';
export { mapTensors, tensorsIn } from './transforms/tree.js';
export { describe } from './values/from-values.js';
