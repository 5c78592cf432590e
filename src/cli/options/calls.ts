import { Option } from 'commander';
import type { CallFormat } from '../../calls/view.ts';
import type { TfwireCommand } from '../command.ts';

export interface CallViewOptions {
  format: CallFormat;
  method?: string;
  op?: string;
}

/** The flags that `calls` and `sim log` share. */
export function addCallViewOptions(command: TfwireCommand): TfwireCommand {
  return command
    .addOption(
      new Option('--format <format>', 'summary gives a line a call, and pretty adds both messages in full')
        .choices(['summary', 'pretty', 'json'])
        .default('summary'),
    )
    .option('--method <name>', 'only calls to this gRPC method, such as CreateWorkerSession')
    .option('--op <name>', 'only calls that run this op, in a function or a graph too');
}
