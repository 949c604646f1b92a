// A file's text, in pieces, with every kind of line end made a newline.

import { isUtf8 } from 'node:buffer';
import { invalidArgument } from '@haft/core/internal';
import { withFile } from '@haft/formats/internal';
import { problemAt } from './options.js';

const READ_BYTES = 2 ** 20;
/** Parsing this much takes a few milliseconds at most. */
const PIECE_BYTES = 2 ** 14;

/** It keeps the file open only while it reads, so a pass that is dropped half way leaks nothing. */
async function* blocksOf(path: string): AsyncGenerator<Uint8Array> {
  for (let offset = 0; ; ) {
    const block = await withFile(path, (file) =>
      file.read(Math.min(offset, file.size), Math.max(0, Math.min(READ_BYTES, file.size - offset))),
    );
    if (block.length === 0) return;
    offset += block.length;
    yield block;
  }
}

export async function* textOf(path: string, encoding: string): AsyncGenerator<string> {
  const decoder = new TextDecoder(encoding);
  // A return at the end of a piece may be half of a line end.
  let held = '';
  for await (const block of blocksOf(path)) {
    for (let start = 0; start < block.length; start += PIECE_BYTES) {
      const text = held + decoder.decode(block.subarray(start, start + PIECE_BYTES), { stream: true });
      held = text.endsWith('\r') ? '\r' : '';
      yield text.slice(0, text.length - held.length).replace(/\r\n?/g, '\n');
    }
  }
  yield `${decoder.decode()}\n`;
}

const OTHER_FORMATS: readonly [string, string][] = [
  ['PK\x03\x04', 'a zip file, as .xlsx and .ods files are. Save the sheet as CSV'],
  ['\xd0\xcf\x11\xe0', 'an .xls file. Save the sheet as CSV'],
  ['\x1f\x8b', 'compressed with gzip. Unpack it first'],
];

/** What the first bytes settle. */
function encodingOfHead(path: string, head: Uint8Array): string | undefined {
  const start = Buffer.from(head.subarray(0, 1024)).toString('latin1');
  const other = OTHER_FORMATS.find(([magic]) => start.startsWith(magic));
  if (other !== undefined) throw invalidArgument(`${path} is not text: it is ${other[1]}.`);
  if (/^(\xff\xfe[^\0]|\xff\xfe\0[^\0]|[^\0]\0[^\0]\0)/.test(start)) return 'utf-16le';
  if (/^(\xfe\xff|\0[^\0]\0[^\0])/.test(start)) return 'utf-16be';
  if (start.includes('\0'))
    throw invalidArgument(`${path} is not text, or is in an encoding that the option encoding must name.`);
  return undefined;
}

/** UTF-16 by its first bytes; else UTF-8, unless the file is not valid as that and so must be Windows-1252. */
export async function detectEncoding(path: string): Promise<string> {
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  let [line, isFirst, hasUtf8] = [1, true, false];
  let invalidLine: number | undefined;
  const scan = (text: string, mayBeInvalid: boolean): void => {
    const invalid = mayBeInvalid ? text.indexOf('\ufffd') : -1;
    hasUtf8 ||= /[\x80-\ufffc]/.test(text);
    if (invalid >= 0) invalidLine ??= line + text.slice(0, invalid).split('\n').length - 1;
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) line++;
  };
  for await (const block of blocksOf(path)) {
    const settled = isFirst ? encodingOfHead(path, block) : undefined;
    if (settled !== undefined) return settled;
    isFirst = false;
    scan(decoder.decode(block, { stream: true }), !isUtf8(block));
  }
  scan(decoder.decode(), true);
  if (invalidLine === undefined) return 'utf-8';
  if (!hasUtf8) return 'windows-1252';
  const problem =
    "this is not UTF-8, though other text in the file is. Name its encoding, as in { encoding: 'windows-1252' }.";
  throw problemAt(path, invalidLine, undefined, problem);
}
