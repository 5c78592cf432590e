import { formatCount } from '../../../base/text.ts';
import type { CallContext, Handlers } from '../../../rpc/services.ts';
import { Code, RpcError, toStatus } from '../../../rpc/status.ts';
import type { GraphDef, RunGraphRequest } from '../../../schema/generated/messages.ts';
import { exhausted, invalid, withErrorInBody } from '../errors.ts';
import { execute } from '../graph/execution.ts';
import { FunctionLibrary } from '../graph/functions.ts';
import { Program } from '../graph/program.ts';
import { indexNodes } from '../graph/subgraph.ts';
import type { Host } from '../host.ts';
import { MAX_GRAPHS } from '../limits.ts';
import { DEAD } from '../ops/op.ts';
import { fillsOutfeed } from '../ops/tpu/feeds.ts';
import { describeDevices } from '../state/devices.ts';
import { Allowance, readTensor } from '../state/memory.ts';
import { stepKey } from '../state/rendezvous.ts';
import { parseKey, type RendezvousKey } from '../state/rendezvous-key.ts';
import { RequestIds } from '../state/request-ids.ts';
import { membershipOf, type WorkerSession } from '../state/session.ts';
import type { Sessions } from '../state/sessions.ts';

/** The graphs registered in one session. A master has already pruned and placed each, so all of its nodes run. */
class Graphs {
  readonly byHandle = new Map<string, Program>();
  private registered = 0;

  constructor(readonly session: WorkerSession) {}

  register(graph: GraphDef | null): string {
    if (this.byHandle.size >= MAX_GRAPHS) throw exhausted(`${formatCount(MAX_GRAPHS)} graphs in a session`);
    const library = new FunctionLibrary().addAll(graph?.library);
    const nodes = indexNodes(graph?.node ?? []);
    const program = new Program({ nodes, feeds: [], fetches: [], targets: [...nodes.keys()] }, library);
    program.check(this.session.host);
    for (const { name, device } of nodes.values()) {
      if (device === '') throw invalid(`Missing device for node '${name}'.`);
      this.session.ownDevices.get(device);
    }
    const handle = (++this.registered).toString(16).padStart(16, '0');
    this.byHandle.set(handle, program);
    if (fillsOutfeed(program.nodes)) this.session.host.hardware.claimOutfeed();
    return handle;
  }
}

const graphsBySession = new WeakMap<WorkerSession, Graphs>();

/** The ops that a RunGraph request would run. */
export function graphOpsOf(sessions: Sessions, request: RunGraphRequest): ReadonlySet<string> | undefined {
  const session = sessions.get(request.createWorkerSessionCalled ? request.sessionHandle : '');
  return graphsBySession.get(session)?.byHandle.get(request.graphHandle)?.ops.names;
}

export function workerService(host: Host, sessions: Sessions): Handlers<'tensorflow.WorkerService'> {
  const { rendezvous, variables } = host;
  const devices = describeDevices(host.task, host.incarnations);
  const runIds = new RequestIds();
  const receiveIds = new RequestIds();

  function graphsOf(request: { sessionHandle: string; createWorkerSessionCalled: boolean }): Graphs {
    const session = sessions.get(request.createWorkerSessionCalled ? request.sessionHandle : '');
    const graphs = graphsBySession.get(session) ?? new Graphs(session);
    graphsBySession.set(session, graphs);
    return graphs;
  }

  async function runGraph(request: RunGraphRequest, call: CallContext) {
    runIds.track('RunGraph (Worker)', request.requestId);
    if (request.isPartial) throw new RpcError(Code.UNIMPLEMENTED, 'The simulator does not do partial runs.');
    const { session, byHandle } = graphsOf(request);
    const program = byHandle.get(request.graphHandle);
    if (!program) throw new RpcError(Code.ABORTED, `Graph handle is not found: ${request.graphHandle}`);
    const step = stepKey(request.stepId);
    try {
      return await execute({ session, step, library: program.library }, call, async (execution) => {
        const wanted = request.recvKey.map((name) => ({ name, key: parseKey(name) }));
        for (const { name, tensor } of request.send) execution.send(parseKey(name), readTensor(tensor));
        await execution.run(program.graph, [], session.cpu);
        const recv = [];
        for (const { name, key } of wanted) {
          const tensor = await execution.receive(key);
          if (tensor === DEAD)
            throw invalid(`The tensor returned for ${name} was not valid. Its branch was not taken.`);
          recv.push({ name, tensor: execution.allowance.write(tensor) });
        }
        return { recv };
      });
    } catch (error) {
      rendezvous.fail(step, toStatus(error));
      throw error;
    }
  }

  /** Sessions rename the worker, so only the device's type and index count. */
  function checkIncarnation({ source, incarnation }: RendezvousKey): void {
    const current =
      host.incarnations[devices.findIndex(({ name }) => name.endsWith(`:${source.type}:${source.index}`))];
    if (!current) throw invalid(`${source.name} unknown device.`);
    if (current.equals(incarnation)) return;
    throw new RpcError(
      Code.ABORTED,
      `RecvTensor expects a different device incarnation: ${incarnation} vs. ${current}. ` +
        `Your worker job ("${host.task}") was probably restarted.`,
    );
  }

  return {
    GetStatus: () => ({ deviceAttributes: devices }),

    CreateWorkerSession(request) {
      sessions.create({
        handle: request.sessionHandle,
        isolated: request.isolateSessionState,
        membership: membershipOf(request.serverDef),
        softPlacement: request.serverDef?.defaultSessionConfig?.allowSoftPlacement,
        clusterDevices: request.clusterDeviceAttributes,
        master: request.masterTask ? { task: request.masterTask, incarnation: request.masterIncarnation } : undefined,
      });
      return {};
    },

    DeleteWorkerSession({ sessionHandle }) {
      sessions.delete(sessionHandle, 'closed');
      return {};
    },

    RegisterGraph: (request) => ({ graphHandle: graphsOf(request).register(request.graphDef) }),

    DeregisterGraph(request) {
      const { graphHandle } = request;
      if (graphsOf(request).byHandle.delete(graphHandle)) return {};
      throw new RpcError(
        Code.ABORTED,
        `Graph handle is not found: ${graphHandle}. Possibly, this worker just restarted.`,
      );
    },

    RunGraph: async (request, call) => ({
      ...(await withErrorInBody(request.storeErrorsInResponseBody, () => runGraph(request, call))),
      costGraph: {},
    }),

    CleanupGraph({ stepId }) {
      rendezvous.cleanup(stepKey(stepId));
      return {};
    },

    CleanupAll({ container }) {
      variables.clearShared(container);
      return {};
    },

    async RecvTensor({ stepId, rendezvousKey, requestId }, { signal }) {
      receiveIds.track('RecvTensor (GrpcWorker)', requestId);
      const key = parseKey(rendezvousKey);
      checkIncarnation(key);
      const tensor = await rendezvous.receive(stepKey(stepId), key.text, signal);
      const sendStartMicros = Math.floor(1000 * host.clock.now());
      return { tensor: new Allowance().write(tensor), isDead: tensor === DEAD, sendStartMicros };
    },

    // The first acknowledges a cached response and the second collects RPC timings. The simulator keeps neither.
    MarkRecvFinished: () => ({}),
    Logging: () => ({}),
  };
}
