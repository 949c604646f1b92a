export const PYTHON_ENVIRONMENT: NodeJS.ProcessEnv = {
  // Keeps freed memory in the process, which saves page faults on every step.
  MALLOC_MMAP_THRESHOLD_: '4000000000',
  MALLOC_TRIM_THRESHOLD_: '4000000000',
  // Where these are set, they hold OpenBLAS to an older processor's kernels.
  OPENBLAS_CORETYPE: undefined,
  OPENBLAS_L2_SIZE: undefined,
  // Only the environment's own packages.
  PYTHONHOME: undefined,
  PYTHONPATH: undefined,
  PYTHONNOUSERSITE: '1',
};
