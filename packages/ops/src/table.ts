import { GradientRegistry } from '@haft/core';
import type { OpDef } from './define/op-def.js';
import * as families from './families/index.js';
import { gradientRule } from './gradients/rule.js';

function isOpDef(value: unknown): value is OpDef {
  return typeof value === 'object' && value !== null && 'name' in value && 'outputs' in value;
}

/** Each family's ops. */
export const OP_FAMILIES: ReadonlyMap<string, readonly OpDef[]> = new Map(
  Object.entries(families).map(([family, exported]) => [family, Object.values(exported).filter(isOpDef)]),
);

const OPS: ReadonlyMap<string, OpDef> = new Map([...OP_FAMILIES.values()].flat().map((def) => [def.name, def]));

export function findOp(name: string): OpDef | undefined {
  return OPS.get(name);
}

/** The name of every op that Haft has, sorted. */
export function opNames(): string[] {
  return [...OPS.keys()].sort();
}

/** A new registry that holds the gradient of every op. */
export function createGradientRegistry(): GradientRegistry {
  const registry = new GradientRegistry();
  for (const def of OPS.values()) {
    const rule = gradientRule(def);
    if (rule !== undefined) registry.register(def.name, rule);
  }
  return registry;
}
