// Libraries that few programs need. `require` is the one way to load a module synchronously on first use.

import { createRequire } from 'node:module';

const loaded = new Map<string, unknown>();

function load<T>(name: string): T {
  if (!loaded.has(name)) loaded.set(name, createRequire(import.meta.url)(name));
  return loaded.get(name) as T;
}

export const libraries = {
  re2: (): typeof import('re2js') => load('re2js'),
  wire: (): typeof import('@bufbuild/protobuf/wire') => load('@bufbuild/protobuf/wire'),
};
