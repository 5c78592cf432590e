import type { CallContext, Handlers } from '../../../../rpc/services.ts';
import { Code, RpcError } from '../../../../rpc/status.ts';
import type {
  CreateSessionRequest,
  RunCallableRequest,
  RunStepRequest,
} from '../../../../schema/generated/messages.ts';
import { withErrorInBody } from '../../errors.ts';
import type { Host } from '../../host.ts';
import { describeDevices } from '../../state/devices.ts';
import { clusterOfWorkers, Peers } from '../../state/peers.ts';
import { RequestIds } from '../../state/request-ids.ts';
import type { WorkerSession } from '../../state/session.ts';
import type { Sessions } from '../../state/sessions.ts';
import { ClusterLink, clearVariables, devicesOf, masterMembership, otherTasks } from './cluster-link.ts';
import { MasterSession, type Signature } from './master-session.ts';

const masters = new WeakMap<WorkerSession, MasterSession>();

function signatureOf({ feed, fetch, target }: RunStepRequest): Signature {
  return { feed: feed.map(({ name }) => name), fetch, target };
}

/** The ops that a RunStep or RunCallable request would run, on any worker. */
export function stepOpsOf(
  sessions: Sessions,
  request: RunStepRequest | RunCallableRequest,
): ReadonlySet<string> | undefined {
  const session = sessions.find(request.sessionHandle);
  const master = session && masters.get(session);
  return 'fetch' in request ? master?.programFor(signatureOf(request)).ops.names : master?.callable(request.handle).ops;
}

export function masterService(host: Host, sessions: Sessions): Handlers<'tensorflow.MasterService'> {
  const requestIds = new RequestIds();
  const ownCluster = () => clusterOfWorkers(host);
  let created = 0;

  function masterOf(handle: string, guess = ''): MasterSession {
    const session = sessions.find(handle);
    const found = session && masters.get(session);
    if (found) return found;
    throw new RpcError(Code.ABORTED, `Session ${handle} is not found. ${guess}${sessions.whyMissing(handle)}`);
  }

  async function create({ graphDef, config, target }: CreateSessionRequest, call: CallContext): Promise<string> {
    const membership = masterMembership(config, target);
    const tasks = otherTasks(
      membership?.cluster ?? ownCluster(),
      membership?.task ?? host.task,
      config?.deviceFilters ?? [],
    );
    // Counting from the incarnation keeps ids apart from those of other masters, and of this one before a restart.
    const id = host.incarnations[0]!.add(++created);
    const handle = id.toString(16).padStart(16, '0');
    // As in TensorFlow, a session that brings its own cluster is isolated unless it asks to share.
    const isolated = membership
      ? !config?.experimental?.shareSessionStateInClusterspecPropagation
      : Boolean(config?.isolateSessionState);
    const session = sessions.create({
      handle,
      isolated,
      membership,
      isMaster: true,
      softPlacement: config?.allowSoftPlacement,
    });
    const link = new ClusterLink(session, id, tasks);
    const master = new MasterSession(session, link, config?.operationTimeoutInMs.toNumber() ?? 0);
    masters.set(session, master);
    try {
      master.addGraph(graphDef);
      await link.open(config, call.signal);
      await master.claimOutfeeds(graphDef, call);
    } catch (error) {
      await close(session, 'never opened');
      throw error;
    }
    return handle;
  }

  async function close(session: WorkerSession, fate: string): Promise<void> {
    const link = masters.get(session)?.link;
    if (!link) return;
    sessions.delete(session.options.handle, fate);
    await link.close();
  }

  async function runStep(request: RunStepRequest, call: CallContext) {
    requestIds.track('RunStep (Master)', request.requestId);
    const master = masterOf(request.sessionHandle);
    if (request.partialRunHandle) throw new RpcError(Code.UNIMPLEMENTED, 'The simulator does not do partial runs.');
    const { feed, fetch, options } = request;
    const callable = master.prepare(signatureOf(request), options);
    const fetched = await master.run(
      callable,
      feed.map(({ tensor }) => tensor),
      call,
    );
    return { tensor: fetched.map((tensor, index) => ({ name: fetch[index], tensor })), metadata: {} };
  }

  /** For the calls that belong to no session. */
  async function withOwnCluster<T>(work: (peers: Peers) => Promise<T>): Promise<T> {
    const cluster = ownCluster();
    const peers = new Peers(host, () => cluster, 'master');
    try {
      return await work(peers);
    } finally {
      peers.disconnect();
    }
  }

  return {
    CreateSession: async (request, call) => ({ sessionHandle: await create(request, call) }),

    async ExtendSession({ sessionHandle, graphDef, currentGraphVersion }, call) {
      const master = masterOf(sessionHandle);
      await master.claimOutfeeds(graphDef, call);
      return { newGraphVersion: master.extend(graphDef, currentGraphVersion) };
    },

    RunStep: (request, call) => withErrorInBody(request.storeErrorsInResponseBody, () => runStep(request, call)),

    async CloseSession({ sessionHandle }) {
      await close(masterOf(sessionHandle, 'Possibly, this master has restarted. ').session, 'closed');
      return {};
    },

    async ListDevices({ sessionHandle }, call) {
      if (sessionHandle !== '') {
        const { session, link } = masterOf(sessionHandle);
        // TensorFlow lists all of a session's devices as local.
        return { localDevice: [...session.describeDevices(), ...link.devices] };
      }
      const tasks = otherTasks(ownCluster(), host.task, []);
      return {
        localDevice: describeDevices(host.task, host.incarnations),
        remoteDevice: await withOwnCluster((peers) => devicesOf(peers, tasks, call.signal)),
      };
    },

    async Reset({ container, deviceFilters }, call) {
      const tasks = otherTasks(ownCluster(), host.task, deviceFilters);
      await Promise.all(sessions.list().map((session) => close(session, 'closed by a Reset')));
      host.variables.clearShared(container);
      await withOwnCluster((peers) => clearVariables(peers, tasks, container, call.signal));
      return {};
    },

    MakeCallable({ sessionHandle, options, requestId }) {
      requestIds.track('MakeCallable (Master)', requestId);
      return { handle: masterOf(sessionHandle).makeCallable(options) };
    },

    async RunCallable({ sessionHandle, handle, feed, requestId }, call) {
      requestIds.track('RunCallable (Master)', requestId);
      const master = masterOf(sessionHandle);
      return { fetch: await master.run(master.callable(handle), feed, call), metadata: {} };
    },

    ReleaseCallable({ sessionHandle, handle }) {
      masterOf(sessionHandle).releaseCallable(handle);
      return {};
    },
  };
}
