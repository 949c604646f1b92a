// Draws the history of a run as SVG: a chart for each measure, with a line for training and one for validation.

import type { EpochResult } from './fit-options.js';

const CHART = { width: 420, height: 300 };
const PLOT = { left: 62, right: 400, top: 44, bottom: 256 };
const CHARTS_PER_ROW = 2;
/** Two colours that people with any kind of colour vision tell apart. */
const COLOURS = { train: '#0072b2', validation: '#e69f00' } as const;
/** With more epochs than this, dots would hide the line. */
const MOST_DOTS = 40;

type Series = keyof typeof COLOURS;

interface Axis {
  readonly ticks: readonly number[];
  place(value: number): string;
}

function escapeXml(text: string): string {
  return text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`).replace(/\p{Cc}/gu, ' ');
}

/** About five ticks at round values, which enclose `values` and span `start` to `end` in the picture. */
function axisFor(values: readonly number[], start: number, end: number, leastStep = 0): Axis {
  const lowest = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
  const highest = values.reduce((a, b) => Math.max(a, b), values[0] ?? 0);
  const rough = Math.max(highest - lowest, Math.abs(highest) * 1e-4) / 5 || 1;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(leastStep, unit * ([1, 2, 5].find((factor) => factor * unit >= rough) ?? 10));
  const first = Math.floor(lowest / step);
  const count = Math.max(Math.ceil(highest / step) - first, 1);
  return {
    ticks: Array.from({ length: count + 1 }, (_, index) => Number(((first + index) * step).toPrecision(8))),
    place: (value) => (start + ((end - start) * (value / step - first)) / count).toFixed(1),
  };
}

function grid(across: Axis, up: Axis): string[] {
  const label = (tick: number): string => (String(tick).length > 8 ? tick.toExponential() : String(tick));
  return [
    ...up.ticks.flatMap((tick) => [
      `<path d="M${PLOT.left} ${up.place(tick)}H${PLOT.right}" stroke="#ddd"/>`,
      `<text x="${PLOT.left - 8}" y="${up.place(tick)}" dy="4" text-anchor="end">${label(tick)}</text>`,
    ]),
    ...across.ticks.map(
      (tick) => `<text x="${across.place(tick)}" y="${PLOT.bottom + 18}" text-anchor="middle">${tick}</text>`,
    ),
    `<text x="${(PLOT.left + PLOT.right) / 2}" y="${PLOT.bottom + 36}" text-anchor="middle">epoch</text>`,
  ];
}

function chart(name: string, history: readonly EpochResult[]): string[] {
  const pointsOf = (series: Series): { epoch: number; value: number }[] =>
    history
      .map((result) => ({ epoch: result.epoch, value: result[series]?.[name] ?? Number.NaN }))
      .filter(({ value }) => Number.isFinite(value));
  const shown = (['train', 'validation'] as const).filter((series) => history.some((result) => result[series]));
  const across = axisFor([1, history.length], PLOT.left, PLOT.right, 1);
  const up = axisFor(
    shown.flatMap(pointsOf).map(({ value }) => value),
    PLOT.bottom,
    PLOT.top,
  );
  const lines = shown.flatMap((series, index) => {
    const places = pointsOf(series).map(({ epoch, value }) => [across.place(epoch), up.place(value)]);
    const colour = COLOURS[series];
    const dots = places.length > MOST_DOTS ? [] : places;
    return [
      `<polyline class="${series}" points="${places.join(' ')}" fill="none" stroke="${colour}" stroke-width="2"/>`,
      ...dots.map(([x, y]) => `<circle cx="${x}" cy="${y}" r="3" fill="${colour}"/>`),
      `<text x="${PLOT.right - 110 + 45 * index}" y="26" fill="${colour}" font-weight="bold">${series}</text>`,
    ];
  });
  const title = `<text x="${PLOT.left}" y="26" font-size="15" font-weight="bold">${escapeXml(name)}</text>`;
  return [title, ...grid(across, up), ...lines];
}

export function drawCurves(history: readonly EpochResult[]): string {
  const names = Object.keys(history[0].train);
  const width = CHART.width * Math.min(names.length, CHARTS_PER_ROW);
  const height = CHART.height * Math.ceil(names.length / CHARTS_PER_ROW);
  const charts = names.flatMap((name, index) => {
    const [column, row] = [index % CHARTS_PER_ROW, Math.floor(index / CHARTS_PER_ROW)];
    return [
      `<g transform="translate(${column * CHART.width} ${row * CHART.height})">`,
      ...chart(name, history),
      '</g>',
    ];
  });
  const size = `width="${width}" height="${height}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12">`,
    `<rect ${size} fill="white"/>`,
    ...charts,
    '</svg>\n',
  ].join('\n');
}
