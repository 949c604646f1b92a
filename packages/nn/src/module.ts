import { MADE_BY } from '@haft/core/internal';
import type { WriteSafetensorsOptions } from '@haft/formats';
import { Tensor, type Variable } from '@haft/tensor';
import { checkOptions, requireFunction, requireSynchronous } from '@haft/tensor/internal';
import { loadPart, writeFile } from './files.js';
import { inMode, modeOf } from './mode.js';
import { formatSummary } from './summary.js';
import { membersOf } from './walk.js';

/** Layers compute in float32. */
export type Float = Tensor<'float32'>;

/** The options of `Module.loadWeights`. */
export interface LoadWeightsOptions {
  /** With false, keys that only the file or only the module has are skipped. Shapes must still fit. */
  readonly strict?: boolean;
}

/** What `unfreeze` may make trainable again, unlike a running mean, which never was. */
const frozen = new WeakSet<Variable>();

/** A layer or a model: a plain class whose public fields hold its variables and its other modules. */
export abstract class Module implements Disposable {
  /** @internal */
  get [MADE_BY](): unknown {
    return Tensor;
  }

  /** Whether dropout drops and batch norm uses the batch's statistics. A new module is training. */
  get training(): boolean {
    return modeOf(this).get();
  }

  /** Sets the mode of this module and of all under it. A jitted function follows, with a trace for each mode. */
  train(training = true): this {
    for (const module of membersOf(this).modules.values()) modeOf(module).set(training);
    return this;
  }

  /** The same as `train(false)`. */
  eval(): this {
    return this.train(false);
  }

  /** Calls `action`, which must be synchronous, in eval mode, and then gives each module its own mode back. */
  evaluating<T>(action: () => T): T {
    requireFunction(action, 'evaluating');
    return requireSynchronous(inMode(this, false, action), 'evaluating');
  }

  /** Keeps optimizers away from every variable under this module. */
  freeze(): this {
    for (const variable of this.parameters()) {
      variable.trainable = false;
      frozen.add(variable);
    }
    return this;
  }

  /** Undoes `freeze`, also where that was called on a module above or below this one. */
  unfreeze(): this {
    for (const variable of this.namedVariables().values()) {
      if (frozen.delete(variable)) variable.trainable = true;
    }
    return this;
  }

  /**
   * Every variable under this module, each once, by its path of field names: `layers.0.kernel`. Public fields are
   * searched, through modules, arrays, Maps, Sets and plain objects.
   */
  namedVariables(): Map<string, Variable> {
    return membersOf(this).variables;
  }

  /** The variables that training changes. */
  parameters(): Variable[] {
    return [...this.namedVariables().values()].filter((variable) => variable.trainable);
  }

  /** A table of the modules and their variables, to print. */
  summary(): string {
    return formatSummary(membersOf(this));
  }

  /** Writes every variable to a safetensors file, under its name in `namedVariables`. */
  async saveWeights(path: string | URL, options: WriteSafetensorsOptions = {}): Promise<void> {
    checkOptions('saveWeights', options, ['metadata']);
    await writeFile('saveWeights', path, 'weights', this.namedVariables(), options.metadata);
  }

  /**
   * Reads a safetensors file, which may be a checkpoint of `fit`. If any key is missing, extra or misshapen, the error
   * lists them all, and no variable changes.
   */
  async loadWeights(path: string | URL, options: LoadWeightsOptions = {}): Promise<void> {
    checkOptions('loadWeights', options, ['strict']);
    const remedy = 'To skip missing and extra keys, pass { strict: false }.';
    await loadPart('loadWeights', path, 'weights', this.namedVariables(), { ...options, remedy });
  }

  /** Frees every variable. */
  dispose(): void {
    for (const variable of this.namedVariables().values()) variable.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** A module that maps an input to an output, each a tensor or a tree of them. */
export abstract class Layer<Input = Tensor, Output = Float> extends Module {
  abstract forward(x: Input): Output;
}
