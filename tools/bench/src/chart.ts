export interface Bar {
  readonly label: string;
  readonly ratio: number;
  readonly note: string;
}

const WIDTH = 720;
const ROW_HEIGHT = 28;
const TOP = 44;
const LEFT = 120;
const LONGEST_BAR = 400;

/** Horizontal bars against a line at 1. It has its own background, so that it reads on light and dark pages. */
export function ratioChart(title: string, bars: readonly Bar[]): string {
  const unit = LONGEST_BAR / Math.max(1, ...bars.map(({ ratio }) => ratio));
  const bottom = TOP + bars.length * ROW_HEIGHT;
  const parity = Math.round(LEFT + unit);
  const rows = bars.flatMap(({ label, ratio, note }, index) => {
    const y = TOP + index * ROW_HEIGHT;
    return [
      `<text x="${LEFT - 10}" y="${y + 18}" text-anchor="end">${label}</text>`,
      `<rect x="${LEFT}" y="${y + 4}" width="${Math.round(ratio * unit)}" height="20" fill="${ratio <= 1 ? '#2b6cb0' : '#c05621'}"/>`,
      `<text x="${LEFT + LONGEST_BAR + 10}" y="${y + 18}">${ratio.toFixed(2)} × ${note}</text>`,
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 32}" font-family="sans-serif" font-size="14">`,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="${LEFT}" y="26" font-weight="bold">${title}</text>`,
    ...rows,
    `<path d="M${parity} ${TOP}V${bottom + 4}" stroke="#444" stroke-dasharray="4 3"/>`,
    `<text x="${parity}" y="${bottom + 20}" text-anchor="middle">1</text>`,
    '</svg>\n',
  ].join('\n');
}
