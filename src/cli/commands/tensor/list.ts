import { formatCount, printable } from '../../../base/text.ts';
import type { FoundTensor } from '../../../input/tensors.ts';
import { TfwireCommand } from '../../command.ts';
import { type ListingFormat, listingFormatOption, printListing } from '../../io/listing.ts';
import { addSourceOptions, openTensors, type SourceOptions } from './sources.ts';

/** The size of a dimension in which the tensors of one name differ, as TensorFlow writes an unknown one. */
const VARIES = -1;

interface Row {
  readonly name: string;
  readonly dtype: string;
  readonly shape: number[];
  count: number;
}

export function listCommand(): TfwireCommand {
  const command = new TfwireCommand('list').summary('list the tensors in a file or a directory').description(
    `List the name, dtype and shape of the tensors in anything that \`tensor show\` reads, and how many there are of each. Give a name to \`tensor show --name\` to see the values.

A dimension in which the tensors of one name differ is shown as ?, and in JSON as -1. Of a checkpoint, only the index is read.`,
  );
  return addSourceOptions(command)
    .addOption(listingFormatOption())
    .examples({
      about: 'List what an outfeed gives',
      run: 'tfwire outfeed drain --sim --count 3 --format json | tfwire tensor list',
    })
    .action(list);
}

async function list(paths: string[], options: SourceOptions & { format: ListingFormat }): Promise<void> {
  const rows = new Map<string, Row>();
  try {
    for await (const batch of openTensors(paths, options, { keepDigits: true, withGraphs: true })) {
      for (const found of batch) tally(rows, found);
    }
  } finally {
    printListing(options.format, [...rows.values()], {
      dtype: ({ dtype }, palette) => palette.constant(dtype),
      shape: ({ shape }) => `[${shape.map((size) => (size === VARIES ? '?' : size))}]`,
      count: ({ count }) => formatCount(count),
      // Last, because one long name would push the other columns off the screen.
      name: ({ name }, palette) => (name === '' ? palette.faint('-') : palette.name(printable(name))),
    });
  }
}

function tally(rows: Map<string, Row>, { name, spec: { dtype, shape } }: FoundTensor): void {
  // Tensors with no name have nothing but their shape to tell them apart.
  const key = `${dtype.id} ${name === '' ? `[${shape}]` : shape.length} ${name}`;
  const row = rows.get(key);
  if (!row) {
    rows.set(key, { name, dtype: dtype.name, shape: [...shape], count: 1 });
    return;
  }
  row.count++;
  for (let axis = 0; axis < shape.length; axis++) if (row.shape[axis] !== shape[axis]) row.shape[axis] = VARIES;
}
