import type Long from 'long';
import { makeKey, type RendezvousKey } from '../../state/rendezvous-key.ts';
import { attr } from '../attrs.ts';
import { defineOp, type Invocation, type Op } from '../op.ts';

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

function keyOf({ attrs, loop }: Invocation<KeyAttrs>): RendezvousKey {
  return makeKey(attrs.send_device, attrs.send_device_incarnation, attrs.recv_device, attrs.tensor_name, loop);
}

function send(summary: string): Op {
  return defineOp({
    summary,
    stateful: true,
    flow: 'transfer',
    inputs: { tensor: 'T' },
    attrs: { T: attr.type(), ...KEY_ATTRS },
    run(op) {
      const { inputs, loop, env } = op;
      env.send(keyOf(op), inputs[0]!);
      // A loop must not run so far ahead of its receiver that the worker fills up.
      return (loop?.iteration && env.roomToSend()?.then(() => [])) || [];
    },
  });
}

function receive(summary: string): Op {
  return defineOp({
    summary,
    stateful: true,
    flow: 'transfer',
    outputs: { tensor: 'tensor_type' },
    attrs: { tensor_type: attr.type(), ...KEY_ATTRS },
    run(op) {
      const tensor = op.env.receive(keyOf(op));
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
