import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REPORTS_FOLDER, renderReports } from '../src/api/reports.mjs';

const ADVICE = 'The public API has changed. If that is meant, run `npm run api` and add a changeset';
const reports = renderReports();

test('there is a report for each entry point, and no other', () => {
  expect(readdirSync(REPORTS_FOLDER).sort(), ADVICE).toEqual([...reports.keys()].sort());
});

test.each([...reports.keys()])('api/%s is up to date', (name) => {
  expect(reports.get(name), ADVICE).toBe(readFileSync(join(REPORTS_FOLDER, name), 'utf8'));
});

test('a report has signatures, members, namespaces and the types that they name, but nothing internal', () => {
  const lines = reports.get('tensor.txt').split('\n');
  expect(lines).toContain('export function setDefaultContext(context: Context): void;');
  expect(lines).toContain('  dataSync(): DataOf<D>;');
  expect(lines.some((line) => line.startsWith('export function linalg.qr<'))).toBe(true);
  expect(lines.some((line) => line.startsWith('type TypedArray ='))).toBe(true);
  expect(lines.filter((line) => /#private|function dispatch/.test(line))).toEqual([]);
  expect(reports.get('c-headers.txt')).toContain('\nvoid TF_DeleteStatus(TF_Status*');
});
