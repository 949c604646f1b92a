/** What one run of each workload is. All are float32, on all cores, with random inputs and weights. */
export const WORKLOADS = {
  dispatch: 'An eager add of two 4-element tensors, its result freed',
  matmul: 'An eager 1024 x 1024 x 1024 product',
  chain: 'GELU spelt out in elementwise ops on 2^22 elements, jitted',
  mlp: 'A jitted Adam step of a 784-256-10 network at batch 64, its loss read back',
  cnn: 'The same step of a network with two convolutions, on 28 x 28 images',
  gpt: 'The same step of 4 causal transformer blocks: width 128, 4 heads, length 128, batch 16',
  resnet50: 'One 224 x 224 image through a SavedModel that Keras exported',
  mobilenet_v2: 'The same through MobileNetV2',
  bert: '128 tokens through the SavedModel of an encoder: 6 layers, width 384, 12 heads',
} as const;

export type WorkloadName = keyof typeof WORKLOADS;

export const WORKLOAD_NAMES = Object.keys(WORKLOADS) as WorkloadName[];

export function isWorkloadName(name: string): name is WorkloadName {
  return Object.hasOwn(WORKLOADS, name);
}

/** These are one op by definition, so no runtime compiles them. */
export function isEager(name: WorkloadName): boolean {
  return ['dispatch', 'matmul'].includes(name);
}

export function isTraining(name: WorkloadName): boolean {
  return ['mlp', 'cnn', 'gpt'].includes(name);
}
