import type { HostTensor, TensorType } from '@haft/core';
import { hostScalar } from '@haft/core/internal';
import { denseText, typeText } from './syntax.js';

/** An SSA value. */
export interface Value extends TensorType {
  readonly name: string;
}

/** Attributes by name, each as MLIR spells it. */
export type Attributes = Readonly<Record<string, string>>;

function typesText(types: readonly TensorType[]): string {
  return types.map(typeText).join(', ');
}

function namesText(values: readonly Value[]): string {
  return values.map((value) => value.name).join(', ');
}

/** The ops of a function or of a region, in MLIR's generic form. They may use the values of the blocks around them. */
export class Block {
  readonly #lines: string[] = [];
  readonly #indent: string;
  readonly #counter: { next: number };

  constructor(parent?: Block) {
    this.#indent = parent ? `${parent.#indent}  ` : '    ';
    this.#counter = parent ? parent.#counter : { next: 0 };
  }

  parameter({ dtype, shape }: TensorType): Value {
    return { name: `%arg${this.#counter.next++}`, dtype, shape };
  }

  ops(
    name: string,
    operands: readonly Value[],
    types: readonly TensorType[],
    attributes: Attributes = {},
    regions: readonly string[] = [],
  ): Value[] {
    const result = `%${this.#counter.next++}`;
    const entries = Object.entries(attributes).map(([key, value]) => `${key} = ${value}`);
    const parts = [
      `${types.length === 1 ? result : `${result}:${types.length}`} = "stablehlo.${name}"(${namesText(operands)})`,
      ...(regions.length > 0 ? [`(${regions.join(', ')})`] : []),
      ...(entries.length > 0 ? [`{${entries.join(', ')}}`] : []),
      `: (${typesText(operands)}) -> ${types.length === 1 ? typeText(types[0]) : `(${typesText(types)})`}`,
    ];
    this.#lines.push(this.#indent + parts.join(' '));
    return types.map(({ dtype, shape }, i) => ({ name: types.length === 1 ? result : `${result}#${i}`, dtype, shape }));
  }

  op(name: string, operands: readonly Value[], type: TensorType, attributes?: Attributes, region?: string): Value {
    return this.ops(name, operands, [type], attributes, region === undefined ? [] : [region])[0];
  }

  constant(tensor: HostTensor, type: TensorType = tensor): Value {
    return this.op('constant', [], type, { value: `${denseText(tensor)} : ${typeText(type)}` });
  }

  full(type: TensorType, value: number | bigint): Value {
    return this.constant(hostScalar(value, type.dtype), type);
  }

  /** The text of a region, for an op of this block. */
  region(types: readonly TensorType[], build: (inner: this, args: Value[]) => readonly Value[]): string {
    const inner = new (this.constructor as new (parent: Block) => this)(this);
    const args = types.map((type) => inner.parameter(type));
    const declared = args.map((arg) => `${arg.name}: ${typeText(arg)}`);
    const label = args.length === 0 ? '' : `${this.#indent}^bb0(${declared.join(', ')}):\n`;
    return `{\n${label}${inner.end('stablehlo.return', build(inner, args))}\n${this.#indent}}`;
  }

  /** The text of the block. */
  end(terminator: string, results: readonly Value[]): string {
    const last = `${this.#indent}"${terminator}"(${namesText(results)}) : (${typesText(results)}) -> ()`;
    return [...this.#lines, last].join('\n');
  }
}
