import type { WorkloadName } from './workloads.js';

/** One way for a runtime to run a workload: a command that starts a worker (see worker.ts). */
export interface Form {
  readonly name: string;
  readonly program: string;
  readonly args: readonly string[];
  readonly env?: NodeJS.ProcessEnv;
}

/** Haft or a peer, ready to run. */
export interface Runtime<Name extends string = WorkloadName> {
  readonly name: string;
  /** The fastest of them counts. There are none for a workload that the runtime cannot run. */
  forms(workload: Name): Form[] | Promise<Form[]>;
}

export interface Peer {
  /** What `--peer` calls it. */
  readonly id: string;
  readonly name: string;
  /** Installs the peer outside the checkout if need be, or throws a `Failure` that says what to type. */
  setUp(): Promise<Runtime>;
}
