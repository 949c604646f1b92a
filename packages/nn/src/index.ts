export { Conv2D, type Conv2DOptions } from './layers/conv.js';
export { Dense, type DenseOptions } from './layers/dense.js';
export { AvgPool2D, MaxPool2D } from './layers/pooling.js';
export { Flatten, Sequential } from './layers/structure.js';
export type { Activation } from './layers/weights.js';
export { crossEntropy, type LossOptions } from './losses.js';
export { Layer, Module } from './module.js';
export { Adam, type AdamOptions } from './optimizers/adam.js';
export { Optimizer, type OptimizerOptions } from './optimizers/optimizer.js';
