// A loop as a kernel. Each thread takes one pack of neighbouring elements, and loads all before it stores any.

import { isDense } from '@haft/compiler/internal';
import type { Shape } from '@haft/core';
import { dtypeSize, elementCount } from '@haft/core/internal';
import type { PlanBuilder } from '../plan/builder.js';
import {
  type Access,
  coordinateLines,
  dense,
  type Loop,
  mergeAxes,
  registerLines,
  remap,
  sizeParameters,
  stridedPosition,
} from './loop.js';
import { cType } from './scalar.js';
import { type Lines, numbered, unrolled } from './text.js';
import { transposedAxis, transposeInTiles } from './transpose.js';

/** Below this, the launch takes longer than the work. So one kernel serves all layouts, which saves compiling. */
const SMALL_COUNT = 2048;
const SMALL_RANK = 4;

/** How a thread reaches its elements of one access. */
interface Route {
  readonly name: string;
  readonly pack: string;
  /** Of the thread's first element. */
  readonly position: string;
  /** `packed` elements move together, a `repeated` one is read once, and `apart` ones move singly. */
  readonly form: 'packed' | 'repeated' | 'apart';
  /** Empty unless the position needs them. */
  readonly strides: readonly number[];
}

function stridedRoute(name: string, { dtype, offset, strides }: Access, width: number): Route {
  const inner = strides[strides.length - 1];
  const isAligned = [offset, ...strides.slice(0, -1)].every((distance) => distance % width === 0);
  let form: Route['form'] = 'apart';
  if (width > 1 && inner === 0) form = 'repeated';
  else if (width > 1 && inner === 1 && isAligned) form = 'packed';
  return {
    name,
    pack: `Pack<${cType(dtype)}, ${width}>`,
    position: stridedPosition(name, strides.length),
    form,
    strides,
  };
}

function bestRoute(name: string, access: Access, shape: Shape, width: number): Route {
  const route = stridedRoute(name, access, width);
  if (access.strides.every((stride) => stride === 0)) return { ...route, position: '0', strides: [] };
  const isInOrder = isDense(shape, { offset: 0, strides: access.strides });
  return isInOrder ? { ...route, position: 'first', strides: [] } : route;
}

/** The thread's element `k`, in memory or in the pack that stands for it. */
function element({ name, position, form, strides }: Route, width: number): string {
  if (form === 'packed') return `${name}_pack.at[k]`;
  if (width === 1 || form === 'repeated') return `${name}[${position}]`;
  return `${name}[${position} + k${strides.length > 0 ? ` * ${name}_${strides.length - 1}` : ''}]`;
}

function bodyOf(loop: Loop, loads: readonly Route[], stores: readonly Route[], width: number): Lines {
  const loaded = loads.map((route) => (route.form === 'repeated' ? `${route.name}_once` : element(route, width)));
  const work = [
    registerLines(loop, loaded),
    stores.map((route, index) => `${element(route, width)} = r${loop.stores[index].register};`),
  ];
  const packedStores = stores.filter(({ form }) => form === 'packed');
  return [
    `const Index first = thread * ${width};`,
    'if (first >= count) return;',
    [...loads, ...stores].some(({ strides }) => strides.length > 0) && coordinateLines('first', loop.shape.length),
    loads.map(({ name, pack, position, form }) => [
      form === 'packed' && `const ${pack} ${name}_pack = *(const ${pack}*)(${name} + (${position}));`,
      form === 'repeated' && `const auto ${name}_once = ${name}[${position}];`,
    ]),
    packedStores.map(({ name, pack }) => `${pack} ${name}_pack;`),
    width === 1 ? work : unrolled(width, work),
    packedStores.map(({ name, pack, position }) => `*(${pack}*)(${name} + (${position})) = ${name}_pack;`),
  ];
}

function launchLoop(plan: PlanBuilder, loop: Loop, width: number, isGeneric = false): void {
  const { shape } = loop;
  const count = elementCount(shape);
  const loads = loop.loads.map((load, index) =>
    isGeneric ? stridedRoute(`in${index}`, load, width) : bestRoute(`in${index}`, load, shape, width),
  );
  const stores = loop.stores.map((store, index) => bestRoute(`out${index}`, store, shape, width));
  const strided = [...loads, ...stores].filter(({ strides }) => strides.length > 0);
  const strides = strided.map((route) => numbered(`${route.name}_`, route.strides));
  plan.launch({
    family: loop.steps.length > 0 ? 'elementwise' : 'copy',
    reads: numbered('in', loop.loads),
    writes: numbered('out', loop.stores),
    sizes: Object.assign({ count }, strided.length > 0 && sizeParameters(shape), ...strides),
    threads: count / width,
    mayAlias: true,
    body: bodyOf(loop, loads, stores, width),
  });
}

function launchSmall(plan: PlanBuilder, loop: Loop): void {
  const added = new Array<number>(Math.max(0, SMALL_RANK - loop.shape.length)).fill(1);
  const padded = remap(loop, [...added, ...loop.shape], ({ strides }) => ({ strides: [...added, ...strides] }));
  launchLoop(plan, padded, 1, true);
}

/** A load that would go against the grain of memory is first transposed, through shared memory. */
function withTransposesDone(plan: PlanBuilder, loop: Loop): Loop {
  const loads = loop.loads.map((load) => {
    if (transposedAxis(loop.shape, load) === undefined) return load;
    const copy = plan.scratch(load.dtype, elementCount(loop.shape));
    transposeInTiles(plan, loop.shape, load, copy);
    return dense(copy, loop.shape);
  });
  return mergeAxes({ ...loop, loads });
}

export function elementwise(plan: PlanBuilder, given: Loop): void {
  const count = elementCount(given.shape);
  if (count === 0) return;
  if (count < SMALL_COUNT) {
    launchSmall(plan, mergeAxes(given));
    return;
  }
  const loop = withTransposesDone(plan, mergeAxes(given));
  const widest = Math.max(...[...loop.loads, ...loop.stores].map(({ dtype }) => dtypeSize(dtype)));
  const width = widest > 2 ? 4 : 8;
  const left = loop.shape[loop.shape.length - 1] % width;
  if (left === 0 || loop.shape.length > 1) {
    launchLoop(plan, loop, left === 0 ? width : 1);
    return;
  }
  const whole = count - left;
  const tail = remap(loop, [left], ({ offset, strides }) => ({ offset: offset + whole * strides[0] }));
  launchLoop(plan, { ...loop, shape: [whole] }, width);
  launchSmall(plan, tail);
}
