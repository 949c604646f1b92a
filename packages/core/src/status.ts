/** TensorFlow's status codes, in the order of their numbers. */
export const STATUS_CODES = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;

/** TensorFlow's name for a kind of failure. */
export type StatusCode = Exclude<(typeof STATUS_CODES)[number], 'OK'>;

/** Enough frames to get from a shape rule inside a gradient back to the caller's line. */
const STACK_FRAMES = 64;

/** The engine's own error constructor, whose stack settings exist only in V8. */
const engineError = Error as { stackTraceLimit?: number };

/** Every copy of this package has the same key. */
const IS_STATUS_ERROR = Symbol.for('haft.isStatusError');

/** Every failure in Haft. `code` is TensorFlow's name for its kind. */
export class StatusError extends Error {
  /** `instanceof` also holds for the errors of another copy of this package, such as one that a plug-in brings. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: it is the subclass, where there is one
    if (this !== StatusError) return Function.prototype[Symbol.hasInstance].call(this, value);
    return typeof value === 'object' && value !== null && IS_STATUS_ERROR in value;
  }

  readonly code: StatusCode;

  constructor(code: StatusCode, message: string, options?: { cause?: unknown }) {
    const limit = engineError.stackTraceLimit;
    const canRaise = limit !== undefined && limit < STACK_FRAMES && !Object.isFrozen(Error);
    if (canRaise) engineError.stackTraceLimit = STACK_FRAMES;
    super(message, options);
    if (canRaise) engineError.stackTraceLimit = limit;
    this.code = code;
  }

  override get name(): string {
    return 'StatusError';
  }

  /** @internal */
  get [IS_STATUS_ERROR](): true {
    return true;
  }
}

/** The state of something that may have failed. */
export type Status = { readonly code: 'OK' } | StatusError;

export const OK: Status = Object.freeze({ code: 'OK' });

export function invalidArgument(message: string): StatusError {
  return new StatusError('INVALID_ARGUMENT', message);
}

export function failedPrecondition(message: string): StatusError {
  return new StatusError('FAILED_PRECONDITION', message);
}

export function unimplemented(message: string): StatusError {
  return new StatusError('UNIMPLEMENTED', message);
}

/** A broken invariant: a fault in Haft or a plug-in, never in the caller's input. */
export function internalError(message: string): StatusError {
  return new StatusError('INTERNAL', message);
}
