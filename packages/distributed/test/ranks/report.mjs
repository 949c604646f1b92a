import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Through a file, since mpirun may interleave what ranks print. */
export function report(rank, findings) {
  const asText = (_, value) => (typeof value === 'bigint' || Number.isNaN(value) ? String(value) : value);
  writeFileSync(join(process.env.REPORTS, `${rank}.json`), JSON.stringify(findings, asText));
}

export function failureOf(promise) {
  return promise.then(
    () => 'no failure',
    (error) => `${error.code} ${error.message}`,
  );
}
