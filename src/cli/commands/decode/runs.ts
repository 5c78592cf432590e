import { basename, dirname } from 'node:path';

/** The event files among `files`, by run. As in TensorBoard, a run is a directory that holds such files. */
export function runsIn(files: readonly string[]): Map<string, string[]> {
  const runs = new Map<string, string[]>();
  for (const file of files.filter((each) => basename(each).includes('tfevents'))) {
    const run = dirname(file);
    if (!runs.get(run)?.push(file)) runs.set(run, [file]);
  }
  return runs;
}
