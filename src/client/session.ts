import { createHash, randomBytes } from 'node:crypto';
import Long from 'long';
import { TfwireError } from '../base/error.ts';
import { didYouMean } from '../base/suggest.ts';
import { methodOf } from '../rpc/services.ts';
import type { Init } from '../schema/codec.ts';
import type {
  CreateWorkerSessionRequest,
  Identity,
  QueueItem,
  QueueResponse,
  ServerDef,
  SessionInfo,
} from '../schema/generated/messages.ts';
import type { WorkerCallOptions, WorkerClient } from './worker.ts';

const WORKER = 'tensorflow.WorkerService';
const EAGER = 'tensorflow.eager.EagerService';
const REPEATABLE = { repeatable: true } as const;

/** A temporary session whose client was killed expires after this long, as TensorFlow's own contexts do. */
const TEMPORARY_KEEP_ALIVE_SECS = 600;

/** Closing a temporary session is a courtesy, and never worth a long wait. */
const TIDY_UP_TIMEOUT_MS = 1000;

export type SessionRequest = Init<CreateWorkerSessionRequest> & { readonly sessionHandle: string };

/** A worker session, with the eager context in which its ops run and its tensor handles live. */
export class Session {
  readonly contextId: Long;
  private keepAliveTimer: NodeJS.Timeout | undefined;

  private constructor(
    readonly worker: WorkerClient,
    readonly handle: string,
    /** The task name that the session's devices go by. */
    private readonly task: string,
    /** The worker as it was when the session began. */
    readonly identity: Identity,
  ) {
    this.contextId = contextIdOf(handle);
  }

  /** Opens a session that lasts until it is closed. Returns false, changing nothing, if the handle is taken. */
  static async open(worker: WorkerClient, request: SessionRequest): Promise<boolean> {
    if ((await allSessions(worker)).some(({ handle }) => handle === request.sessionHandle)) return false;
    const { incarnation } = await worker.identify();
    await createSession(worker, request);
    await createContext(worker, request, 0).catch(async (error: unknown) => {
      await Session.abandon(worker, request.sessionHandle);
      throw error;
    });
    // A restart between the two calls has taken the session, and left only its context.
    if (!(await worker.identify()).incarnation.equals(incarnation)) await createSession(worker, request);
    return true;
  }

  /** The open session `handle`, or a temporary one when there is no handle. Call `release` when done. */
  static use(worker: WorkerClient, handle: string | undefined): Promise<Session> {
    return handle === undefined ? Session.temporary(worker) : Session.existing(worker, handle);
  }

  static async close(worker: WorkerClient, handle: string, options: WorkerCallOptions = REPEATABLE): Promise<void> {
    // A view id at least as high as the context's own is needed to close it.
    const context = { contextId: contextIdOf(handle), contextViewId: Long.MAX_UNSIGNED_VALUE };
    await Promise.all([
      worker.call(methodOf(EAGER, 'CloseContext'), context, options),
      deleteSession(worker, handle, options),
    ]);
  }

  /** Closes a session that turned out not to be wanted, after Ctrl-C too. Never fails. */
  static abandon(worker: WorkerClient, handle: string): Promise<void> {
    return Session.close(worker, handle, tidyingUp()).catch(ignore);
  }

  private static async existing(worker: WorkerClient, handle: string): Promise<Session> {
    const sessions = await allSessions(worker);
    const found = sessions.find((session) => session.handle === handle);
    if (!found) {
      const open = sessions.map((session) => session.handle);
      throw new TfwireError('refused', `${worker.label} has no session "${handle}"`, {
        hint:
          didYouMean(handle, open) ??
          'it was closed, never opened, or lost in a restart; `tfwire session open` opens a new one',
      });
    }
    const contextHandle = contextHandleOf(handle);
    const context = sessions.find((session) => session.handle === contextHandle);
    // A session that some other client opened has no context yet.
    if (!context) await createContext(worker, { sessionHandle: handle, isolateSessionState: found.isolated }, 0);
    const identity = await worker.identify();
    return new Session(worker, handle, context?.task ?? identity.task, identity);
  }

