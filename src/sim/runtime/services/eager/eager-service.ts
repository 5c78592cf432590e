import type { Handlers } from '../../../../rpc/services.ts';
import { Code, RpcError, toStatus } from '../../../../rpc/status.ts';
import type { EnqueueRequest, RunComponentFunctionRequest } from '../../../../schema/generated/messages.ts';
import { invalid } from '../../errors.ts';
import { execute } from '../../graph/execution.ts';
import { FunctionLibrary } from '../../graph/functions.ts';
import { stepKey } from '../../state/rendezvous.ts';
import { membershipOf } from '../../state/session.ts';
import type { Context } from './context.ts';
import type { Contexts } from './contexts.ts';
import { noteFailure, OperationRunner, surveyCalls } from './operation.ts';
import { runQueue } from './queue.ts';

/** The ops that an Enqueue or RunComponentFunction request would run, in the functions that it calls too. */
export function eagerOpsOf(
  contexts: Contexts,
  request: Partial<EnqueueRequest & RunComponentFunctionRequest>,
): Set<string> {
  const { contextId, queue = [{ operation: request.operation, registerFunction: undefined }] } = request;
  const names = new Set<string>();
  let library = (contextId && contexts.find(contextId)?.library) ?? new FunctionLibrary();
  for (const { operation, registerFunction } of queue) {
    if (registerFunction) {
      library = new FunctionLibrary(library);
      library.add(registerFunction.functionDef, registerFunction.library);
    }
    if (!operation) continue;
    names.add(operation.name);
    for (const name of surveyCalls(operation, library)?.names ?? []) names.add(name);
  }
  return names;
}

export function eagerService(contexts: Contexts): Handlers<'tensorflow.eager.EagerService'> {
  const describe = ({ session }: Context) => ({
    deviceAttributes: session.describeDevices(),
  });

  return {
    CreateContext: (request) => describe(contexts.create(request)),

    UpdateContext({ contextId, contextViewId, serverDef, clusterDeviceAttributes }) {
      const context = contexts.get(contextId);
      if (contextViewId.notEquals(context.viewId.add(1))) {
        throw invalid(
          `EagerService:UpdateContext failed. Context id: <${contextId}> currently at view #${context.viewId} but ` +
            `received update request at view #${contextViewId}. View id should only be continuously incremented.`,
        );
      }
      // An update that lists no devices only moves the view on.
      const changed = clusterDeviceAttributes.length > 0;
      const membership = changed ? membershipOf(serverDef) : undefined;
      context.viewId = contextViewId;
      if (!changed) return {};
      if (membership) context.session.learnCluster(membership.cluster);
      context.session.learnDevices(clusterDeviceAttributes);
      return describe(context);
    },

    Enqueue: async ({ contextId, queue }, call) => ({
      queueResponse: await runQueue(contexts.get(contextId), queue, call, 'unary'),
    }),

    async *StreamingEnqueue(requests, call) {
      for await (const { contextId, queue } of requests) {
        yield { queueResponse: await runQueue(contexts.get(contextId), queue, call, 'stream') };
      }
    },

    async WaitQueueDone({ contextId, opId }) {
      const context = contexts.get(contextId);
      if (opId.length > 0) {
        throw new RpcError(
          Code.UNIMPLEMENTED,
          'EagerServiceImpl::WaitQueueDone is not implemented for particular op IDs.',
        );
      }
      // Only an async context has a queue. In any other, an op belongs to the call that runs it.
      if (context.async) await context.allEnded();
      if (context.poison) throw context.poison;
      return {};
    },

    async RunComponentFunction({ contextId, operation, outputNum }, call) {
      const context = contexts.get(contextId);
      if (!operation?.isFunction || !operation.isComponentFunction) {
        throw new RpcError(
          Code.INTERNAL,
          'RunComponentFunction needs is_function and is_component_function to be set.',
        );
      }
      context.noteOpId(operation.id);
      try {
        const { shape, tensor } = await context.during(
          execute(context, call, async (execution) =>
            new OperationRunner(context, execution, { outputNums: outputNum }).run(operation),
          ),
        );
        return { shape, tensor };
      } catch (error) {
        noteFailure(context, operation.id, error);
        context.session.host.rendezvous.fail(stepKey(operation.funcStepId), toStatus(error));
        throw error;
      }
    },

    KeepAlive: ({ contextId }) => ({ contextViewId: contexts.get(contextId).viewId }),

    CloseContext({ contextId, contextViewId }) {
      const context = contexts.find(contextId);
      if (context?.viewId.lessThanOrEqual(contextViewId)) contexts.close(context, 'closed');
      return {};
    },
  };
}
