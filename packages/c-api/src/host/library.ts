import { sameValue } from '@haft/backend-graph/internal';
import { StatusError } from '@haft/core';
import { invalidArgument, RefCounted } from '@haft/core/internal';
import { createProto, type Init, type Proto, toMap } from '@haft/formats/internal';
import type { Reply } from './channel/lane.js';
import { lend } from './channel/objects.js';
import { type Declaration, findDeclaration } from './declarations.js';

export type FunctionDef = Proto<'FunctionDef'>;

/** What a TF_Function stands for. Setting one of its attributes replaces the definition. */
export class HeldFunction extends RefCounted {
  constructor(public definition: FunctionDef) {
    super();
  }
}

export function nameOf({ signature }: FunctionDef): string {
  return signature?.name ?? '';
}

export function writeFunction(reply: Reply, definition: FunctionDef): void {
  reply.int(lend(new HeldFunction(definition))).text(nameOf(definition));
}

/** Maps are written in any order, and so are nodes. */
function comparable({ signature, nodeDef, ret, controlRet }: FunctionDef): unknown {
  const byKey = <T extends { readonly key: string }>(entries: readonly T[]): T[] =>
    entries.toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const nodes = nodeDef.map(({ name, op, input, attr }) => ({ key: name, op, input, attr: byKey(attr) }));
  return [signature, byKey(nodes), byKey(ret), byKey(controlRet)];
}

/** The functions of a graph or of an eager context. */
export class FunctionLibrary {
  readonly #entries = new Map<string, { readonly definition: FunctionDef; readonly count: number }>();
  readonly #gradients = new Map<string, string>();

  get definitions(): FunctionDef[] {
    return Array.from(this.#entries.values(), ({ definition }) => definition);
  }

  get proto(): Init<Proto<'FunctionDefLibrary'>> {
    const gradient = Array.from(this.#gradients, ([functionName, gradientFunc]) => ({ functionName, gradientFunc }));
    return { function: this.definitions, gradient };
  }

  /** TensorFlow runs every stateful node of a function that names no control outputs. The importer has to be told. */
  get runnable(): Init<Proto<'FunctionDefLibrary'>> {
    const withEffects = (definition: FunctionDef): FunctionDef => {
      // A node within TensorFlow 1's loops or branches cannot be asked for by itself.
      const hasFrames = definition.nodeDef.some(({ op }) => /^(Ref)?Switch$/.test(op));
      if (definition.controlRet.length > 0 || hasFrames) return definition;
      const effects = definition.nodeDef.filter(({ op }) => this.findDeclaration(op)?.isStateful);
      return { ...definition, controlRet: effects.map(({ name }) => ({ key: name, value: name })) };
    };
    return { function: this.definitions.map(withEffects) };
  }

  find(name: string): FunctionDef | undefined {
    return this.#entries.get(name)?.definition;
  }

  require(name: string): FunctionDef {
    const definition = this.find(name);
    if (definition !== undefined) return definition;
    const isMissingOp = findDeclaration(name) !== undefined;
    const message = isMissingOp ? `Haft cannot run the op ${name} eagerly.` : `No op or function is named '${name}'.`;
    throw new StatusError('NOT_FOUND', message);
  }

  /** That of an op or of a function. */
  findDeclaration(name: string): Declaration | undefined {
    return findDeclaration(name) ?? this.find(name)?.signature;
  }

  requireDeclaration(name: string): Declaration {
    return this.findDeclaration(name) ?? (this.require(name).signature as Declaration);
  }

  /** Adding the same body again is allowed. */
  add(given: FunctionDef, isCounted = true): void {
    // Decoded and built messages are objects of two forms, and only those of one compare.
    const definition = createProto('FunctionDef', given);
    const name = nameOf(definition);
    if (name === '') throw invalidArgument('The function has no name.');
    if (findDeclaration(name) !== undefined)
      throw invalidArgument(`A function cannot take the name of the op ${name}.`);
    const entry = this.#entries.get(name) ?? { definition, count: 0 };
    if (entry.definition !== definition && !sameValue(comparable(entry.definition), comparable(definition))) {
      throw invalidArgument(`There already is a different function named '${name}'.`);
    }
    this.#entries.set(name, { ...entry, count: isCounted ? entry.count + 1 : 1 });
  }

  /** Undoes one `add`. */
  remove(name: string): void {
    const entry = this.#entries.get(name);
    if (entry === undefined) throw invalidArgument(`There is no function named '${name}'.`);
    if (entry.count > 1) this.#entries.set(name, { ...entry, count: entry.count - 1 });
    else this.#entries.delete(name);
  }

  /** A copy with more in it, so that a failure changes nothing. It counts each function once. */
  with(more: Partial<Proto<'FunctionDefLibrary'>> | undefined): FunctionLibrary {
    const copy = new FunctionLibrary();
    for (const definition of [...this.definitions, ...(more?.function ?? [])]) copy.add(definition, false);
    const added = toMap((more?.gradient ?? []).map((each) => ({ key: each.functionName, value: each.gradientFunc })));
    for (const [name, gradient] of [...this.#gradients, ...added]) {
      if ((copy.#gradients.get(name) ?? gradient) !== gradient) throw invalidArgument(`${name} has another gradient.`);
      copy.#gradients.set(name, gradient);
    }
    return copy;
  }
}
