import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Series } from '../../src/tensor/core/series.ts';
import { drawHistogram } from '../../src/tensor/display/histogram.ts';
import { formatCurve, formatPlot } from '../../src/tensor/display/plot.ts';
import { make } from './support.ts';

function seriesOf(values, maxBuckets?) {
  const series = new Series(maxBuckets);
  for (const [step, value] of values.entries()) series.add(step, value);
  return series;
}

test('a curve has a bar a point, or a mean of several, and marks what is not finite', () => {
  expect(formatCurve(seriesOf([0, 1, 7, NaN, Infinity, -Infinity, 4]), 20)).toBe('▁▂█×↑↓▅');
  expect(formatCurve(seriesOf([0, 0, 3, 5, 7, 7, Infinity, NaN]), 4)).toBe('▁▅█×');
});

test('a plot has its values on the left, and its steps and NaN below', () => {
  const lines = formatPlot(seriesOf([4, 4, NaN, 0, 0]), { width: 14, height: 2 }).split('\n');
  expect(lines).toEqual(['4 ┤⠉⠉⠉', '0 ┤        ⣀⣀⣀', '  └─────×─────', '   step 0    4', '   × NaN']);
});

test('a thinned series keeps its extremes and its first NaN, and plots within any width', () => {
  fc.assert(
    fc.property(
      fc.array(fc.double(), { minLength: 1, maxLength: 200, size: 'max' }),
      fc.integer({ min: 50, max: 200 }),
      (values, width) => {
        const series = seriesOf(values, 8);
        const kept = series.buckets.flatMap(({ least, greatest }) => (least ? [least.value, greatest.value] : []));
        const finite = values.filter(Number.isFinite);
        expect(series.buckets.length).toBeLessThanOrEqual(8);
        expect([Math.min(...kept) + 0, Math.max(...kept) + 0]).toEqual([
          Math.min(...finite) + 0,
          Math.max(...finite) + 0,
        ]);
        expect(series.firstNaN?.step ?? -1).toBe(values.findIndex(Number.isNaN));
        const plot = formatPlot(series, { width });
        expect(Math.max(...plot.split('\n').map((line) => line.length))).toBeLessThanOrEqual(width);
        expect(formatCurve(series, 5)).toMatch(/^[▁-█×↑↓]{1,5}$/);
      },
    ),
    { seed: 20, numRuns: 150 },
  );
});

test('a histogram shares each bucket among the columns that it covers', () => {
  const lines = drawHistogram(make('[[0, 1, 4], [1, 4, 6]]', 'float64'), { width: 16 });
  expect(lines).toEqual(['████', '████', '█'.repeat(16), '█'.repeat(16), '0  10 values   4']);
  expect(drawHistogram(make('[[1, 0, 4]]', 'float64'))).toBeUndefined();
});
