import { state } from './state.js';

/**
 * A JavaScript value that decides which ops a function issues, such as a module's mode. A jitted function that read one
 * keeps a trace for each of its values, instead of freezing the first.
 */
export class Setting<T> {
  #value: T;

  constructor(value: T) {
    this.#value = value;
  }

  get(): T {
    state.trace?.noteSetting(this, { value: this.#value });
    return this.#value;
  }

  set(value: T): void {
    state.trace?.noteSetting(this, undefined);
    this.#value = value;
  }
}

/** The value that a trace found in each setting, or undefined where it assigned one before it looked. */
export type SettingsSeen = ReadonlyMap<Setting<unknown>, { readonly value: unknown } | undefined>;

export function stillHold(seen: SettingsSeen): boolean {
  for (const [setting, found] of seen) {
    if (found !== undefined && setting.get() !== found.value) return false;
  }
  return true;
}
