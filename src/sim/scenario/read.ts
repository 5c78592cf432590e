import { createReadStream, existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileError, TfwireError, within } from '../../base/error.ts';
import { didYouMean } from '../../base/suggest.ts';
import { decodeText } from '../../base/unicode.ts';
import { locateField } from '../../proto/encode/locate-field.ts';
import { parseMessage } from '../../proto/encode/parse-message.ts';
import { formatOf } from '../../proto/encode/source-format.ts';
import { codec } from '../../schema/codec.ts';
import type { ScenarioText } from '../../schema/generated/messages.ts';
import { ScenarioError } from './fields.ts';
import { NAMED_SCENARIOS } from './named.ts';
import { type ClusterSetup, type SimFlags, setupOf } from './setup.ts';

const MAX_SCENARIO_BYTES = 1024 * 1024;

/** A built-in name wins over a file of that name, which `./NAME` still reaches. `-` is standard input. */
export async function findScenario(name: string): Promise<ScenarioText> {
  const named = NAMED_SCENARIOS.get(name);
  if (named) return { name: `scenario ${name}`, text: named, directory: '.' };
  if (name !== '-' && !/[./]/.test(name) && !existsSync(name)) {
    throw new TfwireError('usage', `"${name}" is neither a built-in scenario nor a file`, {
      hint: didYouMean(name, NAMED_SCENARIOS.keys()) ?? '`tfwire sim scenarios` lists the built-in ones',
    });
  }
  const bytes = await headOf(name === '-' ? process.stdin : createReadStream(name)).catch((error: unknown) => {
    throw fileError('read', name, error);
  });
  if (bytes.length > MAX_SCENARIO_BYTES) throw new TfwireError('input', `${name}: a scenario is limited to 1 MiB`);
  // Only a line feed ends a comment, which would otherwise swallow the faults after it.
  const text = within(name, () => decodeText(bytes)).replace(/\r\n?/g, '\n');
  if (text.trim() === '') {
    throw new TfwireError('input', `${name}: the scenario is empty`, {
      hint: '`tfwire sim scenarios` has some to start from',
    });
  }
  // A pipe such as /dev/stdin or <(...) has no directory of its own.
  const directory = /^\/dev\/(stdin|fd\/)/.test(name) ? '.' : dirname(name);
  return { name: name === '-' ? 'stdin' : name, text, directory: resolve(directory) };
}

/** Reads no further than shows that a scenario is too large. */
async function headOf(source: AsyncIterable<Buffer>): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of source) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > MAX_SCENARIO_BYTES) break;
  }
  return bytes;
}

/** Whatever is wrong in the text is refused with its line and column. */
export async function setupFromText({ name, text, directory }: ScenarioText, flags: SimFlags): Promise<ClusterSetup> {
  const { type, decode } = codec('tfwire.Scenario');
  const scenario = decode(within(name, () => parseMessage(type, text)));
  try {
    return await setupOf(scenario, directory, flags);
  } catch (error) {
    if (!(error instanceof ScenarioError)) throw error;
    const { line, column } = locateField(text, formatOf(text), error.path);
    const kind = error.kind === 'io' ? 'io' : 'input';
    throw new TfwireError(kind, error.message, { hint: error.hint, cause: error }).at(
      `${name}: line ${line}, column ${column}`,
    );
  }
}
