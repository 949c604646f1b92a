/** The value of a flag that counts something. */
export function wholeNumber(flag: string, text: string, least = 1): number {
  if (/^\d{1,15}$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`--${flag} takes a whole number of at least ${least}, not '${text}'.`);
}

/** Runs a program. A failure is its message on stderr, with no stack, and the exit status 1. */
export async function runProgram(main: () => Promise<void>): Promise<void> {
  try {
    await main();
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
