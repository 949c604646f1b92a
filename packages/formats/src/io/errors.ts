import { type StatusCode, StatusError } from '@haft/core';

const CODES: ReadonlyMap<string | undefined, StatusCode> = new Map([
  ['ENOENT', 'NOT_FOUND'],
  ['ENOTDIR', 'NOT_FOUND'],
  ['EEXIST', 'ALREADY_EXISTS'],
  ['EACCES', 'PERMISSION_DENIED'],
  ['EPERM', 'PERMISSION_DENIED'],
  ['EROFS', 'PERMISSION_DENIED'],
  ['ENOSPC', 'RESOURCE_EXHAUSTED'],
  ['EDQUOT', 'RESOURCE_EXHAUSTED'],
  ['EFBIG', 'RESOURCE_EXHAUSTED'],
  ['EMFILE', 'RESOURCE_EXHAUSTED'],
  ['ERR_FS_FILE_TOO_LARGE', 'RESOURCE_EXHAUSTED'],
  ['ERR_BUFFER_TOO_LARGE', 'RESOURCE_EXHAUSTED'],
  ['ERR_STRING_TOO_LONG', 'RESOURCE_EXHAUSTED'],
  ['EIO', 'DATA_LOSS'],
  ['Z_BUF_ERROR', 'DATA_LOSS'],
  ['Z_DATA_ERROR', 'DATA_LOSS'],
]);

export function dataLoss(message: string): StatusError {
  return new StatusError('DATA_LOSS', message);
}

/** One of Node's errors as a StatusError whose message starts with `what`, such as "Cannot read x". */
export function fileError(error: unknown, what: string): StatusError {
  if (error instanceof StatusError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  // When the engine cannot allocate a buffer, its error has no code.
  const isOutOfMemory = error instanceof RangeError && message.includes('allocation failed');
  return new StatusError(
    isOutOfMemory ? 'RESOURCE_EXHAUSTED' : (CODES.get(code) ?? 'INVALID_ARGUMENT'),
    `${what}: ${message}`,
    { cause: error },
  );
}

/** Runs `action`, and throws what it throws as `fileError` does. */
export async function attempt<T>(what: string, action: () => Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    throw fileError(error, what);
  }
}