  /** Its handle is that of its context, so the worker drops both together, when told to or if we never come back. */
  private static async temporary(worker: WorkerClient): Promise<Session> {
    const request = { sessionHandle: `eager_${randomBytes(8).readBigUInt64LE() | 1n}`, isolateSessionState: true };
    const identity = await worker.identify();
    const session = new Session(worker, request.sessionHandle, identity.task, identity);
    await createSession(worker, request);
    await createContext(worker, request, TEMPORARY_KEEP_ALIVE_SECS).catch(async (error: unknown) => {
      // Even from a worker that has just timed out: without its context, the session would never expire.
      await deleteSession(worker, request.sessionHandle, tidyingUp()).catch(ignore);
      throw error;
    });
    const renew = () => session.keepAlive().catch(ignore);
    session.keepAliveTimer = setInterval(renew, (TEMPORARY_KEEP_ALIVE_SECS * 1000) / 4).unref();
    return session;
  }

  device(type: 'CPU' | 'TPU', ordinal = 0): string {
    return `${this.task}/device:${type}:${ordinal}`;
  }

  async enqueue(queue: readonly Init<QueueItem>[], options?: WorkerCallOptions): Promise<QueueResponse[]> {
    const request = { contextId: this.contextId, queue };
    return (await this.worker.call(methodOf(EAGER, 'Enqueue'), request, options)).queueResponse;
  }

  async keepAlive(options?: WorkerCallOptions): Promise<void> {
    await this.worker.call(methodOf(EAGER, 'KeepAlive'), { contextId: this.contextId }, { ...REPEATABLE, ...options });
  }

  /** False once the worker has restarted, which ends every session. */
  async survives(): Promise<boolean> {
    return (await this.worker.identify()).incarnation.equals(this.identity.incarnation);
  }

  /** Closes the session if it is a temporary one. Never fails. */
  async release(): Promise<void> {
    if (!this.keepAliveTimer) return;
    clearInterval(this.keepAliveTimer);
    if (this.worker.responsive) await deleteSession(this.worker, this.handle, tidyingUp()).catch(ignore);
  }
}

export async function withSession<T>(
  worker: WorkerClient,
  handle: string | undefined,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const session = await Session.use(worker, handle);
  try {
    return await work(session);
  } finally {
    await session.release();
  }
}

export function newSessionHandle(): string {
  return `tfwire-${randomBytes(6).toString('hex')}`;
}

/** The worker's sessions, with each of our contexts folded into the session it serves. */
export async function listSessions(worker: WorkerClient): Promise<SessionInfo[]> {
  const sessions = new Map((await allSessions(worker)).map((session) => [session.handle, session]));
  for (const session of sessions.values()) {
    const context = sessions.get(contextHandleOf(session.handle));
    if (!context || context === session) continue;
    session.handles = context.handles;
    sessions.delete(context.handle);
  }
  return [...sessions.values()];
}

async function allSessions(worker: WorkerClient): Promise<SessionInfo[]> {
  return (await worker.call(methodOf('tfwire.WorkerControl', 'ListSessions'), {}, REPEATABLE)).sessions;
}

async function createSession(worker: WorkerClient, request: SessionRequest): Promise<void> {
  await worker.call(methodOf(WORKER, 'CreateWorkerSession'), request, REPEATABLE);
}

async function deleteSession(worker: WorkerClient, sessionHandle: string, options: WorkerCallOptions): Promise<void> {
  await worker.call(methodOf(WORKER, 'DeleteWorkerSession'), { sessionHandle }, options);
}

async function createContext(worker: WorkerClient, session: SessionRequest, keepAliveSecs: number): Promise<void> {
  const given = session.serverDef;
  const { task, worker: taskIndex } = await worker.identify();
  const serverDef: Init<ServerDef> = {
    ...(given?.cluster ? given : { jobName: /^\/job:([^/]+)/.exec(task)?.[1], taskIndex }),
    defaultSessionConfig: { ...given?.defaultSessionConfig, isolateSessionState: session.isolateSessionState },
  };
  const { clusterDeviceAttributes } = session;
  const request = { contextId: contextIdOf(session.sessionHandle), serverDef, clusterDeviceAttributes, keepAliveSecs };
  await worker.call(methodOf(EAGER, 'CreateContext'), request, REPEATABLE);
}

/** Derived from the handle, so that a handle is all a later command needs. TensorFlow names a context `eager_ID`. */
function contextIdOf(handle: string): Long {
  const id = /^eager_(\d{1,20})$/.exec(handle)?.[1];
  return id ? Long.fromString(id, true) : Long.fromBytesLE([...createHash('sha256').update(handle).digest()], true);
}

function contextHandleOf(handle: string): string {
  return `eager_${contextIdOf(handle)}`;
}

/** Tidying up goes on after Ctrl-C. */
function tidyingUp(): WorkerCallOptions {
  return { timeoutMs: TIDY_UP_TIMEOUT_MS, signal: undefined };
}

function ignore(): void {}
