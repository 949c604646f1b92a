import fc from 'fast-check';
import { StatusError } from 'haft';
import { expect } from 'vitest';

export const SETTINGS = {
  numRuns: Number(process.env.HAFT_FUZZ_RUNS ?? 150),
  seed: Number(process.env.HAFT_FUZZ_SEED ?? 1),
  endOnFailure: true,
};

const byte = fc.oneof(fc.constantFrom(0, 1, 0x7f, 0x80, 0xff, ...Buffer.from('9-{}"\\,')), fc.nat(255));
const edit = fc.record({
  place: fc.noBias(fc.nat()),
  kind: fc.constantFrom('overwrite', 'overwrite', 'overwrite', 'overwrite', 'insert', 'delete', 'cut'),
  bytes: fc.array(byte, { minLength: 1, maxLength: 5, size: 'xsmall' }),
});

export async function expectStatusAtWorst(source: string, action: () => unknown) {
  try {
    await action();
  } catch (error) {
    if (!(error instanceof StatusError) || error.code === 'INTERNAL') throw error;
    expect(error.message).toContain(source);
  }
}

/** Gives `read` damaged copies of the samples. It may succeed, or throw a StatusError that names `source`. */
export async function fuzz(samples: Uint8Array[], source: string, read: (bytes: Buffer, sample: number) => unknown) {
  const edits = fc.array(edit, { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(fc.noBias(fc.nat(samples.length - 1)), edits, async (sample, chosen) => {
    const damaged = chosen.reduce((current, { place, kind, bytes }) => {
      const at = place % (current.length + 1);
      const resume = kind === 'cut' ? current.length : kind === 'insert' ? at : at + bytes.length;
      const added = kind === 'overwrite' || kind === 'insert' ? bytes : [];
      return Buffer.concat([current.subarray(0, at), Buffer.from(added), current.subarray(resume)]);
    }, Buffer.from(samples[sample]));
    await expectStatusAtWorst(source, () => read(damaged, sample));
  });
  await fc.assert(property, SETTINGS);
}
