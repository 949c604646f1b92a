import { readFile } from 'node:fs/promises';

export async function readText(path: string | URL): Promise<string> {
  const bytes = await readFile(path);
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch (cause) {
    throw new Error(`${path} is not UTF-8 text. Save it as UTF-8, or convert it with iconv.`, { cause });
  }
}

export function alphabetOf(text: string): string[] {
  return [...new Set(text)].sort();
}

export function encode(text: string, alphabet: readonly string[]): Int32Array {
  const ids = new Map(alphabet.map((character, id) => [character, id]));
  const encoded = new Int32Array(text.length);
  let count = 0;
  for (const character of text) {
    const id = ids.get(character);
    if (id === undefined)
      throw new Error(`The model does not know ${JSON.stringify(character)}, which its text lacked.`);
    encoded[count++] = id;
  }
  return encoded.subarray(0, count);
}
