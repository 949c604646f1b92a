// Holds back Ctrl-C and SIGTERM until a run has been saved.

const SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** A parent such as npm passes on the signal that the terminal has already sent, so an early repeat means nothing. */
const REPEAT_MS = 1000;

/** Runs of one process hold a signal back together, and the last one to end lets it through. */
const watching = new Set<Interrupts>();
let received: { readonly signal: NodeJS.Signals; readonly at: number } | undefined;

function release(): void {
  const signal = received?.signal;
  received = undefined;
  for (const each of SIGNALS) process.off(each, onSignal);
  // A program with a listener of its own has heard the signal already, and decides for itself.
  if (signal !== undefined && process.listenerCount(signal) === 0) process.kill(process.pid, signal);
}

function onSignal(signal: NodeJS.Signals): void {
  received ??= { signal, at: performance.now() };
  for (const each of watching) each.signal = received.signal;
  if (performance.now() - received.at > REPEAT_MS) release();
}

export class Interrupts implements Disposable {
  /** The signal that came, if one did. */
  signal: NodeJS.Signals | undefined = received?.signal;

  constructor() {
    watching.add(this);
    for (const each of SIGNALS) {
      if (!process.listeners(each).includes(onSignal)) process.on(each, onSignal);
    }
  }

  /** If a signal came, this may end the process with it. */
  [Symbol.dispose](): void {
    watching.delete(this);
    if (watching.size === 0) release();
  }
}
