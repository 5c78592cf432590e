const MAX_FLOAT32 = 3.4028234663852886e38;
/** From here up, a double has no room for a fraction. */
const EXACT_BELOW = 2 ** 52;

/** A long bare number, or a number in any but the plain quoted form that is exact. */
const LARGE_NUMBER = /(?:^|[:,[])\s*(?:(-?\d{16,})|"?([+-]?(?:\d{16,}\.\d*|[\d.]+[eE]\+?\d+))(?![^"\s,}\]]))/g;

/**
 * Whether the JSON may hold something that protobufjs would take wrongly without a word: a number with more digits
 * than a double keeps, or base64 with misplaced padding. A false alarm only costs time.
 */
export function mayBeMisread(json: string): boolean {
  for (let at = json.indexOf('='); at >= 0; at = json.indexOf('=', at)) {
    const open = json.lastIndexOf('"', at);
    at = json.indexOf('"', at);
    if (at < 0) break;
    const string = json.slice(open + 1, at);
    if (isMispadded(string) && !/[^\w+/=\\-]/.test(string)) return true;
  }
  for (const [, bare, other] of json.matchAll(LARGE_NUMBER)) {
    const size = Math.abs(Number(other));
    if (bare || (size >= EXACT_BELOW && size <= 2 ** 64) || Math.fround(size) === MAX_FLOAT32) return true;
  }
  return false;
}

export function isMispadded(base64: string): boolean {
  const at = base64.indexOf('=');
  return at >= 0 && !(at % 4 >= 2 && /^==?$/.test(base64.slice(at)) && base64.length - at <= 4 - (at % 4));
}

/** The same number, bare or quoted, spelt so that protobufjs reads it exactly. Undefined if it already does. */
export function respellNumber(word: string, type: string): string | undefined {
  if (type !== 'float' && !type.endsWith('64')) return undefined;
  const parts = /^"?([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?"?$/.exec(word);
  const value = Number(word.replaceAll('"', ''));
  if (!parts || !Number.isFinite(value)) return undefined;
  // The shortest spelling of the largest float is a little above it as a double.
  if (type === 'float' && Math.abs(value) > MAX_FLOAT32 && Number.isFinite(Math.fround(value))) {
    return String(Math.fround(value));
  }
  if (type === 'float' || Math.abs(value) < EXACT_BELOW) return undefined;

  const [, sign, whole, fraction, exponent = '0'] = parts;
  const digits = whole! + fraction!;
  const point = whole!.length + Number(exponent);
  // A fraction that a double would lose is swapped for one that it keeps, and refuses.
  if (/[1-9]/.test(digits.slice(point))) return '0.5';
  return `"${sign}${digits.slice(0, point).padEnd(point, '0')}"`;
}
