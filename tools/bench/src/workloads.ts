/** What one run of each workload is. All are float32, on all cores, with random inputs and weights. */
export const WORKLOADS = {
  dispatch: 'An eager add of two 4-element tensors, its result freed',
  matmul: 'An eager 1024 x 1024 x 1024 product',
  chain: 'GELU spelt out in elementwise ops on 2^22 elements, jitted',
  mlp: 'A jitted Adam step of a 784-256-10 network at batch 64, its loss read back',
  cnn: 'The same step of a network with two convolutions, on 28 x 28 images',
} as const;

export type WorkloadName = keyof typeof WORKLOADS;

export const WORKLOAD_NAMES = Object.keys(WORKLOADS) as WorkloadName[];

export function isWorkloadName(name: string): name is WorkloadName {
  return Object.hasOwn(WORKLOADS, name);
}
