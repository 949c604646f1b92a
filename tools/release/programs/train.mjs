// Learns y = 2a - 3b + 1, and prints the result with the device and the native libraries that were loaded.

import { readFileSync } from 'node:fs';
import { Adam, conv2d, Dense, grad, jit, meanSquaredError, ones, scope, tensor } from 'haft';

const x = tensor([0, 0, 1, 0, 0, 1, 1, 1], { shape: [4, 2] });
const y = tensor([1, 3, -2, 0], { shape: [4, 1] });
const model = new Dense(2, 1);
const adam = new Adam({ learningRate: 0.1 });
const step = jit(() => adam.minimize(() => meanSquaredError(model.forward(x), y)));
for (let i = 0; i < 500; i++) scope(() => step().item());

// The gradient of a strided convolution loads oneDNN.
grad((images) => conv2d(images, ones([3, 3, 32, 32]), { strides: 2 }).sum())(ones([4, 32, 32, 32]));

const prediction = model.forward(tensor([[2, 5]]));
const mapped =
  readFileSync('/proc/self/maps', 'utf8').match(/\/.*(haft_(cpu|onednn)|lib(dnnl|hwy|gomp|OpenCL)).*/g) ?? [];
console.log(JSON.stringify({ prediction: prediction.item(), device: prediction.device, native: [...new Set(mapped)] }));
