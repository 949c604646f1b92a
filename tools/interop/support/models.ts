// Exports that TensorFlow has to load and run.

import { problemsWith } from './compare.js';
import { askPython } from './python.js';

export interface ModelCheck {
  readonly name: string;
  /** As `run_model.py` takes it. Each run also has its `expected` outputs, and may have tolerances and a `name`. */
  readonly request: { path: string; loader: 'objects' | 'session' | 'graph'; runs: object[] };
}

/** Has TensorFlow do every run in one process, and lists what differs. */
export async function problemsInTensorFlow(checks: ModelCheck[]): Promise<string[]> {
  const requests = checks.map(({ request }) => request);
  const replies = await askPython('tensorflow', 'run_model.py', requests);
  return checks.flatMap(({ name, request: { loader, runs } }, index) => {
    const { error, runs: results } = replies[index];
    if (error !== undefined) return `${name} (${loader}): ${error}`;
    return runs.flatMap((run, i) =>
      problemsWith(`${name} (${loader}), ${run.name ?? i}`, results[i], run.expected, run),
    );
  });
}
