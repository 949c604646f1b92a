import type { KernelProfile, Profile } from './recorded-profile.js';

const HEADINGS = ['ms', '%', 'calls', 'GFLOP/s', 'MB', 'GB/s'];
const MAX_NAME_LENGTH = 100;

function billionsPerSecond(count: number, milliseconds: number): string {
  return count > 0 && milliseconds > 0 ? (count / milliseconds / 1e6).toFixed(1) : '-';
}

function figuresOf({ milliseconds, calls, flops, bytes }: KernelProfile, total: number): string[] {
  return [
    milliseconds.toFixed(3),
    (total > 0 ? (100 * milliseconds) / total : 0).toFixed(1),
    String(calls),
    billionsPerSecond(flops, milliseconds),
    (bytes / 1e6).toFixed(3),
    billionsPerSecond(bytes, milliseconds),
  ];
}

function labelOf({ name, device, isFallback }: KernelProfile): string {
  const shown = name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH - 3)}...` : name;
  return `${device}${isFallback ? ' (fallback)' : ''}  ${shown}`;
}

export function formatKernels({ kernels, milliseconds, fallbacks }: Profile): string {
  const total = kernels.reduce((sum, kernel) => sum + kernel.milliseconds, 0);
  const rows = [HEADINGS, ...kernels.map((kernel) => figuresOf(kernel, total))];
  const labels = ['kernel', ...kernels.map(labelOf)];
  const widths = HEADINGS.map((_, column) => rows.reduce((width, row) => Math.max(width, row[column].length), 0));
  const lines = rows.map((row, line) => [...row.map((cell, i) => cell.padStart(widths[i])), labels[line]].join('  '));
  const summary = `Kernels took ${total.toFixed(3)} of ${milliseconds.toFixed(3)} ms. Fallbacks: ${fallbacks}.`;
  return [...lines, summary].join('\n');
}
