import type { Options } from '../options.js';
import type { Runtime } from '../runtime.js';
import type { WorkloadName } from '../workloads.js';

/** What the command gives a section to work with. */
export interface Setting extends Pick<Options, 'workloads' | 'rounds' | 'seconds'> {
  /** Those that were asked for and could be set up. */
  readonly peers: readonly Runtime[];
  /** Keeps the workloads whose models exist or can be made. The others are reported as missing. */
  available(workloads: readonly WorkloadName[]): Promise<WorkloadName[]>;
}

export interface Findings {
  /** Lines of Markdown, which are printed and go into the docs. */
  readonly lines: readonly string[];
  /** An SVG image for the docs. */
  readonly chart?: string;
  /** A paragraph for the README. */
  readonly headline?: string;
}

/**
 * One table of the report. To add one, list it in index.ts, and mark its place in docs/performance.md with
 * `<!-- measured: NAME -->` and `<!-- end -->`.
 */
export interface Section {
  readonly name: string;
  readonly summary: string;
  /** The page of docs/ that has the section's marks, if not performance.md. */
  readonly page?: string;
  /** Gives nothing if all that it would measure is missing. */
  measure(setting: Setting): Promise<Findings | undefined>;
}
