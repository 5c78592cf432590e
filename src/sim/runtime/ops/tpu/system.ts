import Long from 'long';
import { Code, RpcError } from '../../../../rpc/status.ts';
import { fromStrings, type Tensor } from '../../../../tensor/core/tensor.ts';
import type { Device } from '../../state/devices.ts';
import { makeKey, type RendezvousKey } from '../../state/rendezvous-key.ts';
import { Topology } from '../../tpu/topology.ts';
import { attr } from '../attrs.ts';
import { boolScalar, onlyValueOf } from '../compute/kit/values.ts';
import { defineOp, type Environment, type Op } from '../op.ts';

/** Runs an op on every worker that has TPUs, and gives all its outputs. */
export async function onEveryTpuHost(name: string, env: Environment): Promise<Tensor[]> {
  const { hosts } = new Topology(env.session.clusterDevices);
  return (await Promise.all(hosts.map(async (host) => env.runOp(name, [], {}, host)))).flat();
}

/** One worker's part in an op that concerns them all. */
function hostOp(summary: string, act: (env: Environment) => void): Op {
  return defineOp({
    summary,
    stateful: true,
    run({ env }) {
      act(env);
      return [];
    },
  });
}

const ON_CORES = { stateful: true, failsFast: true, attrs: { run: attr.string() } };

function releaseKey(device: Device, run: string): RendezvousKey {
  return makeKey(device.name, Long.UZERO, device.name, run);
}

export const SYSTEM_OPS: Record<string, Op> = {
  ConfigureDistributedTPU: defineOp({
    summary: "Initializes the TPU system on every worker, and gives the cores' topology",
    stateful: true,
    runs: 'here',
    outputs: { topology: 'string' },
    attrs: {
      embedding_config: attr.string(''),
      tpu_embedding_config: attr.string(''),
      is_global_init: attr.bool(false),
      enable_whole_mesh_compilations: attr.bool(false),
      compilation_failure_closes_chips: attr.bool(true),
      tpu_cancellation_closes_chips: attr.smallInt(0),
    },
    async run({ attrs, env }) {
      if (attrs.embedding_config || attrs.tpu_embedding_config) {
        throw new RpcError(Code.UNIMPLEMENTED, 'The simulator has no TPUEmbedding. tf.nn.embedding_lookup works.');
      }
      await onEveryTpuHost('_TfwireInitializeHost', env);
      return [fromStrings([], [new Topology(env.session.clusterDevices).serialize()])];
    },
  }),

  ShutdownDistributedTPU: defineOp({
    summary: 'Shuts the TPU system down on every worker',
    stateful: true,
    runs: 'here',
    async run({ env }) {
      const enqueued = await onEveryTpuHost('_TfwireShutDownHost', env);
      // A program may also shut the system down before it begins, which must not end a drain that waits for it.
      if (enqueued.some((each) => onlyValueOf(each, 'enqueued'))) await onEveryTpuHost('_TfwireEndOutfeed', env);
      return [];
    },
  }),

  _TfwireInitializeHost: hostOp("One worker's part in ConfigureDistributedTPU", ({ session, hardware }) => {
    session.host.tpuSystem.reset(true);
    hardware.resetOutfeed();
  }),

  _TfwireShutDownHost: defineOp({
    summary: "One worker's part in ShutdownDistributedTPU. Says whether its cores have enqueued anything",
    stateful: true,
    outputs: { enqueued: 'bool' },
    run({ env }) {
      const { tpuSystem } = env.session.host;
      const enqueued = boolScalar(tpuSystem.hasEnqueued);
      tpuSystem.reset(false);
      return [enqueued];
    },
  }),

  _TfwireEndOutfeed: hostOp("Tells a worker that a program's outfeed has ended", ({ hardware }) =>
    hardware.shutDownOutfeed(),
  ),

  _TfwireClaimOutfeed: hostOp('Tells a worker that a program will fill its outfeed', ({ hardware }) =>
    hardware.claimOutfeed(),
  ),

  _TfwireHoldCores: defineOp({
    summary: 'Waits on a worker for as long as replicas run on its cores',
    ...ON_CORES,
    async run({ attrs, device, env }) {
      env.session.host.tpuSystem.checkInitialized();
      await env.receive(releaseKey(device, attrs.run));
      return [];
    },
  }),

  _TfwireReleaseCores: defineOp({
    summary: 'Ends the wait of _TfwireHoldCores',
    ...ON_CORES,
    run({ attrs, device, env }) {
      env.send(releaseKey(device, attrs.run), boolScalar(true));
      return [];
    },
  }),
};
