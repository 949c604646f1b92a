import { jit, random, scope, type Tensor, tensor } from 'haft';
import type { CharGpt } from './model.js';
import { encode } from './text.js';

/** The characters that the model writes after `prompt`, without end. At a temperature of 0 each is the likeliest. */
export function* sample(model: CharGpt, prompt: string, temperature: number): Generator<string, never> {
  const { alphabet, context } = model.config;
  const caches = model.blocks.map((block) => block.attention.createCache({ capacity: context }));
  const next = jit((ids: Tensor) => {
    const logits = model.forward(ids.expandDims(), caches).slice(0, -1);
    return temperature === 0 ? logits.argMax() : random.categorical(logits.div(temperature));
  });

  let seen: number[] = [];
  let fresh = [...encode(prompt, alphabet)].slice(-context);
  for (;;) {
    if (seen.length + fresh.length > context) {
      // The caches are full, so they start again from the latest half.
      for (const cache of caches) cache.reset();
      fresh = [...seen, ...fresh].slice(-Math.ceil(context / 2));
      seen = [];
    }
    const id = scope(() => next(tensor(fresh, { dtype: 'int32' })).item());
    seen.push(...fresh);
    fresh = [id];
    yield alphabet[id];
  }
}
