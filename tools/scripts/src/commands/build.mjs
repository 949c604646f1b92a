import { buildPackages } from '../setup/build.mjs';

/**
 * `npm run build`
 * @returns {Promise<number>}
 */
export async function build() {
  await buildPackages();
  return 0;
}
