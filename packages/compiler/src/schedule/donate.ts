// Orders tasks so that variables can be updated in place.
//
// A task that overwrites a donor waits for the donor's other readers and for every check. When tasks wait for one
// another in a circle, as in a swap, one of them gives up its donor and writes to new memory.

import { lookUp } from '../lookup.js';
import { isEmpty, storageOf } from '../nodes.js';
import type { Node, Program } from '../program.js';
import { canOverwrite, readsOf, type Task, writesOf } from './task.js';

/** For each computed value that a donation names, the input whose bytes it might take. */
export function offeredDonors(program: Program): Map<Node, Node> {
  const results = new Set(program.outputs.map(storageOf));
  const donors = new Map<Node, Node>();
  for (const { input, output } of program.donations) {
    const value = storageOf(program.outputs[output]);
    const donor = program.inputs[input];
    const isComputed = value.primitive !== 'input' && value.primitive !== 'constant' && !isEmpty(value);
    // An old value that is also returned must survive the run.
    if (isComputed && !results.has(donor) && !donors.has(value)) donors.set(value, donor);
  }
  return donors;
}

interface Job {
  readonly task: Task;
  readonly reads: ReadonlySet<Node>;
  /** The jobs that cannot run before this one, whatever is donated. */
  readonly dependents: Job[];
  /** How many jobs still have this one as a dependent. */
  missing: number;
  hasRun: boolean;
}

/** A job's wish to overwrite a donor. */
interface Claim {
  readonly writer: Job;
  /** How many other jobs have yet to read the donor. */
  readers: number;
}

function isCheck({ task }: Job): boolean {
  return task.primitive?.primitive === 'check';
}

function linkJobs(tasks: readonly Task[]): Job[] {
  const writers = new Map<Node, Job>();
  let lastCheck: Job | undefined;
  return tasks.map((task) => {
    const job: Job = { task, reads: readsOf(task), dependents: [], missing: 0, hasRun: false };
    const needed = [...job.reads].map((value) => writers.get(value));
    if (isCheck(job)) {
      // Of two checks that fail, the earlier one is reported.
      needed.push(lastCheck);
      lastCheck = job;
    }
    for (const earlier of needed.filter((each) => each !== undefined)) {
      earlier.dependents.push(job);
      job.missing++;
    }
    for (const value of writesOf(task)) writers.set(value, job);
    return job;
  });
}

class Sequencer {
  readonly order: Task[] = [];
  readonly donors = new Map<Node, Node>();
  readonly #claims = new Map<Node, Claim>();
  /** Jobs that have their operands, but were found waiting to overwrite a donor. */
  readonly #waiting: Job[] = [];
  #checksLeft: number;
  /** Jobs beyond this position have not had their first turn. */
  #reached = -1;

  constructor(jobs: readonly Job[], offered: ReadonlyMap<Node, Node>) {
    this.#checksLeft = jobs.filter(isCheck).length;
    for (const job of jobs) {
      for (const value of writesOf(job.task)) {
        const donor = offered.get(value);
        if (donor === undefined || (job.reads.has(donor) && !canOverwrite(job.task, donor, value))) continue;
        this.donors.set(value, donor);
        this.#claims.set(donor, { writer: job, readers: 0 });
      }
    }
    for (const job of jobs) {
      for (const claim of this.#claimsAgainst(job)) claim.readers++;
    }
  }

  /** Gives a job its first turn. It keeps its place unless it has to wait. */
  offer(job: Job): void {
    this.#reached = job.task.position;
    this.#runIfReady(job);
  }

  /** Breaks every circle. A job whose result another needs is the likelier to be holding up the rest. */
  finish(): void {
    const lastResorts: Job[] = [];
    let nextWaiting = 0;
    let nextResort = 0;
    do {
      while (nextWaiting < this.#waiting.length) {
        const job = this.#waiting[nextWaiting++];
        if (job.dependents.length > 0) this.#force(job);
        else lastResorts.push(job);
      }
      if (nextResort < lastResorts.length) this.#force(lastResorts[nextResort++]);
    } while (nextWaiting < this.#waiting.length || nextResort < lastResorts.length);
  }

  #claimsAgainst(job: Job): Claim[] {
    const claims = [...job.reads].map((value) => this.#claims.get(value));
    return claims.filter((claim) => claim !== undefined).filter((claim) => claim.writer !== job);
  }

  /** The values that the job cannot yet write over their donors. */
  #blockedWrites(job: Job): Node[] {
    return writesOf(job.task).filter((value) => {
      const donor = this.donors.get(value);
      return donor !== undefined && (this.#checksLeft > 0 || lookUp(this.#claims, donor).readers > 0);
    });
  }

  #force(job: Job): void {
    if (job.hasRun) return;
    for (const value of this.#blockedWrites(job)) this.donors.delete(value);
    this.#runIfReady(job);
  }

  /** Runs the job if it can, and then whatever was passed over for want of it. */
  #runIfReady(first: Job): void {
    const candidates = [first];
    for (const job of candidates) {
      if (job.hasRun || job.missing > 0 || job.task.position > this.#reached) continue;
      if (this.#blockedWrites(job).length > 0) this.#waiting.push(job);
      else this.#run(job, candidates);
    }
  }

  #run(job: Job, unblocked: Job[]): void {
    job.hasRun = true;
    this.order.push(job.task);
    for (const dependent of job.dependents) {
      if (--dependent.missing === 0) unblocked.push(dependent);
    }
    for (const claim of this.#claimsAgainst(job)) {
      if (--claim.readers === 0) unblocked.push(claim.writer);
    }
    if (isCheck(job) && --this.#checksLeft === 0) {
      for (const waiting of this.#waiting) unblocked.push(waiting);
    }
  }
}

/** The tasks in running order, and those of the `offered` donors that may be overwritten in that order. */
export function orderForDonations(
  tasks: readonly Task[],
  offered: ReadonlyMap<Node, Node>,
): { order: readonly Task[]; donors: ReadonlyMap<Node, Node> } {
  if (offered.size === 0) return { order: tasks, donors: offered };
  const jobs = linkJobs(tasks);
  const sequencer = new Sequencer(jobs, offered);
  for (const job of jobs) sequencer.offer(job);
  sequencer.finish();
  return { order: sequencer.order, donors: sequencer.donors };
}
