import type { Dims, DType, ImmediateExecutionTensorHandle as Handle } from '@haft/core';
import { coveringShape, formatShape, unimplemented, unrefAll } from '@haft/core/internal';
import type { CustomTensor } from '../protocol.js';

/** A value with a component on each device. */
export class ParallelTensor implements CustomTensor {
  readonly dtype: DType;

  /** Takes over `components`, which are of one dtype. `labels` name their devices. */
  constructor(
    readonly components: readonly Handle[],
    private readonly labels: readonly string[],
  ) {
    this.dtype = components[0].dtype;
  }

  /** Sizes in which the components differ are unknown. */
  get shape(): Dims {
    const shapes = this.components.map((component) => component.shape);
    const common = shapes.reduce(coveringShape, shapes[0] as Dims | null);
    if (common !== null) return common;
    throw unimplemented(`shape: the components differ in rank: ${shapes.map(formatShape).join(', ')}. Unpack them.`);
  }

  /** A list's components agree on what they hold. A variable is more than any one of its components. */
  get underlying(): Handle | undefined {
    const isOneValue = this.components.length === 1 && this.dtype !== 'resource';
    return isOneValue || this.dtype === 'variant' ? this.components[0] : undefined;
  }

  summarize(): string {
    const parts = this.components.map((component, index) => `"${this.labels[index]}": ${component.summarizeValue()}`);
    return `{${parts.join(', ')}}`;
  }

  release(): void {
    unrefAll(this.components);
  }
}
