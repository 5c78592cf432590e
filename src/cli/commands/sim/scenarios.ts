import { TfwireError } from '../../../base/error.ts';
import { didYouMean } from '../../../base/suggest.ts';
import { codec } from '../../../schema/codec.ts';
import { NAMED_SCENARIOS } from '../../../sim/scenario/named.ts';
import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../io/listing.ts';
import { standardOutput } from '../../io/output.ts';

export function scenariosCommand(): TfwireCommand {
  return new TfwireCommand('scenarios')
    .summary('list the built-in scenarios, or print one')
    .description(
      'Lists the scenarios that --scenario knows by name. Given a name, it prints that scenario as a file to start ' +
        'your own from. tfwire-scenario(5) describes the format.',
    )
    .argument('[name]', 'the scenario to print')
    .addOption(listingFormatOption())
    .examples(
      { about: 'List them', run: 'tfwire sim scenarios' },
      {
        about: 'Save one to edit, and run it',
        run: 'tfwire sim scenarios silent-crash > crash.txtpb\ntfwire sim run --scenario crash.txtpb -- tfwire sim status',
      },
    )
    .action((name: string | undefined, { format }: { format: ListingFormat }) =>
      name === undefined ? list(format) : print(name, format),
    );
}

async function list(format: ListingFormat): Promise<void> {
  const rows = [];
  for (const [name, text] of NAMED_SCENARIOS) {
    rows.push({ name, description: codec('tfwire.Scenario').decode(await serialized(text)).description });
  }
  printListing(format, rows, {
    NAME: ({ name }, palette) => palette.name(name),
    STORY: ({ description }) => description,
  });
}

async function print(name: string, format: ListingFormat): Promise<void> {
  const text = NAMED_SCENARIOS.get(name);
  if (text === undefined) {
    throw new TfwireError('usage', `there is no built-in scenario "${name}"`, {
      hint: didYouMean(name, NAMED_SCENARIOS.keys()) ?? '`tfwire sim scenarios` lists them',
    });
  }
  if (format !== 'json') return standardOutput().write(text);
  const { formatMessage } = await import('../../../proto/print/printer.ts');
  standardOutput().write(`${formatMessage(codec('tfwire.Scenario').type, await serialized(text), { format })}\n`);
}

async function serialized(text: string): Promise<Uint8Array> {
  const { parseMessage } = await import('../../../proto/encode/parse-message.ts');
  return parseMessage(codec('tfwire.Scenario').type, text);
}
