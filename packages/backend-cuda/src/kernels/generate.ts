// Primitives that make values out of a position.

import type { Emitter } from './emitter.js';

export const iota: Emitter<'iota'> = (plan, { shape: [count] }, _, y) => {
  plan.launch({
    family: 'iota',
    writes: { y },
    sizes: { count },
    threads: count,
    body: 'if (thread < count) y[thread] = thread;',
  });
};

/** Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). */
export const philox: Emitter<'philox'> = (plan, { shape: [count] }, [key, counter], y) => {
  plan.launch({
    family: 'philox',
    types: { Wide: 'uint64' },
    reads: { key, counter },
    writes: { y },
    sizes: { count },
    threads: count,
    body: `
      if (thread >= count) return;
      const Wide low = counter[0] + (Wide)thread;
      const Wide high = counter[1] + (low < counter[0]);
      Pack<unsigned, 4> block = {{(unsigned)low, (unsigned)(low >> 32), (unsigned)high, (unsigned)(high >> 32)}};
      unsigned key0 = (unsigned)key[0];
      unsigned key1 = (unsigned)(key[0] >> 32);
      #pragma unroll
      for (int round = 0; round < 10; round++) {
        const Wide first = (Wide)0xd2511f53u * block.at[0];
        const Wide third = (Wide)0xcd9e8d57u * block.at[2];
        block.at[0] = (unsigned)(third >> 32) ^ block.at[1] ^ key0;
        block.at[1] = (unsigned)third;
        block.at[2] = (unsigned)(first >> 32) ^ block.at[3] ^ key1;
        block.at[3] = (unsigned)first;
        key0 += 0x9e3779b9u;
        key1 += 0xbb67ae85u;
      }
      ((Pack<unsigned, 4>*)y)[thread] = block;`,
  });
};
