import { readFileSync } from 'node:fs';
import * as haft from 'haft';

/** One section of what fixtures/nn recorded from Keras or PyTorch. */
export function recorded(library, section) {
  const cases = JSON.parse(readFileSync(new URL(`../../../fixtures/nn/made/${library}.json`, import.meta.url), 'utf8'));
  return cases[section];
}

/** The tree, with a tensor in place of each recorded array. */
export function toTensors(tree, context) {
  if (tree.values !== undefined) return haft.tensor(tree.values, { dtype: tree.dtype, shape: tree.shape, context });
  return Object.fromEntries(Object.entries(tree).map(([key, child]) => [key, toTensors(child, context)]));
}

/** The class or function that a case names. */
export function exported(name) {
  return Reflect.get(haft, name);
}
