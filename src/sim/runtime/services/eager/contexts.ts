import type Long from 'long';
import { Code, RpcError } from '../../../../rpc/status.ts';
import type { CreateContextRequest } from '../../../../schema/generated/messages.ts';
import { invalid } from '../../errors.ts';
import { membershipOf, type WorkerSession } from '../../state/session.ts';
import type { Sessions } from '../../state/sessions.ts';
import { Context } from './context.ts';

/** The handle of the worker session that a context is. */
export function sessionHandleOf(contextId: Long): string {
  return `eager_${contextId.toUnsigned().toBigInt()}`;
}

/** A worker's eager contexts. Each is opened, counted and closed as a session. */
export class Contexts {
  private readonly bySession = new WeakMap<WorkerSession, Context>();

  constructor(private readonly sessions: Sessions) {}

  of(session: WorkerSession | undefined): Context | undefined {
    return session && this.bySession.get(session);
  }

  list(): Context[] {
    return this.sessions.list().flatMap((session) => this.of(session) ?? []);
  }

  find(id: Long): Context | undefined {
    return this.of(this.sessions.find(sessionHandleOf(id)));
  }

  /** Also renews the context's keep-alive. */
  get(id: Long): Context {
    const context = this.find(id);
    if (!context) {
      throw new RpcError(
        Code.ABORTED,
        `Unable to find a context_id matching the specified one (${id}). ` +
          `Perhaps the worker was restarted, or the context was GC'd? ${this.sessions.whyMissing(sessionHandleOf(id))}`,
      );
    }
    context.touch();
    return context;
  }

  /** Adopts the session `eager_ID` if it is already there. */
  create(request: CreateContextRequest): Context {
    const { contextId, serverDef } = request;
    const handle = sessionHandleOf(contextId);
    const membership = membershipOf(serverDef);
    if (contextId.isZero()) throw invalid('Failed to initialize remote for worker context due to invalid context id');
    if (request.clearExistingContexts) {
      for (const context of this.list()) this.close(context, 'dropped by a context with clear_existing_contexts');
    }
    const existing = this.find(contextId);
    if (existing?.viewId.greaterThan(request.contextViewId)) {
      throw invalid(`EagerService:CreateContext failed. Context id: <${contextId}> already exists.`);
    }
    if (existing) this.close(existing, 'replaced');

    const session = this.sessions.create({
      handle,
      membership,
      isolated: serverDef?.defaultSessionConfig?.isolateSessionState ?? false,
      softPlacement: serverDef?.defaultSessionConfig?.allowSoftPlacement,
      clusterDevices: request.clusterDeviceAttributes,
    });
    const context = new Context(session, request, this.sessions.fates.get(handle));
    this.bySession.set(session, context);
    const idleSecs = request.keepAliveSecs.toNumber();
    if (idleSecs > 0) {
      context.expireAfter(1000 * idleSecs, () =>
        this.close(context, `dropped when its keep-alive of ${idleSecs}s expired`),
      );
    }
    return context;
  }

  /** `fate` completes "It was ...". */
  close({ session }: Context, fate: string): void {
    this.sessions.delete(session.options.handle, fate);
  }
}
