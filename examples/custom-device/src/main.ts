import { Adam, type Context, createContext, scope, tensor, variable } from 'haft';
import { checkDevice } from 'haft/device-kit';
import { countingDevice } from './counting-device.js';
import { elementwiseDevice } from './elementwise-device.js';

const STEPS = 300;

/** Fits y = 2a - 3b, which takes a matrix product, a reduction, their gradients and an optimizer. */
function fit(context: Context): string {
  const x = tensor([1, 0, 0, 1, 1, 1], { shape: [3, 2], context });
  const y = tensor([[2], [-3], [-1]], { context });
  const weights = variable([[0], [0]], { context });
  const adam = new Adam({ learningRate: 0.1 });
  for (let step = 0; step < STEPS; step++) {
    scope(() => void adam.minimize(() => x.matmul(weights).sub(y).square().mean()));
  }
  return `weights ${Array.from(weights.dataSync(), (weight) => weight.toFixed(2)).join(', ')} on ${weights.device}`;
}

const device = elementwiseDevice();
const { checks, accepted, declined } = checkDevice(device);
console.log(`passed ${checks} checks, with ${accepted.length} primitives accepted and ${declined.length} declined`);

const context = createContext({ device });
console.log(fit(context));

const counts = new Map<string, number>();
console.log(fit(countingDevice(context, counts)));
console.log(`MatMul ran ${counts.get('MatMul')} times in ${STEPS} steps`);
