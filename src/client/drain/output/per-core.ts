import { TfwireError } from '../../../base/error.ts';
import type { DrainedItem, ItemWriter } from '../delivery.ts';

export type Core = Pick<DrainedItem, 'worker' | 'device'>;

/** Whether `path` holds `{worker}` or `{device}`. A near miss is refused: it would put every core in one file. */
export function isPathTemplate(path: string): boolean {
  const placeholders = path.match(/\{ *(worker|device|core|task|seq|step|name)s? *\}/gi) ?? [];
  const unknown = placeholders.find((each) => each !== '{worker}' && each !== '{device}');
  if (unknown === undefined) return placeholders.length > 0;
  throw new TfwireError('usage', `${path}: ${unknown} is not a placeholder`, { hint: 'write {worker} or {device}' });
}

export function pathOf(template: string, { worker, device }: Core): string {
  return template.replaceAll('{worker}', String(worker)).replaceAll('{device}', String(device));
}

/** Gives each core's items to the writer for its path, which is opened with the first of them. */
export class PerCoreWriter implements ItemWriter {
  readonly groupsByCore = true;
  private readonly opened = new Map<string, { readonly writer: ItemWriter; readonly core: Core }>();

  constructor(
    private readonly template: string,
    private readonly open: (path: string) => ItemWriter | Promise<ItemWriter>,
  ) {}

  async write(items: readonly DrainedItem[], onWritten: (count: number) => void, signal: AbortSignal): Promise<void> {
    for (let start = 0, end = 0; start < items.length && !signal.aborted; start = end) {
      const { worker, device } = items[start]!;
      while (items[end]?.worker === worker && items[end]!.device === device) end++;
      const writer = await this.writerOf({ worker, device });
      await writer.write(items.slice(start, end), onWritten, signal);
    }
  }

  close(): void {
    for (const { writer } of this.opened.values()) writer.close?.();
  }

  private async writerOf(core: Core): Promise<ItemWriter> {
    const path = pathOf(this.template, core);
    const known = this.opened.get(path);
    if (!known) {
      const writer = await this.open(path);
      this.opened.set(path, { writer, core });
      return writer;
    }
    const clashes = (['worker', 'device'] as const).some(
      (key) => this.template.includes(`{${key}}`) && known.core[key] !== core[key],
    );
    if (!clashes) return known.writer;
    throw new TfwireError('usage', `${this.template} gives two cores the same path, ${path}`, {
      hint: 'put something between {worker} and {device}',
    });
  }
}
