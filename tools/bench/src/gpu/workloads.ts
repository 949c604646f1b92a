/** What one run of each workload on a GPU is. Each includes waiting for the GPU. */
export const GPU_WORKLOADS = {
  dispatch: 'An eager add of two 4-element tensors',
  matmul: 'An eager 8192 x 8192 x 8192 product',
  matmul_bf16: 'The same in bfloat16',
  chain: 'GELU spelt out in elementwise ops on 2^28 elements, jitted',
  mlp: 'A jitted Adam step of a 784-256-10 network at batch 64, its loss read back',
  cnn: 'The same step of a network with two convolutions, at batch 512',
  gpt: 'The same step of 4 causal transformer blocks: width 768, 12 heads, length 512, batch 16',
  resnet50: 'One 224 x 224 image through ResNet-50 with folded batch norms, jitted',
  resnet50_64: 'The same at batch 64',
} as const;

export type GpuWorkloadName = keyof typeof GPU_WORKLOADS;

export const FULL_SIZES = {
  matrix: 8192,
  chain: 2 ** 28,
  mlpBatch: 64,
  cnnBatch: 512,
  gpt: { vocabulary: 256, length: 512, width: 768, heads: 12, depth: 4 },
  gptBatch: 16,
  resnetImage: 224,
  resnetWidth: 64,
  resnetBatch: 64,
};

/** For trying the set-up. */
export const TINY_SIZES: typeof FULL_SIZES = {
  matrix: 32,
  chain: 2 ** 12,
  mlpBatch: 4,
  cnnBatch: 2,
  gpt: { vocabulary: 16, length: 8, width: 16, heads: 2, depth: 1 },
  gptBatch: 2,
  resnetImage: 16,
  resnetWidth: 2,
  resnetBatch: 2,
};

/** Both runtimes' workers get this as JSON, so they cannot differ in a size. */
export interface Assignment {
  readonly workload: GpuWorkloadName;
  readonly sizes: typeof FULL_SIZES;
  readonly tf32: boolean;
}
