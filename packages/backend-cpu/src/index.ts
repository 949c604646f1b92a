export { cpuDevice } from './device.js';
