export const OUTPUT_FORMS = ['binary', 'hex', 'base64', 'escaped', 'python', 'decimal'] as const;
export type OutputForm = (typeof OUTPUT_FORMS)[number];

/** Writes a run of bytes, given in any number of pieces, as one value. */
export interface Speller {
  spell(bytes: Buffer): Uint8Array | string;
  /** What closes the value. */
  finish(): string;
}

export function spellerFor(form: OutputForm): Speller {
  switch (form) {
    case 'binary':
      return { spell: (bytes) => bytes, finish: () => '' };
    case 'hex':
      return { spell: (bytes) => bytes.toString('hex'), finish: () => '\n' };
    case 'base64':
      return base64Speller();
    case 'escaped':
      return escapingSpeller('', '\n', /["'\\]/, (byte) => `\\${byte.toString(8).padStart(3, '0')}`);
    case 'decimal':
      return listSpeller();
    case 'python':
      return escapingSpeller("b'", "'\n", /['\\]/, (byte) => `\\x${byte.toString(16).padStart(2, '0')}`);
  }
}

function listSpeller(): Speller {
  let isOpen = false;
  return {
    spell(bytes) {
      if (bytes.length === 0) return '';
      const before = isOpen ? ', ' : '[';
      isOpen = true;
      return before + bytes.join(', ');
    },
    finish: () => (isOpen ? ']\n' : '[]\n'),
  };
}

function base64Speller(): Speller {
  let held = Buffer.alloc(0);
  return {
    spell(bytes) {
      const all = Buffer.concat([held, bytes]);
      const whole = all.length - (all.length % 3);
      held = all.subarray(whole);
      return all.toString('base64', 0, whole);
    },
    finish: () => `${held.toString('base64')}\n`,
  };
}

function escapingSpeller(open: string, close: string, quoted: RegExp, numeric: (byte: number) => string): Speller {
  const named: Record<number, string> = { 9: '\\t', 10: '\\n', 13: '\\r' };
  const spellings = Array.from({ length: 256 }, (_, byte) => {
    const character = String.fromCharCode(byte);
    if (quoted.test(character)) return `\\${character}`;
    return named[byte] ?? (byte < 0x20 || byte > 0x7e ? numeric(byte) : character);
  });
  let isOpen = false;
  return {
    spell(bytes) {
      const out = Buffer.allocUnsafe(open.length + 4 * bytes.length);
      let length = isOpen ? 0 : out.write(open);
      for (let at = 0; at < bytes.length; at++) {
        let spelling = spellings[bytes[at]!]!;
        // With no quotes, an opening escape marks the form, and a last space would not survive being copied.
        const isExposed = (at === 0 && !isOpen) || (at === bytes.length - 1 && spelling === ' ');
        if (open === '' && isExposed && (spelling.length === 1 || quoted.test(spelling[1]!))) {
          spelling = numeric(bytes[at]!);
        }
        for (let index = 0; index < spelling.length; index++) out[length++] = spelling.charCodeAt(index);
      }
      isOpen = true;
      return out.subarray(0, length);
    },
    finish: () => (isOpen ? close : open + close),
  };
}
