/** The candidates that `word` is probably a misspelling of, nearest first. Case and underscores do not count. */
export function closest(word: string, candidates: Iterable<string>, limit = 3): string[] {
  const { distance } = require('fastest-levenshtein') as typeof import('fastest-levenshtein');
  const fold = (text: string) => text.slice(0, 200).toLowerCase().replace(/[_-]/g, '');
  const wanted = fold(word);
  const allowed = Math.max(1, Math.floor(wanted.length / 3));
  const scored = [...new Set(candidates)].map((candidate) => {
    const folded = fold(candidate);
    const edits = distance(wanted, folded);
    // A part of a name ("heartbeat") is a fair guess at it, though a worse one than any near miss.
    const isPart = wanted.length >= 3 && folded.includes(wanted);
    return { candidate, score: edits <= allowed ? edits : isPart ? allowed + 1 : Number.POSITIVE_INFINITY };
  });
  const best = scored.reduce((least, { score }) => Math.min(least, score), Number.MAX_VALUE);
  return scored
    .filter(({ score }) => score === best)
    .slice(0, limit)
    .map(({ candidate }) => candidate);
}

/** "did you mean a or b?", or undefined when nothing is close. */
export function didYouMean(word: string, candidates: Iterable<string>): string | undefined {
  const near = closest(word, candidates);
  return near.length > 0 ? `did you mean ${near.join(' or ')}?` : undefined;
}
