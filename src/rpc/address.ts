import { isIPv4 } from 'node:net';

export interface Address {
  /** Without brackets. */
  readonly host: string;
  readonly port: number;
}

/** Reads `host:port`, with or without the `grpc://` that TensorFlow puts in front. */
export function parseAddress(text: string): Address | undefined {
  const match = /^(?:grpc:\/\/)?(?:\[([\da-f:.]+)\]|([\w.-]+)):(\d{1,5})\/?$/i.exec(text.trim());
  const port = Number(match?.[3]);
  return match && port >= 1 && port <= 65535 ? { host: (match[1] ?? match[2]!).toLowerCase(), port } : undefined;
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback({ host }: Address): boolean {
  return host === 'localhost' || host === '::1' || (isIPv4(host) && host.startsWith('127.'));
}

/** The name to hand grpc-js. It spells out a resolver, so that no address can lead to a DNS query. */
export function loopbackTarget(address: Address): string {
  if (address.host === '::1') return `ipv6:${formatAddress(address)}`;
  return `ipv4:${address.host === 'localhost' ? '127.0.0.1' : address.host}:${address.port}`;
}
