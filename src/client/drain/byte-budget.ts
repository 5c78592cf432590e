/** Bounds the bytes in flight from all workers together. First come, first served; one oversized claim may go alone. */
export class ByteBudget {
  private used = 0;
  private readonly waiting: { bytes: number; admit: () => void }[] = [];

  constructor(private readonly limit: number) {}

  /** Resolves, once there is room, to the function that gives the bytes back. */
  async claim(bytes: number): Promise<() => void> {
    await new Promise<void>((admit) => {
      this.waiting.push({ bytes, admit });
      this.admitWaiting();
    });
    return () => {
      this.used -= bytes;
      this.admitWaiting();
    };
  }

  private admitWaiting(): void {
    for (let next = this.waiting[0]; next; next = this.waiting[0]) {
      if (this.used > 0 && this.used + next.bytes > this.limit) return;
      this.used += next.bytes;
      this.waiting.shift();
      next.admit();
    }
  }
}
