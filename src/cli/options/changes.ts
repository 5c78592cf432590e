import type { Command } from 'commander';
import { TfwireError } from '../../base/error.ts';
import { refuseReplacedBytes } from '../../base/unicode.ts';
import type { Change, Editor } from '../../proto/edit/changes.ts';
import { notice } from '../io/notice.ts';
import { repeated } from './values.ts';

const HELP = {
  set: ['--set <path=value>', 'set a field, such as worker_log[0].step=3 (repeatable)'],
  unset: ['--unset <path>', 'remove a field, an item or a map entry (repeatable)'],
} as const;

/** Adds the flags. The list that it returns is filled as they are parsed, in the order that they are given. */
export function addChangeOptions(command: Command, flags: readonly Change['flag'][]): Change[] {
  const changes: Change[] = [];
  for (const flag of flags) {
    const note = (text: string) => {
      refuseReplacedBytes(text, `--${flag}`);
      return changes.push({ flag, text });
    };
    command.option(HELP[flag][0], HELP[flag][1], repeated(note));
  }
  return changes;
}

/** An assignment that reached nothing is an error. A removal that found nothing has still left what was asked for. */
export function reportUnused(editor: Editor): void {
  for (const { flag, text } of editor.unused()) {
    if (flag === 'unset') notice(`--unset ${text} found nothing to remove`);
    else
      throw new TfwireError('usage', `--set ${text}: nothing matches the path`, {
        hint: '`tfwire decode --field PATH` shows what a path picks',
      });
  }
}
