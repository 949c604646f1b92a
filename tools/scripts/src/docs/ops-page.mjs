// Writes the op table as Markdown.

import { join } from 'node:path';
import { ROOT } from '../support/paths.mjs';

/**
 * The part of an op's definition that the page shows.
 * @typedef {object} Op
 * @property {string} name
 * @property {Record<string, unknown>} inputs
 * @property {Record<string, unknown>} outputs
 * @property {Record<string, { dtypes?: readonly string[] }>} attrs
 * @property {boolean} [isStateful]
 * @property {unknown} [lower]
 * @property {unknown} [gradient]
 * @property {unknown} [record]
 */

export const OPS_PAGE = join(ROOT, 'docs', 'ops.md');

const GROUPS = {
  floats: ['float16', 'bfloat16', 'float32', 'float64'],
  complex: ['complex64', 'complex128'],
  integers: ['int8', 'int16', 'int32', 'int64', 'uint8', 'uint16', 'uint32', 'uint64'],
  signed: ['int8', 'int16', 'int32', 'int64'],
  quantised: ['qint8', 'quint8', 'qint16', 'quint16', 'qint32', 'float8_e5m2', 'float8_e4m3fn'],
};

/**
 * @param {readonly string[]} dtypes
 * @returns {string}
 */
function summarize(dtypes) {
  if ([...Object.values(GROUPS).flat(), 'bool', 'string'].every((dtype) => dtypes.includes(dtype))) return 'any';
  let left = [...dtypes];
  const groups = [];
  for (const [group, members] of Object.entries(GROUPS)) {
    if (!members.every((member) => left.includes(member))) continue;
    groups.push(group);
    left = left.filter((dtype) => !members.includes(dtype));
  }
  return [...groups, ...left].join(', ');
}

/**
 * What each type attribute takes, or for an op that has none, its fixed dtypes.
 * @param {Op} op
 * @returns {string}
 */
function dtypesOf({ attrs, inputs, outputs }) {
  const open = Object.entries(attrs).flatMap(([name, { dtypes }]) =>
    dtypes ? `\`${name}\`: ${summarize(dtypes)}` : [],
  );
  if (open.length > 0) return open.join('; ');
  const args = [...Object.values(inputs), ...Object.values(outputs)];
  return [...new Set(args.filter((arg) => typeof arg === 'string'))].join(', ');
}

/**
 * @param {Op} op
 * @returns {string}
 */
function row(op) {
  const gradient = op.gradient || op.record ? 'yes' : op.gradient === null ? 'stops' : 'throws';
  const runs = (op.lower ? 'native' : 'host') + (op.isStateful ? ', stateful' : '');
  return `| ${op.name} | ${dtypesOf(op)} | ${gradient} | ${runs} |`;
}

/**
 * @param {string} family
 * @returns {string}
 */
function heading(family) {
  return `## ${family.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)}`;
}

/**
 * @param {ReadonlyMap<string, readonly Op[]>} families
 * @returns {string}
 */
export function renderOpsPage(families) {
  /** @type {(a: string, b: string) => number} */
  const byCodeUnit = (a, b) => (a < b ? -1 : 1);
  const sections = [...families]
    .filter(([, ops]) => ops.length > 0)
    .sort(([a], [b]) => byCodeUnit(a, b))
    .map(([family, ops]) => {
      const rows = ops.toSorted((a, b) => byCodeUnit(a.name, b.name)).map(row);
      return [heading(family), '', '| Op | Dtypes | Gradient | Runs |', '| --- | --- | --- | --- |', ...rows].join(
        '\n',
      );
    });
  const legend = Object.entries(GROUPS).map(([group, members]) => `  - ${group}: ${members.join(', ')}`);
  return `# Ops

<!-- Generated from the op table by \`npm run docs\`. Do not edit. -->

Haft has these ${[...families.values()].flat().length} of TensorFlow's ops, with TensorFlow's inputs, outputs and
attributes. \`rawOp(name, inputs, attrs)\` runs any of them, and loaded models may use them all.

- **Gradient.** "stops" means that the op is not differentiable, so nothing flows back through it. "throws" means that
  asking for its gradient is an error that names the op.
- **Runs.** A "native" op is compiled for the device, and fuses with its neighbours under \`jit\`; on strings it still
  runs in TypeScript. A "host" op is carried out or steered by TypeScript, between compiled segments. A "stateful" op
  always runs, once and in order, even if its result is not used.
- **Dtypes** are given for each type attribute, with these abbreviations:
${legend.join('\n')}

${sections.join('\n\n')}
`;
}
