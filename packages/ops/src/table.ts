// A built package loads a family when one of its exports is first read, so nothing here reads one before it must.

import { GradientRegistry } from '@haft/core';
import type { OpDef } from './define/op-def.js';
import * as families from './families/index.js';
import { gradientRule } from './gradients/rule.js';

type Family = Readonly<Record<string, unknown>>;

const found = new Map<string, OpDef>();

function isOpDef(value: unknown): value is OpDef {
  return typeof value === 'object' && value !== null && 'name' in value && 'outputs' in value;
}

/** Each family's ops. */
export function opFamilies(): Map<string, OpDef[]> {
  return new Map(Object.entries(families).map(([name, family]) => [name, Object.values(family).filter(isOpDef)]));
}

/** An op is exported under its own name. */
function searchFamilies(name: string): OpDef | undefined {
  for (const family of Object.values<Family>(families)) {
    const def = Object.hasOwn(family, name) ? family[name] : undefined;
    if (isOpDef(def) && def.name === name) {
      found.set(name, def);
      return def;
    }
  }
  return undefined;
}

export function findOp(name: string): OpDef | undefined {
  return found.get(name) ?? searchFamilies(name);
}

/** The name of every op that Haft has, sorted. */
export function opNames(): string[] {
  const defs = [...opFamilies().values()].flat();
  return [...new Set(defs.map((def) => def.name))].sort();
}

/** A new registry that holds the gradient of every op. */
export function createGradientRegistry(): GradientRegistry {
  return new GradientRegistry((name) => {
    const def = findOp(name);
    return def && gradientRule(def);
  });
}
