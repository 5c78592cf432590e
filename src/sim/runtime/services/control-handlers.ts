import type { Handlers } from '../../../rpc/services.ts';
import type { Init } from '../../../schema/codec.ts';
import type { HandleInfo } from '../../../schema/generated/messages.ts';
import { shapeToProto } from '../../../tensor/formats/tensor-proto/tensor-proto.ts';
import { findResource } from '../state/resource.ts';
import type { Sessions } from '../state/sessions.ts';
import type { Contexts } from './eager/contexts.ts';
import type { Handle } from './eager/handles.ts';

export type ControlHandlers = Omit<Handlers<'tfwire.WorkerControl'>, 'Identify'>;

export function controlHandlers(sessions: Sessions, contexts: Contexts): ControlHandlers {
  return {
    ListSessions: () => ({
      sessions: sessions.list().map((session) => ({
        handle: session.options.handle,
        isolated: session.options.isolated,
        masterTask: session.options.master?.task,
        task: session.task,
        openedAt: session.openedAtMs / 1000,
        handles: contexts.of(session)?.handles.size,
      })),
    }),
    ListHandles: ({ contextId }) => ({ handles: contexts.get(contextId).handles.list().map(describeHandle) }),
    ReserveOpId: ({ contextId, atLeast }) => ({ opId: contexts.get(contextId).reserveOpId(atLeast) }),
    async AwaitOps({ contextId, opIds }) {
      await Promise.all(contexts.get(contextId).endsOf(opIds));
      return {};
    },
  };
}

function describeHandle({ opId, outputNum, op, parts }: Handle): Init<HandleInfo> {
  const { tensor, device } = parts[0]!;
  const resource = findResource(tensor);
  return {
    handle: {
      opId,
      outputNum,
      device: resource?.device || device.name,
      opDevice: device.name,
      dtype: tensor.dtype.id,
      resourceDtypesAndShapes: resource?.dtypesAndShapes,
    },
    shape: shapeToProto(tensor.shape),
    op,
  };
}
