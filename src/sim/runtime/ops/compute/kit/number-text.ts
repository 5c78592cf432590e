/** A number as C's printf writes it with `%.{precision}f`, `e` or `g`. */
export function formatFloat(value: number, style: 'f' | 'e' | 'g', precision = 6): string {
  if (Number.isNaN(value)) return 'nan';
  if (value < 0 || Object.is(value, -0)) return `-${formatFloat(-value, style, precision)}`;
  if (value === Infinity) return 'inf';
  if (style === 'f') return withPoint(scaled(value, precision), precision);

  const decimals = style === 'e' ? precision : Math.max(precision, 1) - 1;
  let exponent = Number(value.toExponential(100).split('e')[1]);
  if (scaled(value, decimals - exponent).length > decimals + 1) exponent++;
  const trim = (text: string) => (style === 'g' && text.includes('.') ? text.replace(/\.?0*$/, '') : text);
  if (style === 'g' && exponent >= -4 && exponent <= decimals)
    return trim(formatFloat(value, 'f', decimals - exponent));
  const power = String(Math.abs(exponent)).padStart(2, '0');
  return `${trim(withPoint(scaled(value, decimals - exponent), decimals))}e${exponent < 0 ? '-' : '+'}${power}`;
}

function withPoint(digits: string, decimals: number): string {
  const padded = digits.padStart(decimals + 1, '0');
  return decimals === 0 ? padded : `${padded.slice(0, -decimals)}.${padded.slice(-decimals)}`;
}

/** The digits of `value` times 10 to the `power`, with a half rounded to even. `toFixed` would round it up. */
function scaled(value: number, power: number): string {
  let denominator = 10n ** BigInt(Math.max(0, -power));
  for (; !Number.isInteger(value); value *= 2) denominator *= 2n;
  const numerator = BigInt(value) * 10n ** BigInt(Math.max(0, power));
  const [whole, twiceRest] = [numerator / denominator, 2n * (numerator % denominator)];
  return String(twiceRest > denominator || (twiceRest === denominator && whole % 2n === 1n) ? whole + 1n : whole);
}
