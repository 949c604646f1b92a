import { cast, grad, jit, linalg, matmul, memory, ones, rawOp, scope, tensor, zeros } from 'haft';
import { describe, expect, test } from 'vitest';
import { contextsUnderTest } from './support/contexts.js';
import { blend, expectGradient, expectNear, inner, seededTensors } from './support/numeric.js';

const { adjoint } = linalg;
const TOLERANCES = { float32: 1e-4, float64: 1e-11, complex64: 1e-4, complex128: 1e-11 };

function recompose(left, values, right) {
  return matmul(left.mul(cast(values, left.dtype).expandDims(-2)), right, { transposeB: true });
}

function projector(basis) {
  return matmul(basis, basis, { transposeB: true });
}

describe.each(contextsUnderTest)('linalg on $name', ({ name, context }) => {
  const of = (values, dtype?) => tensor(values, { dtype, context });
  const large = name === 'cpu' ? 101 : 33;

  describe.each(Object.entries(TOLERANCES))('in %s', (dtype, tolerance) => {
    const draw = (shape) => seededTensors(7 + shape.length, context)(shape, dtype);
    const expectIdentity = (x) => expectNear(x.sub(linalg.eye(x.shape.at(-1), { dtype, context })), 0, tolerance);
    const expectOrthonormal = (basis) => expectIdentity(matmul(basis, basis, { transposeA: true }));
    const shapes = [[[1, 1]], [[2, 5, 3]], [[2, 3, 5]], [[large, large]], [[large + 20, large - 9]]];

    test.each(shapes)('qr and svd rebuild %j from orthonormal bases', (shape) => {
      const a = draw(shape);
      for (const fullMatrices of [false, true]) {
        const { q, r } = linalg.qr(a, { fullMatrices });
        expectNear(q.matmul(r), a, tolerance);
        expectNear(linalg.triu(r), r, 0);
        const { u, s, v } = linalg.svd(a, { fullMatrices });
        const thin = (basis) => basis.slice('...', [0, s.shape.at(-1)]);
        expectNear(recompose(thin(u), s, thin(v)), a, tolerance);
        expectNear(linalg.svdvals(a), s, tolerance);
        for (const basis of [q, u, v]) expectOrthonormal(basis);
      }
    });

    test('svd completes the bases of a matrix of low rank', () => {
      for (const a of [
        draw([20, 2]).matmul(draw([2, 20])),
        ones([40, 40], { dtype, context }),
        zeros([3, 3], { dtype, context }),
      ]) {
        const { u, s, v } = linalg.svd(a);
        expectNear(recompose(u, s, v), a, tolerance);
        for (const basis of [u, v]) expectOrthonormal(basis);
      }
    });

    test.each([1, 4, large])('eigh, cholesky and the solvers hold at size %i', (n) => {
      const [a, b] = [draw([2, n, n]), draw([2, n, 3])];
      const hermitian = a.add(adjoint(a));
      const { values, vectors } = linalg.eigh(linalg.tril(hermitian));
      expectNear(recompose(vectors, values, vectors), hermitian, tolerance);
      expectOrthonormal(vectors);
      expectNear(linalg.eigvalsh(hermitian), values, tolerance);
      expect(values.slice(1).dataSync()).toEqual(values.slice(1).dataSync().sort());

      const definite = projector(a).div(n).add(linalg.eye(n, { dtype, context }));
      const factor = linalg.cholesky(definite);
      expectNear(projector(factor), definite, tolerance);
      expectNear(factor.matmul(linalg.triangularSolve(factor, b)), b, tolerance);
      expectNear(a.matmul(linalg.solve(a, b)), b, tolerance);
      expectIdentity(a.matmul(linalg.inv(a)));
      expectNear(linalg.slogdet(a).logAbsDet, linalg.svdvals(a).log().sum(-1), tolerance);
    });
  });

  describe.each(['float64', 'complex128'])('gradients in %s', (dtype) => {
    const shifted = (a) => projector(a).add(linalg.eye(3, { dtype, context }));
    const ofSquares = {
      cholesky: (a) => [linalg.cholesky(shifted(a))],
      det: (a) => [linalg.det(a)],
      slogdet: (a) => Object.values(linalg.slogdet(a)),
      inv: (a) => [linalg.inv(shifted(a).add(a)), rawOp('MatrixInverse', [shifted(a).add(a)], { adjoint: true })[0]],
      solve: (a) => [false, true].map((adjoint) => linalg.solve(shifted(a).add(a), a.sin(), { adjoint })),
      triangularSolve: (a) => [linalg.triangularSolve(shifted(a), a, { lower: false, adjoint: true })],
      eigh(a) {
        const { values, vectors } = linalg.eigh(a);
        return [values, linalg.eigvalsh(a), projector(vectors.slice('...', [0, 1]))];
      },
    };
    // Each output is one that no choice of phases or of a completed basis changes.
    const ofRectangles = {
      qr: (a) => Object.values(linalg.qr(a)),
      'full qr'(a) {
        const { q, r } = linalg.qr(a, { fullMatrices: true });
        return [r, q.slice('...', [0, 2]), projector(q.slice('...', [2, null]))];
      },
      svd(a) {
        const { u, s, v } = linalg.svd(a);
        return [linalg.svdvals(a), recompose(u, s.sin(), v)];
      },
      'full svd'(a) {
        const { u, v } = linalg.svd(a, { fullMatrices: true });
        return [u, v].map((basis) => projector(basis.slice('...', [1, null])));
      },
      pinv: (a) => [linalg.pinv(a)],
      lstsq: (a) => [0, 0.3].map((l2) => linalg.lstsq(a, a.cos(), { l2 })),
    };
    const cases = [
      ...Object.entries(ofSquares).map((entry) => [...entry, [2, 3, 3]]),
      ...[
        [3, 3],
        [2, 4, 2],
        [2, 4],
      ].flatMap((shape) => Object.entries(ofRectangles).map((entry) => [...entry, shape])),
    ].map(([label, outputs, shape]) => ({ label, outputs, shape }));

    test.each(cases)('$label of $shape matches differences, twice and with free sizes', ({ outputs, shape }) => {
      const draw = seededTensors(11, context);
      const [a, direction] = [draw(shape, dtype), draw(shape, dtype)];
      const loss = (x) => blend(outputs(x));
      expectGradient(loss, a, draw);
      expectGradient((x) => inner(grad(loss)(x), direction), a, draw);
      using traced = jit(grad(loss), { signature: [{ dtype, shape: shape.map(() => null) }] });
      expectGradient(loss, a, draw, traced);
    });
  });

  test('takes and makes diagonals and triangles', async () => {
    const a = of([
      [1, 2, 3],
      [4, 5, 6],
    ]);
    expect(await linalg.eye(2, { columns: 3, dtype: 'int32', context }).toArray()).toEqual([
      [1, 0, 0],
      [0, 1, 0],
    ]);
    expect(await linalg.diag(of([7]), { offset: -1 }).toArray()).toEqual([
      [0, 0],
      [7, 0],
    ]);
    expect(await linalg.diagPart(a, { offset: 1 }).toArray()).toEqual([2, 6]);
    expect(linalg.trace(a).item()).toBe(6);
    expect([...linalg.bandPart(a, 0, 1).dataSync()]).toEqual([1, 2, 0, 0, 5, 6]);
    expect([...linalg.tril(a, { offset: -1 }).dataSync()]).toEqual([0, 0, 0, 4, 0, 0]);
    using upper = jit((x) => linalg.triu(x, { offset: 1 }), { signature: [{ dtype: 'float32', shape: [null, null] }] });
    expect([...upper(a).dataSync()]).toEqual([0, 2, 3, 0, 0, 6]);
    expect(await linalg.cross(of([1, 0, 0]), [0, 1, 0]).toArray()).toEqual([0, 0, 1]);
  });

  test('measures norms', async () => {
    const orders = [0, 1, 2, Infinity, -Infinity];
    expect(orders.map((order) => linalg.norm(of([3, -4, 0]), { order }).item())).toEqual([2, 7, 5, 4, 0]);
    expect(linalg.norm(of([3, -4, 5]), { order: 3 }).item()).toBeCloseTo(6, 5);
    expect(await linalg.norm(of([[{ re: 3, im: 4 }]]), { axes: 1, keepDims: true }).toArray()).toEqual([[5]]);
  });

  test('solves for a vector, and fits the shortest solution', () => {
    expectNear(
      linalg.solve(
        of([
          [2, 1],
          [1, 3],
        ]),
        [4, 7],
      ),
      of([1, 2]),
      1e-6,
    );
    const deficient = of([
      [1, 1],
      [1, 1],
    ]);
    expectNear(linalg.lstsq(deficient, of([1, 3])), of([1, 1]), 1e-6);
    expectNear(linalg.pinv(deficient), 0.25, 1e-6);
    expect(() => linalg.inv(deficient)).toThrow('MatrixInverse: the matrix is not invertible');
  });

  test.each([1e-250, 1e250])('finds singular values that span ten decades at a scale of %d', (scale) => {
    const draw = seededTensors(5, context);
    const values = of(Float64Array.from({ length: 21 }, (_, i) => 10 ** (-i / 2)));
    const a = recompose(linalg.qr(draw([21, 21])).q, values, linalg.qr(draw([21, 21])).q);
    expectNear(linalg.svdvals(a.mul(scale)).div(scale), values, 1e-14);
  });

  test('keeps a determinant whose partial products overflow', () => {
    expect(linalg.det(linalg.diag(of([1e200, 1e200, -1e-200, 1e-200], 'float64'))).item()).toBeCloseTo(-1, 10);
  });

  test.each([NaN, Infinity])('ends on a matrix that holds %d', async (bad) => {
    const a = seededTensors(3, context)([20, 20]).add(linalg.diag(of([bad, ...new Array(19).fill(0)], 'float64')));
    expect(await linalg.svdvals(a).toArray()).toEqual(new Array(20).fill(NaN));
    expect(linalg.qr(a).r.sum().item()).toBeNaN();
    expect(() => linalg.eigh(a)).toThrow('Is every element finite?');
  });

  test('gives NaN for only that matrix of a batch which is not positive definite', () => {
    const batch = of([1, 2, 2, 1, 4, 0, 0, 9]).reshape([2, 2, 2]);
    expect([...linalg.cholesky(batch).dataSync()]).toEqual([NaN, 0, NaN, NaN, 2, 0, 0, 3]);
  });

  test('takes matrices with no elements', async () => {
    const [empty, thin] = [
      [0, 0],
      [2, 0],
    ].map((shape) => zeros(shape, { context }));
    for (const f of [linalg.inv, linalg.cholesky, (x) => linalg.eigh(x).vectors])
      expect(f(empty).shape).toEqual([0, 0]);
    expect([...linalg.svd(thin, { fullMatrices: true }).u.dataSync()]).toEqual([1, 0, 0, 1]);
    expect(await linalg.lstsq(adjoint(thin), zeros([0], { context })).toArray()).toEqual([0, 0]);
  });

  test('leaves only its results behind', () => {
    scope(() => {
      const a = of([
        [2, 1],
        [1, 3],
      ]);
      const before = memory().tensors;
      const results = [linalg.pinv(a), linalg.norm(a), linalg.tril(a, { offset: 1 }), linalg.eigvalsh(a)];
      expect(memory().tensors).toBeLessThanOrEqual(before + results.length);
    });
  });
});
