import type { Node, Program } from '@haft/compiler';
import { ProgramBuilder, recomputeCheapValues, schedule } from '@haft/compiler/internal';
import { expect, test } from 'vitest';
import { execute } from './support/run.js';

const TYPE = { dtype: 'float32', shape: [256, 256] } as const;

/** Uses two values that are a step apart, then does something else for long, and then uses them again. */
function distantUses(alsoStored = false): Program {
  const p = new ProgramBuilder();
  const x = p.input(TYPE);
  const centred = p.sub(x, p.sum(x, [1], true));
  const scaled = p.reshape(p.mul(centred, 0.5), [256 * 256]);
  let small: Node = p.sum(scaled, [0]);
  for (let i = 0; i < 150; i++) small = p.neg(small);
  const late = p.add(p.mul(centred, small), p.reshape(p.mul(scaled, scaled), TYPE.shape));
  return p.finish(alsoStored ? [late, scaled, centred] : [late, p.mul(scaled, small)]);
}

test('values that are a step from an input are computed again instead of being kept', () => {
  const program = distantUses();
  const recomputed = recomputeCheapValues(program);
  const count = (of: Program): number => of.nodes.filter(({ primitive }) => primitive === 'sub').length;
  expect([count(program), count(recomputed)]).toEqual([1, 2]);
  expect(schedule(recomputed).arenaByteLength).toBeLessThan(schedule(program).arenaByteLength);
  const x = { ...TYPE, data: Float32Array.from({ length: 256 * 256 }, (_, i) => (i % 7) - 3) };
  expect(execute(recomputed, [x])).toEqual(execute(program, [x]));
});

test('a value that has to be in memory anyway is left alone', () => {
  const program = distantUses(true);
  expect(recomputeCheapValues(program).nodes).toEqual(program.nodes);
});
