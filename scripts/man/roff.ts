const SOURCE_WIDTH = 78;

/** Makes text print as written, with the plain ASCII quotes and hyphens that a shell needs when they are pasted. */
export function literal(text: string): string {
  const names: Record<string, string> = {
    '\\': '\\e',
    '-': '\\-',
    "'": '\\(aq',
    '`': '\\(ga',
    '~': '\\(ti',
    '^': '\\(ha',
  };
  return text.replace(
    /[\\'`~^-]|[^\n -~]/gu,
    (character) => names[character] ?? `\\[u${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}]`,
  );
}

export function bold(text: string): string {
  return `\\fB${literal(text)}\\fR`;
}

/** A usage line or a flag: what the user fills in is italic, and the rest is bold. */
export function syntax(text: string): string {
  return text
    .split(/(<[^>]+>|\[[^\]]+\]|,? )/)
    .map((part) => {
      if (/^(,? )?$/.test(part)) return part;
      if (part.startsWith('<')) return `\\fI${literal(part.slice(1, -1))}\\fR`;
      return part.startsWith('[') ? `[\\fI${literal(part.slice(1, -1))}\\fR]` : bold(part);
    })
    .join('');
}

/** Paragraphs of running text. `Quoted` words are set in bold, and an indented paragraph keeps its lines. */
export function prose(text: string): string[] {
  return text.split('\n\n').flatMap((paragraph, index) => {
    const opening = index > 0 ? ['.PP'] : [];
    if (/^ {2}/m.test(paragraph)) return [...opening, ...verbatim(paragraph)];
    const marked = paragraph.split('`').map((part, position) => (position % 2 ? bold(part) : literal(part)));
    return [...opening, ...wrap(marked.join('')).map(asText)];
  });
}

export function verbatim(text: string): string[] {
  return ['.nf', ...literal(text).split('\n').map(asText), '.fi'];
}

/** A list of terms, already in roff, each with its description. */
export function definitions(entries: Iterable<readonly [string, string]>): string[] {
  return [...entries].flatMap(([term, about]) => ['.TP', term, ...prose(about)]);
}

export function section(title: string, body: readonly string[]): string[] {
  return body.length > 0 ? [`.SH ${title}`, ...body] : [];
}

function wrap(text: string): string[] {
  const lines: string[] = [];
  for (const word of text.split(/\s+/).filter(Boolean)) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < SOURCE_WIDTH - 2) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}

/** A line that starts with a dot would be read as a request. */
function asText(line: string): string {
  return line === '' || line.startsWith('.') ? `\\&${line}` : line;
}
