import { decode, mismatch } from '../../../fixtures/conformance/compare.mjs';

/** What is wrong with a runtime's reply, `{ outputs }` or `{ error }`. Expected tensors are by name or by position. */
export function problemsWith(subject: string, reply, expected, { rtol = 1e-4, atol = 1e-4 } = {}): string[] {
  if (reply.error !== undefined) return [`${subject}: ${reply.error}`];
  return Object.entries(expected).flatMap(([name, wanted]) => {
    const problem = mismatch(decode(reply.outputs[name] ?? null), wanted, rtol, atol);
    return problem === undefined ? [] : [`${subject}: ${name}: ${problem}`];
  });
}
