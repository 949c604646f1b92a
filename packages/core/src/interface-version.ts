import { failedPrecondition } from './status.js';

/** Throws unless two parts that are released on their own agree. `part` starts the message. */
export function checkInterfaceVersion(part: string, found: unknown, expected: number): void {
  if (found === expected) return;
  const version = typeof found === 'number' ? found : JSON.stringify(String(found));
  const advice = typeof found === 'number' && found > expected ? 'Update Haft.' : 'Update or rebuild it.';
  throw failedPrecondition(
    `${part} has interface version ${version}, but this Haft has version ${expected}. ${advice}`,
  );
}

/** What `require` gave for an addon, if it was built for the version of the code that loads it. */
export function checkedAddon<Addon>(addon: unknown, expected: number): Addon {
  checkInterfaceVersion('the addon', (addon as { interfaceVersion?: unknown }).interfaceVersion ?? 0, expected);
  return addon as Addon;
}
