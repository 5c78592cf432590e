import type { ChannelOptions } from '@grpc/grpc-js';

/** Shared by servers and clients. */
export const CHANNEL_OPTIONS: ChannelOptions = {
  // A tensor travels as one message, and the default limit is 4 MiB.
  'grpc.max_receive_message_length': -1,
  'grpc.max_send_message_length': -1,
  // The default window of 64 KiB makes a large tensor wait for an update every few frames.
  'grpc-node.flow_control_window': 16 * 1024 * 1024,
  'grpc.enable_http_proxy': 0,
  'grpc.enable_channelz': 0,
  // Transparent retries keep a copy of every request, and may repeat a call that is not safe to repeat.
  'grpc.enable_retries': 0,
  // Otherwise a new channel inherits the back-off of an earlier one to the same address.
  'grpc.use_local_subchannel_pool': 1,
};
