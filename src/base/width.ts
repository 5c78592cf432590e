/** The columns that printable text takes on a terminal. */
export function displayWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return (require('string-width') as typeof import('string-width')).default(text);
}
