import { expect, test } from 'vitest';
import { isLoopback, loopbackTarget, parseAddress } from '../../src/rpc/address.ts';

test.each([
  ['127.0.0.1:8470', 'ipv4:127.0.0.1:8470'],
  ['grpc://LocalHost:1', 'ipv4:127.0.0.1:1'],
  ['127.9.8.7:65535', 'ipv4:127.9.8.7:65535'],
  ['[::1]:80', 'ipv6:[::1]:80'],
])('%s is loopback, and needs no name lookup', (text, target) => {
  expect(isLoopback(parseAddress(text))).toBe(true);
  expect(loopbackTarget(parseAddress(text))).toBe(target);
});

test.each(['192.0.2.1:80', '0.0.0.0:80', '127.0.0.1.example:80', 'localhost.example:80', '[2001:db8::1]:80'])(
  '%s is not loopback',
  (text) => expect(isLoopback(parseAddress(text))).toBe(false),
);

test.each(['localhost', ':80', 'localhost:0', 'localhost:65536', 'unix:/tmp/socket'])('%s is no address', (text) =>
  expect(parseAddress(text)).toBeUndefined(),
);
