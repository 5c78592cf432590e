import fc from 'fast-check';
import { expect, test } from 'vitest';
import { VersionedList } from '../../../src/sim/runtime/ops/data/versioned-list.ts';

test('every version keeps its items, whichever versions are edited and read in between', () => {
  const step = fc.record({ version: fc.nat(), position: fc.nat(8), pops: fc.boolean() });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: 'max' }), (steps) => {
      const versions = [{ list: new VersionedList([1], 0), copy: [1] }];
      for (const [item, { version, position, pops }] of steps.entries()) {
        const { list, copy } = versions.at(-1 - (version % Math.min(4, versions.length)));
        const popping = pops && copy.length > 0;
        const length = popping ? copy.length - 1 : Math.max(copy.length, position + 1);
        const edit = { position: popping ? length : position, item, length };
        const expected = Array.from({ length }, (_, at) => (at === edit.position ? item : (copy[at] ?? 0)));
        versions.push({ list: list.edited(edit), copy: expected });
      }
      for (const { list, copy } of versions) expect(list.items).toEqual(copy);
    }),
    { seed: 1, numRuns: 50 },
  );
});
