import { beforeAll, expect, test } from 'vitest';
import { namespacedMpirun } from '../../../tools/scripts/src/support/open-mpi.mjs';
import { ALONE, ranks, runRanks, scratch } from './launch.js';

async function train(launcher, folder = scratch()) {
  const job = await runRanks(launcher, 'training', { args: [folder] });
  expect(job.status, job.stderr).toBe(0);
  return job;
}

const distance = (a, b) => Math.hypot(...a.map((value, index) => value - b[index]));

let alone: Awaited<ReturnType<typeof train>>;
let together: typeof alone;
beforeAll(async () => {
  alone = await train(ALONE);
  together = await train(await ranks(2));
}, 600_000);

test.each(['fit', 'minimize', 'apply'])('by %s, two ranks reach the weights of one on the doubled batch', (way) => {
  const [expected, first, second] = [alone.report(0), together.report(0), together.report(1)];
  expect(second.initial).not.toEqual(first.initial);
  expect(second[way]).toEqual(first[way]);
  expect(distance(expected[way], expected.initial)).toBeGreaterThan(0.1);
  expect(distance(first[way], expected[way])).toBeLessThan(1e-5);
});

test('only rank 0 prints, and its losses are over all ranks', () => {
  const losses = ({ stdout }) => stdout.match(/loss [\d.]+/g);
  expect(losses(together)).toHaveLength(3);
  expect(losses(together)).toEqual(losses(alone));
});

test.each([0, 1])('rank %i is told of unequal data, and of a checkpoint that not all can read', (rank) => {
  expect(together.report(rank).unevenData).toMatch(/^INVALID_ARGUMENT .*number of batches/);
  expect(together.report(rank).unsharedFolder).toMatch(/^FAILED_PRECONDITION fit: the ranks see different checkpoints/);
});

test('a killed rank ends the job, and a restart goes on from the last checkpoint to the same weights', async () => {
  const folder = scratch();
  const killed = await runRanks(await ranks(2), 'training', { args: [folder, '7'] });
  expect(killed.status).not.toBe(0);
  const resumed = await train(await ranks(2), folder);
  expect(resumed.stdout).toMatch(/^resuming from .* after 6 steps/);
  for (const rank of [0, 1]) expect(resumed.report(rank).fit).toEqual(together.report(0).fit);
});

test('ranks reach the same weights over TCP: between two namespaces, or on loopback where none may be made', async () => {
  const [namespaced, local] = [await namespacedMpirun().catch(() => undefined), await ranks(2)];
  const job = await train(namespaced ?? { ...local, env: { ...local.env, OMPI_MCA_btl: 'self,tcp' } });
  for (const rank of [0, 1]) expect(job.report(rank).fit).toEqual(together.report(0).fit);
  expect(job.stderr.includes('crossed the link between the namespaces')).toBe(namespaced !== undefined);
});
