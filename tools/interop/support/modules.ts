// StableHLO modules that XLA has to compile and run.

import { problemsWith } from './compare.js';
import { askPython } from './python.js';

export interface ModuleCheck {
  readonly name: string;
  /** As `run_stablehlo.py` takes it. */
  readonly request: { module: string; runs: object[][]; carried?: number };
  /** The results of each run. */
  readonly expected: object[][];
  readonly rtol?: number;
  readonly atol?: number;
}

/** Has XLA do every run in one process, and lists what differs. */
export async function problemsInXla(checks: ModuleCheck[]): Promise<string[]> {
  const requests = checks.map(({ request }) => request);
  const replies = await askPython('jax', 'run_stablehlo.py', requests);
  return checks.flatMap((check, index) => {
    const { error, runs } = replies[index];
    if (error !== undefined) return `${check.name}: ${error}`;
    return check.expected.flatMap((expected, run) =>
      problemsWith(`${check.name}, run ${run}`, runs[run], expected, check),
    );
  });
}
