import type { Destination, Progress } from './destination.ts';

/** Writes through `process.stdout`, which ora watches in order to keep its line below the output. */
export class TerminalDestination implements Destination {
  readonly name = 'the terminal';
  readonly groupBytes = 16 * 1024;

  constructor() {
    // Each write's callback gets the error too.
    process.stdout.on('error', () => {});
  }

  write(data: Uint8Array): Promise<Progress> {
    return new Promise((resolve) => {
      process.stdout.write(data, (error) => resolve(error ? { bytes: 0, error } : { bytes: data.length }));
    });
  }
}
