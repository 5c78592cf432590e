import type { Feeder } from '../produce/feeder.ts';
import { Alarm } from '../worker/alarm.ts';
import type { Cancel, Clock } from '../worker/clock.ts';

/** How long a reader may be away between dequeues before we take it to have left. */
export const READER_AWAY_MS = 500;

/**
 * Holds every core of a worker at one step, and fires once the readers have taken all that came before it.
 *
 * A drain is always there to be seen. TensorFlow is seen only while a dequeue waits, so a core that has been read and
 * has no reader now may be between dequeues, or done with. The trigger then fires after a quiet spell instead.
 */
export class StepTrigger {
  private readonly undo: Cancel[];
  private readonly alarm: Alarm;
  private decided = false;

  constructor(
    private readonly feeders: readonly Feeder[],
    private readonly step: number,
    /** Whether each reader must be back for more, and not merely have taken its items. */
    private readonly needsReaders: boolean,
    clock: Clock,
    fire: () => void,
  ) {
    this.alarm = new Alarm(clock, fire);
    this.undo = feeders.flatMap((feeder) => [feeder.queue.onChange(() => this.consider()), feeder.holdAt(step)]);
  }

  /** Lets production go on. */
  release(): void {
    this.alarm.clear();
    for (const undo of this.undo) undo();
  }

  private consider(): void {
    if (this.decided) return;
    const isThere = (feeder: Feeder) => feeder.isTakenUpTo(this.step);
    const read = this.feeders.filter(({ queue }) => queue.hasReader || queue.delivered > 0);
    const arrived = read.some((feeder) => isThere(feeder) && feeder.step >= this.step);
    if (!arrived || read.some((feeder) => feeder.queue.hasReader && !isThere(feeder))) {
      this.alarm.clear();
      return;
    }
    this.decided = read.every((feeder) => isThere(feeder) && (feeder.queue.hasReader || !this.needsReaders));
    // Even a decision waits for the next turn, so that the answer to the call that led to it goes out first.
    this.alarm.set(this.decided ? 0 : READER_AWAY_MS);
  }
}
