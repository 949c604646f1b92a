import type { DType, HostTensor, Shape, TensorType } from '@haft/core';
import {
  allocateHost,
  failedPrecondition,
  formatShape,
  invalidArgument,
  RefCounted,
  sameShape,
  unimplemented,
} from '@haft/core/internal';
import { fromBinary, quote, toBinary } from './bytes.js';
import { fromStored, type Stored, storedCount, storedIn } from './elements.js';

/** A string key is a binary string. */
type Key = string | number | bigint;

function toKey(stored: Stored): Key {
  return typeof stored === 'object' ? toBinary(stored) : stored;
}

function show(stored: Stored): string {
  return typeof stored === 'object' ? quote(stored) : String(stored);
}

function areEqual(a: Stored, b: Stored): boolean {
  return Object.is(toKey(a), toKey(b));
}

/** What a lookup table's `resource` handle stands for. Each method checks its tensors against the table's types. */
export class TableResource extends RefCounted {
  /** Where each key's value starts in `#values`. */
  #starts = new Map<Key, number>();
  #values: Stored[] = [];
  /** The starts that removed keys have left. */
  #vacant: number[] = [];
  #isInitialized: boolean;
  readonly #width: number;

  /** A table that is not mutable is filled once, and cannot be read until then. */
  constructor(
    readonly keyDType: DType,
    readonly value: TensorType,
    readonly isMutable: boolean,
  ) {
    super();
    this.#isInitialized = isMutable;
    this.#width = storedCount(value.dtype, value.shape);
  }

  get isInitialized(): boolean {
    return this.#isInitialized;
  }

  get size(): number {
    return this.#starts.size;
  }

  /** Replaces the contents. An immutable table takes this once; a repeat, as when an initializer runs again, is ignored. */
  fill(keys: HostTensor, values: HostTensor): void {
    this.#checkEntries(keys, values);
    if (this.isMutable) {
      this.#isInitialized = true;
      this.#clear();
      this.#put(keys, values);
      return;
    }
    const filled = new TableResource(this.keyDType, this.value, false);
    filled.#put(keys, values);
    if (!this.#isInitialized) {
      [this.#starts, this.#values, this.#isInitialized] = [filled.#starts, filled.#values, true];
    } else if (filled.size !== this.size) {
      throw failedPrecondition(
        `the table was already filled with ${this.size} entries, and cannot take ${filled.size}.`,
      );
    }
  }

  insert(keys: HostTensor, values: HostTensor): void {
    this.#checkMutable();
    this.#checkEntries(keys, values);
    this.#put(keys, values);
  }

  remove(keys: HostTensor): void {
    this.#checkMutable();
    this.#checkDTypes(keys.dtype);
    for (const stored of keys.data) {
      const key = toKey(stored);
      const start = this.#starts.get(key);
      if (start !== undefined) this.#vacant.push(start);
      this.#starts.delete(key);
    }
  }

  /** `fallback` is one value, or one for each key. */
  find(keys: HostTensor, fallback: HostTensor): HostTensor {
    this.#checkDTypes(keys.dtype, fallback.dtype);
    this.#checkInitialized();
    const shape = [...keys.shape, ...this.value.shape];
    if (!sameShape(fallback.shape, this.value.shape)) this.#checkShape('default_value', fallback.shape, shape);
    const result = allocateHost({ dtype: this.value.dtype, shape });
    const [target, width] = [storedIn(result), this.#width];
    for (let row = 0; row < keys.data.length; row++) {
      const start = this.#starts.get(toKey(keys.data[row]));
      for (let i = 0; i < width; i++) {
        const index = row * width + i;
        target[index] = start === undefined ? fallback.data[index % fallback.data.length] : this.#values[start + i];
      }
    }
    return result;
  }

  /** The keys and their values, in the order in which the keys were added. */
  entries(keyDType: DType, valueDType: DType): [HostTensor, HostTensor] {
    this.#checkDTypes(keyDType, valueDType);
    this.#checkInitialized();
    const keys = Array.from(this.#starts.keys(), (key) => (typeof key === 'string' ? fromBinary(key) : key));
    const values = [...this.#starts.values()].flatMap((start) => this.#values.slice(start, start + this.#width));
    return [fromStored(keys, keyDType), fromStored(values, valueDType, [keys.length, ...this.value.shape])];
  }

  /** Frees the entries, even though functions that captured the table still refer to it. */
  discard(): void {
    this.#clear();
    this.#isInitialized = false;
  }

  #clear(): void {
    [this.#starts, this.#values, this.#vacant] = [new Map(), [], []];
  }

  #put(keys: HostTensor, values: HostTensor): void {
    const width = this.#width;
    for (let row = 0; row < keys.data.length; row++) {
      const key = toKey(keys.data[row]);
      const known = this.#starts.get(key);
      if (known !== undefined && !this.isMutable && !areEqual(this.#values[known], values.data[row])) {
        const both = `${show(this.#values[known])} and ${show(values.data[row])}`;
        throw failedPrecondition(`the key ${show(keys.data[row])} is given two values: ${both}.`);
      }
      const start = known ?? this.#vacant.pop() ?? this.#values.length;
      this.#starts.set(key, start);
      for (let i = 0; i < width; i++) this.#values[start + i] = values.data[row * width + i];
    }
  }

  #checkEntries(keys: HostTensor, values: HostTensor): void {
    this.#checkDTypes(keys.dtype, values.dtype);
    this.#checkShape('values', values.shape, [...keys.shape, ...this.value.shape]);
  }

  #checkShape(name: string, shape: Shape, expected: Shape): void {
    if (sameShape(shape, expected)) return;
    throw invalidArgument(
      `for these keys, ${name} must have shape ${formatShape(expected)}, not ${formatShape(shape)}.`,
    );
  }

  #checkDTypes(key: DType, value: DType = this.value.dtype): void {
    if (key === this.keyDType && value === this.value.dtype) return;
    throw invalidArgument(`the table maps ${this.keyDType} to ${this.value.dtype}, not ${key} to ${value}.`);
  }

  #checkInitialized(): void {
    if (!this.#isInitialized) throw failedPrecondition('the table has not been initialized, or has been disposed.');
  }

  #checkMutable(): void {
    if (!this.isMutable) throw unimplemented('this kind of table cannot change once it is filled.');
    this.#checkInitialized();
  }
}
