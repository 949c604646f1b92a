// A tensor's value as text, in TensorFlow's spelling.

import { isBigInteger, isComplex, isFloat, realDType } from './dtype.js';
import { decodeNumbers, type HostTensor } from './host-tensor.js';
import { denseStrides, elementCount, type Shape } from './shape.js';

const EDGE_ITEMS = 3;
const ESCAPES: Readonly<Record<number, string>> = { 9: '\\t', 10: '\\n', 13: '\\r', 34: '\\"', 39: "\\'", 92: '\\\\' };

/** C's `%g`. */
function formatGeneral(value: number, digits: number): string {
  if (Number.isNaN(value)) return 'nan';
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
  if (Object.is(value, -0)) return '-0';
  const [mantissa, exponentText] = value.toExponential(digits - 1).split('e');
  const exponent = Number(exponentText);
  const trimmed = (text: string): string => (text.includes('.') ? text.replace(/\.?0*$/, '') : text);
  if (exponent >= -4 && exponent < digits) return trimmed(value.toFixed(digits - 1 - exponent));
  return `${trimmed(mantissa)}e${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}

/** The short form if it reads back as the same number, else the long one. */
function formatFloat(value: number, isDouble: boolean): string {
  const short = formatGeneral(value, isDouble ? 15 : 6);
  const readBack = isDouble ? Number(short) : Math.fround(Number(short));
  return readBack === value ? short : formatGeneral(value, isDouble ? 17 : 9);
}

function formatString(bytes: Uint8Array): string {
  const encoder = new TextEncoder();
  const escaped = [...bytes].flatMap((byte) => {
    const isControl = byte < 32 || byte === 127;
    const spelling = ESCAPES[byte] ?? (isControl ? `\\${byte.toString(8).padStart(3, '0')}` : undefined);
    return spelling === undefined ? [byte] : [...encoder.encode(spelling)];
  });
  return `"${new TextDecoder().decode(Uint8Array.from(escaped))}"`;
}

function elementFormatter(tensor: HostTensor): (index: number) => string {
  const { dtype, data } = tensor;
  if (Array.isArray(data)) return (index) => formatString(data[index]);
  const numbers = decodeNumbers(tensor);
  if (isBigInteger(dtype) || !(isFloat(dtype) || isComplex(dtype))) return (index) => String(numbers[index]);
  const float = (index: number): string => formatFloat(Number(numbers[index]), realDType(dtype) === 'float64');
  return isComplex(dtype) ? (index) => `(${float(2 * index)},${float(2 * index + 1)})` : float;
}

/** How `formatNested` punctuates and abbreviates. */
export interface NestedStyle {
  /** Written between neighbours, before any space or line break. */
  readonly separator: string;
  /** An axis longer than this shows only its ends. */
  readonly longestAxis: number;
  /** How many items each of those ends has. */
  readonly edgeItems?: number;
}

/** Lays elements out in nested brackets, one innermost row to a line. */
export function formatNested(shape: Shape, element: (index: number) => string, style: NestedStyle): string {
  if (elementCount(shape) === 0) return '[]';
  const strides = denseStrides(shape);
  const { edgeItems = EDGE_ITEMS } = style;
  const format = (axis: number, offset: number): string => {
    if (axis === shape.length) return element(offset);
    const size = shape[axis];
    const run = (from: number, length: number): string[] =>
      Array.from({ length }, (_, i) => format(axis + 1, offset + (from + i) * strides[axis]));
    const isCut = size > style.longestAxis;
    const items = isCut ? [...run(0, edgeItems), '...', ...run(size - edgeItems, edgeItems)] : run(0, size);
    const innerRank = shape.length - axis - 1;
    const gap = innerRank === 0 ? ' ' : '\n'.repeat(innerRank) + ' '.repeat(axis + 1);
    return `[${items.join(style.separator + gap)}]`;
  };
  return format(0, 0);
}

/** Shows `edgeItems` at both ends of each axis, or everything if that is negative. */
export function summarize(tensor: HostTensor, edgeItems: number = EDGE_ITEMS): string {
  const longestAxis = edgeItems < 0 ? Infinity : 2 * edgeItems;
  return formatNested(tensor.shape, elementFormatter(tensor), { separator: '', longestAxis, edgeItems });
}
