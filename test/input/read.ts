import { TfwireError } from '../../src/base/error.ts';
import { openMessages } from '../../src/input/messages.ts';
import { inputOf } from '../../src/input/source.ts';
import { Schema } from '../../src/schema/lookup.ts';

const schema = new Schema();

/** Reads text or bytes as if from a file: `{ hex, type, envelope, notices, error }`, with a space between messages. */
export async function read(data, typeName?, options = {}) {
  const result = { messages: [], notices: [], error: undefined, type: undefined, envelope: undefined };
  const inputs = data.name || Array.isArray(data) ? data : inputOf('in', Buffer.from(data));
  try {
    const { type, envelope, batches } = await openMessages(inputs, {
      type: typeName && schema.findType(typeName),
      notify: (message) => result.notices.push(message),
      ...options,
    });
    Object.assign(result, { type: type.shortName, envelope });
    for await (const batch of batches) result.messages.push(...batch.map(({ bytes }) => bytes.toString('hex')));
  } catch (error) {
    if (!(error instanceof TfwireError)) throw error;
    result.error = `${error.kind}: ${error.message}\n${error.hint ?? ''}`;
  }
  return { ...result, hex: result.error ?? result.messages.join(' ') };
}
