import { createRequire } from 'node:module';

export function haftVersion(): string {
  return createRequire(import.meta.url)('../../package.json').version;
}
