import { cuda } from '@haft/backend-cuda';

/** Says what the tests run on. Without a GPU it stops them all, with one message. */
export function setup(): void {
  try {
    const { name, computeCapability, driverVersion, nvrtcVersion } = cuda().info;
    console.log(`${name}, compute capability ${computeCapability}, CUDA ${driverVersion}, NVRTC ${nvrtcVersion}`);
  } catch (error) {
    // Were it thrown, vitest would say that there are no tests.
    console.error(error.message);
    process.exit(1);
  }
}
