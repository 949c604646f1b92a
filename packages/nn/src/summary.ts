import { formatShape } from '@haft/core/internal';
import type { Variable } from '@haft/tensor';
import type { Members } from './walk.js';

function countOf(variables: readonly Variable[]): string {
  return variables.reduce((count, { size }) => count + size, 0).toLocaleString('en-US');
}

/** The variables of each module that are not under one of its children, by their paths from there. */
function ownVariables({ modules, variables }: Members): Map<string, Map<string, Variable>> {
  const owned = new Map([...modules.keys()].map((path) => [path, new Map<string, Variable>()]));
  for (const [name, variable] of variables) {
    const parts = name.split('.');
    const depth = parts.findLastIndex((_, length) => owned.has(parts.slice(0, length).join('.')));
    owned.get(parts.slice(0, depth).join('.'))?.set(parts.slice(depth).join('.'), variable);
  }
  return owned;
}

/** A table with a row for each module, and a line of totals. */
export function formatSummary(members: Members): string {
  const owned = ownVariables(members);
  const rows = [...members.modules].map(([path, module]) => {
    const own = [...(owned.get(path) ?? [])];
    const shapes = own.map(([name, { shape }]) => `${name} ${formatShape(shape)}`);
    const count = own.length === 0 ? '' : countOf(own.map(([, variable]) => variable));
    return [path, module.constructor.name, count, shapes.join(', ')];
  });
  const table = [['Path', 'Module', 'Size', 'Variables'], ...rows];
  const widths = table[0].map((_, column) => Math.max(...table.map((row) => row[column].length)));
  const lines = table.map(([path, kind, count, shapes]) =>
    [path.padEnd(widths[0]), kind.padEnd(widths[1]), count.padStart(widths[2]), shapes].join('  ').trimEnd(),
  );
  const all = [...members.variables.values()];
  const trainable = all.filter((variable) => variable.trainable);
  return [...lines, `${countOf(all)} values, of which ${countOf(trainable)} are trainable`].join('\n');
}
