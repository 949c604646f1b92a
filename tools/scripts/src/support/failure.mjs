/** A failure that the user can act on. Its message is all they need, so it is shown without a stack. */
export class Failure extends Error {}

/**
 * Runs a program's main function, and makes its result the exit status.
 * @param {() => Promise<number>} main
 * @returns {Promise<void>}
 */
export async function exitWith(main) {
  try {
    process.exitCode = await main();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}
