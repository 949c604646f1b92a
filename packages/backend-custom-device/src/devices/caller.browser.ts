/** In a bundle, the stack does not tell Haft's lines from the user's. */
export function callerLine(): string | undefined {
  return undefined;
}
