// For Haft's own packages. Nothing here is promised to stay.

export { cancelledBy, underSignal } from './cancellation.js';
export * from './index.js';
export { waitingTasks } from './queue.js';
export { callInBackground } from './submit.js';
