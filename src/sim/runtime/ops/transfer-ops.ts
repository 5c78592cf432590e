import type Long from 'long';
import { makeKey, type RendezvousKey } from '../state/rendezvous-key.ts';
import { attr } from './attrs.ts';
import { defineOp, type Op } from './op.ts';

const KEY_ATTRS = {
  tensor_name: attr.string(),
  send_device: attr.string(),
  send_device_incarnation: attr.int(),
  recv_device: attr.string(),
  client_terminated: attr.bool(false),
};

interface KeyAttrs {
  tensor_name: string;
  send_device: string;
  send_device_incarnation: Long;
  recv_device: string;
}

function keyOf(attrs: KeyAttrs): RendezvousKey {
  return makeKey(attrs.send_device, attrs.send_device_incarnation, attrs.recv_device, attrs.tensor_name);
}

function send(summary: string): Op {
  return defineOp({
    summary,
    stateful: true,
    inputs: { tensor: 'T' },
    attrs: { T: attr.type(), ...KEY_ATTRS },
    run({ inputs, attrs, env }) {
      env.send(keyOf(attrs), inputs[0]!);
      return [];
    },
  });
}

function receive(summary: string): Op {
  return defineOp({
    summary,
    stateful: true,
    outputs: { tensor: 'tensor_type' },
    attrs: { tensor_type: attr.type(), ...KEY_ATTRS },
    run({ attrs, env }) {
      const tensor = env.receive(keyOf(attrs));
      return tensor instanceof Promise ? tensor.then((arrived) => [arrived]) : [tensor];
    },
  });
}

export const TRANSFER_OPS: Record<string, Op> = {
  _Send: send('Leaves a tensor for a _Recv or a RecvTensor call'),
  _HostSend: send('As _Send, from host memory'),
  _Recv: receive('Waits for a tensor from this worker or another task'),
  _HostRecv: receive('As _Recv, into host memory'),
};
