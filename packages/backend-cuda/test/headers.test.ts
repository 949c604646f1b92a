import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CXX, PACKAGE, useLibraries } from './support/test-driver.js';
import { headerSets } from './support/toolkits.js';

const scratch = useLibraries();
const sets = await headerSets();

function check(folders: string[], native = join(PACKAGE, 'native')) {
  const includes = [native, ...folders].map((folder) => `-I${folder}`);
  const args = ['-std=c++17', '-fsyntax-only', '-Wno-deprecated-declarations', ...includes, 'test/abi/check.cc'];
  const { status, stderr } = spawnSync(CXX, args, { cwd: PACKAGE, encoding: 'utf8' });
  const checked = [...new Set(stderr.match(/(?<=checked: )\w+/g))];
  return { status, checked, errors: stderr.match(/error: .*/g) ?? [] };
}

describe.runIf(sets.length > 0)('where NVIDIA’s headers are present', () => {
  test.each(sets)('every symbol, signature, constant and struct agrees with $name', ({ folders, isComplete }) => {
    const checked = isComplete ? ['driver', 'nvrtc', 'cublas', 'cudnn'] : expect.arrayContaining(['driver']);
    expect(check(folders)).toEqual({ status: 0, checked, errors: [] });
  });

  test('the check notices an old symbol, a wrong parameter and a wrong constant', () => {
    const native = join(scratch, 'native');
    cpSync(join(PACKAGE, 'native', 'api'), join(native, 'api'), { recursive: true });
    const header = join(native, 'api', 'driver.h');
    const damaged = readFileSync(header, 'utf8')
      .replace('cuMemFree_v2', 'cuMemFree')
      .replace('cuMemAlloc_v2, Address*, size_t', 'cuMemAlloc_v2, Address*, unsigned')
      .replace('CUDA_ERROR_NOT_READY, 600', 'CUDA_ERROR_NOT_READY, 34');
    writeFileSync(header, damaged);
    expect(check(sets.at(-1).folders, native).errors).toHaveLength(3);
  });
});
