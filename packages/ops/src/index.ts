export { createGradientRegistry, opNames } from './table.js';
