import { type Tensor, Variable } from '@haft/tensor';

/** Layers compute in float32. */
export type Float = Tensor<'float32'>;

/** A layer or a model: a plain class whose fields hold its variables and its other modules. */
export abstract class Module implements Disposable {
  /**
   * Every variable under this module, each once, by its path of field names: `layers.0.kernel`. Public fields are
   * searched, through modules, arrays and plain objects.
   */
  namedVariables(): Map<string, Variable> {
    const found = new Map<string, Variable>();
    const seen = new Set<object>();
    const visit = (value: unknown, path: readonly string[]): void => {
      if (typeof value !== 'object' || value === null || seen.has(value)) return;
      seen.add(value);
      if (value instanceof Variable) {
        found.set(path.join('.'), value);
      } else if (value instanceof Module || Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) {
        for (const [key, child] of Object.entries(value)) visit(child, [...path, key]);
      }
    };
    visit(this, []);
    return found;
  }

  /** The variables that training changes. */
  parameters(): Variable[] {
    return [...this.namedVariables().values()].filter((variable) => variable.trainable);
  }

  /** Frees every variable. */
  dispose(): void {
    for (const variable of this.namedVariables().values()) variable.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** A module that maps one tensor to another. */
export abstract class Layer extends Module {
  abstract forward(x: Tensor): Float;
}
