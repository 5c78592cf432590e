// docs/calls.md states each of these.
import { TfwireError } from '../../base/error.ts';
import { formatCount } from '../../base/text.ts';

export const MAX_OPEN_CONNECTIONS = 16_384;
export const MAX_OPEN_CALLS = 100_000;

/** One block of a pcap or pcapng file. libpcap's own limit on a packet is 256 KiB. */
export const MAX_BLOCK_BYTES = 16 * 2 ** 20;

/** What may wait for a missing TCP segment, on one connection and on all. Past any of these, the segment is a gap. */
export const MAX_WAITING_SEGMENTS = 8192;
export const MAX_WAITING_BYTES = 64 * 2 ** 20;

/** The headers of one HTTP/2 request or response, as they are sent. */
export const MAX_HEADER_BYTES = 2 ** 20;

export function tooMany(what: string, limit: number): TfwireError {
  return new TfwireError('input', `more than the limit of ${formatCount(limit)} ${what} are open at once`, {
    hint: "narrow a capture to the workers' ports, as in `tcpdump -r FILE -w - port 8470 | tfwire calls`",
  });
}
