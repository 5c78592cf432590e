const MAX_FLOAT32 = 3.4028234663852886e38;

const LONG_NUMBER = /[:,[]\s*-?\d{16}|\d{16}\.|[\d.][eE]\+?\d{1,3}(?![^"\s,}\]])/;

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
  return LONG_NUMBER.test(json) || /^\s*-?\d{16}/.test(json);
}

export function isMispadded(base64: string): boolean {
  const at = base64.indexOf('=');
  return at >= 0 && !(at % 4 >= 2 && /^==?$/.test(base64.slice(at)) && base64.length - at <= 4 - (at % 4));
}

/** The same number, bare or quoted, spelt so that protobufjs reads it exactly. Undefined if it already does. */
export function respellNumber(word: string, type: string): string | undefined {
  const parts = /^"?([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?"?$/.exec(word);
  const value = Number(word.replaceAll('"', ''));
  if (!parts || !Number.isFinite(value)) return undefined;
  // The shortest spelling of the largest float is a little above it as a double.
  if (type === 'float' && Math.abs(value) > MAX_FLOAT32 && Number.isFinite(Math.fround(value))) {
    return String(Math.fround(value));
  }
  if (!type.endsWith('64') || Math.abs(value) < 2 ** 52) return undefined;

  const [, sign, whole, fraction, exponent = '0'] = parts;
  const digits = whole! + fraction!;
  const point = whole!.length + Number(exponent);
  // A fraction that a double would lose is swapped for one that it keeps, and refuses.
  if (/[1-9]/.test(digits.slice(point))) return '0.5';
  return `"${sign}${digits.slice(0, point).padEnd(point, '0')}"`;
}
