import { BoundedMap } from '../../../base/bounded-map.ts';
import { formatCount } from '../../../base/text.ts';
import { Code, RpcError } from '../../../rpc/status.ts';
import { exhausted, invalid } from '../errors.ts';
import type { Host } from '../host.ts';
import { MAX_SESSIONS } from '../limits.ts';
import { type SessionOptions, WorkerSession } from './session.ts';

/** What became of sessions that are gone, by handle. Each entry completes "It was ...". */
type Fates = BoundedMap<string, string>;

/** A worker's open sessions. */
export class Sessions {
  private readonly open = new Map<string, WorkerSession>();
  private unnamed: WorkerSession | undefined;
  private closed = false;

  /** `fates` outlives a restart, so that the next run can say what was lost. */
  constructor(
    private readonly host: Host,
    readonly fates: Fates = new BoundedMap(MAX_SESSIONS),
  ) {}

  list(): WorkerSession[] {
    return [...this.open.values()];
  }

  find(handle: string): WorkerSession | undefined {
    return this.open.get(handle);
  }

  /** The empty handle names a default session, which is always there. */
  get(handle: string): WorkerSession {
    if (handle === '') {
      this.unnamed ??= new WorkerSession(this.host, { handle, isolated: false });
      return this.unnamed;
    }
    const session = this.open.get(handle);
    if (session) return session;
    throw new RpcError(
      Code.ABORTED,
      `Session handle is not found: ${handle}. Possibly this worker ("${this.host.task}") just restarted. ` +
        this.whyMissing(handle),
    );
  }

  /** As in TensorFlow, a handle that is in use keeps its session, and the new options count for nothing. */
  create(options: SessionOptions): WorkerSession {
    const { handle, master } = options;
    if (this.closed) throw new RpcError(Code.UNAVAILABLE, 'The worker has stopped.');
    if (handle === '') throw invalid('Session must be non-empty.');
    if (master) this.dropOrphans(master);
    let session = this.open.get(handle);
    if (session) return session;
    if (this.open.size >= MAX_SESSIONS) {
      throw exhausted(
        `${formatCount(MAX_SESSIONS)} sessions and contexts on a worker`,
        '`tfwire session list` shows them.',
      );
    }
    session = new WorkerSession(this.host, options);
    this.open.set(handle, session);
    return session;
  }

  /** `fate` completes "It was ...". */
  delete(handle: string, fate: string): void {
    const session = this.open.get(handle);
    if (!session) return;
    this.open.delete(handle);
    this.fates.set(handle, fate);
    session.close(fate);
  }

  whyMissing(handle: string): string {
    const never = this.fates.size >= MAX_SESSIONS ? 'never made, or closed long ago' : 'never made on this worker';
    return `It was ${this.fates.get(handle) ?? never}.`;
  }

  close(): void {
    const fate = 'lost in a restart';
    this.closed = true;
    for (const handle of this.open.keys()) this.delete(handle, fate);
    this.unnamed?.close(fate);
  }

  /** A master that comes back with another incarnation has forgotten its sessions, and would never close them. */
  private dropOrphans({ task, incarnation }: NonNullable<SessionOptions['master']>): void {
    for (const { options } of this.open.values()) {
      if (options.master?.task === task && options.master.incarnation.notEquals(incarnation)) {
        this.delete(options.handle, `dropped when its master ${task} restarted`);
      }
    }
  }
}
