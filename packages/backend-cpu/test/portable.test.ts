// The tests of products again, on the portable code. Its tiles are four vectors wide, like those of AVX-512 and NEON.

import { cpuInfo } from '@haft/backend-cpu/internal';
import { expect, test, vi } from 'vitest';

// Each test file has a process of its own, and the addon reads this when it loads.
vi.stubEnv('HAFT_MAX_ISA', 'portable');

test('the vector instructions are off', () => {
  expect(cpuInfo().instructionSet).toMatch(/^(scalar|emu128)$/i);
});

await import('./epilogues.test.js');
await import('./weights.test.js');
