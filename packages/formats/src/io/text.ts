import { fileError } from './errors.js';

/** The text of a UTF-8 file, without any byte order mark. */
export function decodeText(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    throw fileError(error, `Cannot read ${source} as UTF-8 text`);
  }
}
