// What `@haft/tensor` does by itself, in Node or in a browser.

import {
  createContext,
  grad,
  jit,
  rawOp,
  scope,
  setDefaultContext,
  tensor,
  variable,
  variableGrads,
} from '@haft/tensor';

async function compute() {
  setDefaultContext(createContext({ device: 'reference' }));
  const x = tensor([1, 2, 3, 4], { shape: [2, 2] });
  const y = tensor([5, 11], { shape: [2, 1] });
  const w = variable([[0], [0]]);
  const step = jit(() => {
    const { grads } = variableGrads(() => x.matmul(w).sub(y).square().mean());
    w.assign(w.sub(grads.get(w).mul(0.06)));
  });
  for (let i = 0; i < 1000; i++) scope(() => step());

  const queued = x.to(createContext({ mode: 'async', device: 'reference' }));
  const [replaced] = rawOp('StaticRegexReplace', [tensor('haft')], { pattern: 'h(.)', rewrite: 'cr\\1' });
  return {
    device: x.device,
    product: await queued.matmul(queued).toArray(),
    gradient: await grad((v) => v.square().sum())(x).toArray(),
    learned: await w.round().toArray(),
    text: replaced.item(),
  };
}

const show = globalThis.document ? (text) => document.body.append(text) : console.log;
compute().then(
  (result) => show(JSON.stringify(result)),
  (error) => show(error.stack),
);
