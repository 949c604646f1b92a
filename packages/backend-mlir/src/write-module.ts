// Writes out the nodes that a function's results need, each in the region where it was made.

import type { Node } from '@haft/compiler';
import type { ModuleLowering, Region } from './lowering/module-lowering.js';
import { translate } from './primitives/index.js';
import type { Value } from './text/block.js';
import { Hlo } from './text/hlo.js';
import { stringText, typeText } from './text/syntax.js';

class Writer {
  readonly #blocks = new Map<Region, Hlo>();
  readonly #values = new Map<Node, Value>();

  constructor(private readonly p: ModuleLowering) {}

  /** Gives the region's results. Nodes of the regions around it go there, ahead of the op that will hold this one. */
  writeRegion(region: Region, block: Hlo, args: readonly Value[]): Value[] {
    this.#blocks.set(region, block);
    for (const [index, parameter] of region.parameters.entries()) this.#values.set(parameter, args[index]);
    return region.results.map((result) => this.#valueOf(result));
  }

  /** It keeps its own stack, since chains may be long. */
  #valueOf(root: Node): Value {
    const pending = [root];
    while (pending.length > 0) {
      const node = pending[pending.length - 1];
      const missing = this.#values.has(node) ? [] : this.#operandsOf(node).filter((each) => !this.#values.has(each));
      for (const operand of missing.toReversed()) pending.push(operand);
      if (missing.length > 0) continue;
      if (!this.#values.has(node)) this.#write(node);
      pending.pop();
    }
    return this.#values.get(root) as Value;
  }

  #operandsOf(node: Node): readonly Node[] {
    return node.shape.includes(0) ? [] : (this.p.controlOf(node) ?? node).operands;
  }

  #write(node: Node): void {
    const block = this.#blocks.get(this.p.homeOf(node)) as Hlo;
    const operands = this.#operandsOf(node).map((operand) => this.#values.get(operand) as Value);
    const control = this.p.controlOf(node);
    if (node.shape.includes(0)) {
      this.#values.set(node, block.constant({ dtype: node.dtype, shape: node.shape, data: [] }));
    } else if (control === undefined) {
      this.#values.set(node, translate(block, node, operands));
    } else {
      const regions = control.regions.map((region) =>
        block.region(region.parameters, (inner, args) => this.writeRegion(region, inner, args)),
      );
      const results = block.ops(control.op, operands, control.results, {}, regions);
      for (const [index, result] of control.results.entries()) this.#values.set(result, results[index]);
    }
  }
}

/** What the arguments and the results of `main` are called, where they have names. */
export interface Labels {
  readonly parameters: readonly (string | undefined)[];
  readonly results: readonly (string | undefined)[];
}

function labelled(text: string, label: string | undefined): string {
  return label === undefined ? text : `${text} {haft.name = ${stringText(label)}}`;
}

export function writeModule(p: ModuleLowering, name: string, labels: Labels): string {
  const block = new Hlo();
  const args = p.main.parameters.map((parameter) => block.parameter(parameter));
  const results = new Writer(p).writeRegion(p.main, block, args);
  const declared = args.map((arg, index) => labelled(`${arg.name}: ${typeText(arg)}`, labels.parameters[index]));
  const returned = results.map((result, index) => labelled(typeText(result), labels.results[index]));
  return [
    `module @${name.replace(/\W/g, '_').replace(/^(?=\d)/, '_')} {`,
    `  func.func public @main(${declared.join(', ')}) -> (${returned.join(', ')}) {`,
    block.end('func.return', results),
    '  }',
    '}\n',
  ].join('\n');
}
