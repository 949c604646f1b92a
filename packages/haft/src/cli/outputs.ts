import { isUtf8 } from 'node:buffer';
import { join } from 'node:path';
import { invalidArgument, isOpaque } from '@haft/core/internal';
import { writeNpy } from '@haft/formats';
import { writeAtomically } from '@haft/formats/internal';
import type { Tensor } from '@haft/tensor';
import { stringify } from 'lossless-json';

const LONGEST_STEM = 120;

async function valuesOf(value: Tensor): Promise<object> {
  if (value.dtype === 'string') {
    const strings = (await (value as Tensor<'string'>).bytes()).map((bytes) => Buffer.from(bytes));
    if (strings.every((bytes) => isUtf8(bytes))) return { values: strings.map(String) };
    return { encoding: 'base64', values: strings.map((bytes) => bytes.toString('base64')) };
  }
  const numbers = Array.from((await value.data()) as ArrayLike<number | bigint>);
  if (value.dtype === 'bool') return { values: numbers.map(Boolean) };
  // JSON has no NaN or infinities.
  return { values: numbers.map((each) => (typeof each === 'number' && !Number.isFinite(each) ? String(each) : each)) };
}

/** `{ shape, values }`, as an input may be given. */
export async function formatJsonTensor(value: Tensor, more: object = {}): Promise<string> {
  return stringify({ ...more, shape: value.shape, ...(await valuesOf(value)) }) as string;
}

/** Output names come from the model, so each becomes a plain name that differs from the others even ignoring case. */
function fileStems(names: Iterable<string>): Map<string, string> {
  const taken = new Set<string>();
  const stems = new Map<string, string>();
  for (const name of names) {
    const plain = name.replace(/[^\w.-]|^[.-]/g, '_').slice(0, LONGEST_STEM) || '_';
    let stem = plain;
    for (let copy = 2; taken.has(stem.toLowerCase()); copy++) stem = `${plain}-${copy}`;
    taken.add(stem.toLowerCase());
    stems.set(name, stem);
  }
  return stems;
}

/** Returns the file that each output went to. */
export async function writeOutputs(folder: string, outputs: ReadonlyMap<string, Tensor>): Promise<Map<string, string>> {
  for (const [name, { dtype }] of outputs) {
    if (isOpaque(dtype)) throw invalidArgument(`the output '${name}' is a ${dtype}, which no file can hold.`);
  }
  const stems = fileStems(outputs.keys());
  const files = new Map<string, string>();
  for (const [name, value] of outputs) {
    const file = join(folder, `${stems.get(name)}.${value.dtype === 'string' ? 'json' : 'npy'}`);
    if (value.dtype === 'string') await writeAtomically(file, [Buffer.from(`${await formatJsonTensor(value)}\n`)]);
    // NumPy has no bfloat16, and float32 holds it exactly.
    else await writeNpy(file, value.dtype === 'bfloat16' ? value.cast('float32') : value);
    files.set(name, file);
  }
  return files;
}
