import { describe, expect, it } from 'vitest';
import { inputOf } from '../../src/input/source.ts';
import { describedMessages } from '../../src/input/text/described.ts';
import { Schema } from '../../src/schema/lookup.ts';
import { read } from './read.ts';

// By protoc: health_status: SHUTTING_DOWN worker_log { step: 310 } hostname: "rack4-slot11", and hostname: "b".
const TYPE = 'WorkerHeartbeatResponse';
const HEX = '0803120310b6021a0c7261636b342d736c6f743131';
const OTHER = '08011a0162';
const BYTES = Buffer.from(HEX, 'hex');
const SPACED = HEX.replace(/..\B/g, '$& ');
const BASE64 = BYTES.toString('base64');
const PYTHON = String.raw`b'\x08\x03\x12\x03\x10\xb6\x02\x1a\x0crack4-slot11'`;
const OCTAL = String.raw`\010\003\022\003\020\266\002\032\014rack4-slot11`;
const TEXT = 'health_status: SHUTTING_DOWN\nworker_log {\n  step: 310\n}\nhostname: "rack4-slot11"\n';
const LINE = TEXT.replace(/\s+/g, ' ').trim();
const JSON_TEXT = '{"healthStatus": "SHUTTING_DOWN", "workerLog": [{"step": "310"}], "hostname": "rack4-slot11"}';
const XXD = [
  '00000000: 0803 1203 10b6 021a 0c72 6163 6b34 2d73  .........rack4-s',
  '00000010: 6c6f 7431 31                             lot11',
].join('\n');

const asSaved = (text) => ['\n', '\r\n', '  \n'].map((end) => text.replaceAll('\n', end));

const VALUES = [
  HEX,
  `0x${HEX.toUpperCase()}`,
  SPACED,
  SPACED.replaceAll(' ', ':'),
  BASE64,
  PYTHON,
  `"${OCTAL}"`,
  `\\x${HEX}`,
  `X'${HEX}'`,
  `[${[...new Int8Array(BYTES)].join(', ')}]`,
  `<Buffer ${SPACED}>`,
  `0000000015${HEX}`,
];
const DESCRIPTIONS = [LINE, TEXT, `goo.gle/debugstr  ${LINE}`, `goo.gle/debugproto\n${TEXT}`, JSON_TEXT];

const SURROUNDINGS = [
  (v) => `2025-02-11 09:14:55.120331: I tensorflow/core/rpc.cc:212] got response: ${v}`,
  (v) => `I0412 08:15:02.441870 140213 poll.py:93] ${v}\nI0412 08:15:03.000001 140213 poll.py:97] done in 1001 ms`,
  (v) => `ts=1739265295 level=info trace=4bf92f3577b34da6a3ce929d0e0e4736 id=1001 body=${v} peer=10.0.0.8:8470`,
  (v) => `\x1b[32mINFO\x1b[0m [main] c.e.Poller - reply ${v}`,
  (v) => `>>> print(reply)\n${v}\n>>> `,
  (v) => `In [7]: reply\nOut[7]: ${v}\n\nIn [8]: `,
  (v) => `user@host:~/run$ ./poll --once\n${v}\nuser@host:~/run$ `,
  (v) => `{'worker_0': ${v}, 'retries': 3}`,
  (v) => `Reply(ok=True, body=${v})`,
  (v) => `Here's what I get:\n\n\`\`\`\n${v}\n\`\`\`\n\nIsn't that odd?`,
  (v) => `On Monday you wrote:\n${v.replace(/^/gm, '> ')}`,
  (v) => `starting\n${v}`.replace(/^/gm, '2025-02-11T09:14:55.1203310Z '),
  (v) => JSON.stringify({ severity: 'INFO', insertId: '1a2b3c4d', message: `got ${v}` }),
  (v) => JSON.stringify({ request: { id: 1001, payloads: [v] } }, null, 2),
  (v) => `# saved from the log\n${v}`,
  (v) => `Feb 11 09:14:55 tpu-vm-0 python3[1200]: ${v}`,
  (v) => `reply: ${v}`,
  (v) => `*** 1. row ***\n  id: 12\nbody: ${v}\n1 row in set (0.00 sec)`,
  (v) => JSON.stringify({ topic: 't', offset: 1012, value: v }),
];

describe.each([...VALUES, ...DESCRIPTIONS])('%j', (payload) => {
  it('is found in any surroundings, however they were saved', async () => {
    for (const text of SURROUNDINGS.map((around) => around(payload))) {
      for (const saved of [text, Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}\r\n`, 'utf16le')]) {
        expect.soft((await read(saved, TYPE)).hex, text).toBe(HEX);
      }
    }
  });
});

it.each([
  `$ xxd reply.bin\n${XXD}\n$ `,
  `reply (21 bytes):\n${XXD}\nclosing`,
  XXD.replace(/^/gm, 'I0412 08:15:02.441870 2290 dump.cc:69] '),
  `// reply\nstatic const unsigned char pkt1[21] = { /* Packet 4 */\n${[...BYTES].map((byte, at) => `0x${byte.toString(16)},${at % 8 === 7 ? ' /* .... */\n' : ' '}`).join('')}\n};`,
  ` id | reply\n----+------\n  7 | \\x${HEX}\n(1 row)\n`,
  `-[ RECORD 1 ]---\nid    | 7\nreply | \\x${HEX}\n`,
  `+----+------+\n| id | body |\n+----+------+\n| 12 | 0x${HEX} |\n+----+------+\n1 row in set (0.00 sec)`,
  `id,reply\n1001,${BASE64}\n`,
  `INSERT INTO replies VALUES(7,X'${HEX}');`,
  `'\\x${HEX}'::bytea`,
  `{"hostname": "proxy", "body": "\\\\x${HEX}"}`,
  `{"event": ${JSON_TEXT}}`,
  `grpc-status-details-bin: ${BASE64}`,
  `payload:\n  ${HEX.slice(0, 32)}\n  ${HEX.slice(32)}\ndone`,
  `W0412 x.cc:9] bad reply ${OCTAL}`,
  `WorkerHeartbeatResponse{${LINE}}`,
  `len=21 data=${HEX}`,
  `INFO:tensorflow:Using config: {'_model_dir': '/tmp/x', '_reply': ${TEXT}, '_keep': 5}`,
  `x.cc:1] Created -> device: 0, hostname: Tesla T4, bus id: 4\n[${TEXT}]`,
  `x.cc:1] data: ${SPACED.slice(0, 29)}\nx.cc:1] data: ${SPACED.slice(30)}`,
  `t.cc:9] DATA: 00 00 00 04 01 00 00 00 00 '.........'\nt.cc:9] DATA: 00 00 1a 00 01 00 00 00 01 00 00 00 00 15 ${SPACED} '...'`,
  XXD.replace(/^/gm, '// '),
  `data = bytes([\n    ${BYTES.subarray(0, 2).join(', ')},  # status\n    ${BYTES.subarray(2).join(', ')},\n])`,
  `POST /poll body=${HEX} 1234 ms`,
  `reply=[${BYTES.join(' ')}] err=<nil>`,
  `Row(id=7, value=bytearray(${PYTHON}))`,
  `|  1|[${SPACED.toUpperCase()}]|`,
  `<reply>${BASE64}</reply>`,
  `${TEXT}>>> `,
  TEXT.replace(/^(?=.)/gm, (_, at) => `I0412 08:15:02.${441000 + at} 2290 dump.cc:69] `),
  TEXT.replace(/^(?=.)/gm, '[rank0]: '),
  JSON.stringify(JSON.parse(JSON_TEXT), null, 2).replace(/^/gm, '(Worker pid=2290) '),
  `id,body\n7,"${LINE.replaceAll('"', '""')}"`,
  `id,body\n7,"${JSON_TEXT.replaceAll('"', '""')}"\n`,
  `HEADERS: headers=GrpcHttp2ResponseHeaders[:status: 200]\nDATA: length=26 bytes=0000000015${HEX}\nPING: bytes=1234`,
])('takes the message out of %j', async (text) => {
  for (const saved of asSaved(text)) expect((await read(saved, TYPE)).hex).toBe(HEX);
});

it.each([
  `a | \\x${HEX}\nb | \\x${OTHER}\n(2 rows)`,
  `start\nrecv data=${HEX}\nidle for 1001 ms\nrecv data=${OTHER}\n`,
  `recv data=${HEX}\nrecv data=${OTHER}\nidle\n`,
  `recv bytes=0000000015${HEX}\nrecv bytes=0000000005${OTHER}\n`,
  `{"instances": [{"b64": "${BASE64}"}, {"b64": "CAEaAWI="}]}`,
  String.raw`INFO replies: [${PYTHON}, b'\x08\x01\x1a\x01b']`,
  `id,body\n1,${BASE64}\n2,CAEaAWI=\n`,
  `[{"data": "${BASE64}"}, {"data": "CAEaAWI\\u003d"}]`,
  `replies:\n${HEX}\n${OTHER}\n`,
  `[${TEXT}, health_status: RECEIVED_SHUTDOWN_SIGNAL\nhostname: "b"\n]`,
  `x.cc:1] got ${LINE}\nx.cc:1] got health_status: RECEIVED_SHUTDOWN_SIGNAL hostname: "b"`,
  `[${JSON_TEXT}, {"healthStatus": 1, "hostname": "b"}]`,
  `2025-02-11T09:14:55Z ${LINE}\n2025-02-11T09:14:56Z health_status: 1 hostname: "b"\n`,
  `>>> for reply in replies: print(reply)\n${TEXT}\nhealth_status: 1\nhostname: "b"\n\n>>> `,
])('takes several messages out of %j', async (text) => {
  for (const saved of asSaved(text)) expect((await read(saved, TYPE)).hex).toBe(`${HEX} ${OTHER}`);
});

it.each([
  [`id=0801 data=${HEX.slice(0, 14)}...`, /ellipsis/],
  [`got ${BASE64.slice(0, 12)} [truncated]`, /ellipsis/],
  [`got ${HEX.slice(0, 14)} (21 bytes)`, /says 21 bytes, but holds 7/],
  [`size=21 data=${HEX.slice(0, 14)}`, /says 21 bytes, but holds 7/],
  [`got ${HEX.slice(0, 14)} <14 bytes omitted>`, /truncated/],
  [`got ${HEX.slice(0, 14)} (first 7 of 21 bytes)`, /truncated/],
  ['x.cc:1] got health_status: OK [14 more bytes]', /line 1/],
  [`frame=ffff${HEX}[...]`, /truncated/],
  [`id,body\n1,${HEX}\n2,ff${HEX}f\n`, /line 3/],
  [`got ${SPACED.replace('03 ', '03\u200b ')}`, /line 1/],
  [HEX.replace('0803', '0803;'), /line 1, column 5/],
  [`x.cc:1] got: \u200b${TEXT}`, /column 14: .*U\+200B/],
  [`x.cc:1] got: ${TEXT.replace('host', 'ho\u00adst')}`, /line 5/],
  ['x.cc:1] got: health_status OK hostname: "a"', /column 28/],
  [`${BASE64.slice(0, 10)};${BASE64.slice(10)}`, /line 1, column 11/],
  [`got ${PYTHON.slice(0, 30)}`, /never closed/],
  [`len=21 data=${HEX.slice(0, 14)}`, /says 21 bytes, but holds 7/],
  ['reply: Uint8Array(8) [ 8, 2 ] received', /says 8 bytes, but holds 2/],
  [`recv data=${HEX}\nrecv data=${HEX}\nrecv data=${HEX}0\n`, /line 3, .*odd number/],
  [`start\nrecv data=${HEX}\nrecv data=${HEX}0\n`, /line 3, .*odd number/],
  ['data: 08 03 12 0x3 1z b6 02', /column 21: expected a hex digit/],
  ['0803\u200b1a0162', /column 5: .*invisible character U\+200B/],
  ['sent=0801 got=0802', /ambiguous.*sent=.*got=/],
  ['x.cc:1] reply: health_status: OK hostnam: "a"', /line 1, column 34: .*hostnam/],
  ['x.cc:1] reply:\nhealth_status OK\nhostname: "a"', /line 2/],
  ['x.cc:1] reply: health_status: OK\nhostname "a"', /line 2/],
  ['x.cc:1] reply: health_status: OK worker_log { step: 3', /line 1/],
  ['x.cc:1] reply: health_status: OK hostname: "a" ...', /line 1/],
])('refuses %j', async (text, reason) => {
  expect((await read(text, TYPE)).error).toMatch(reason);
});

describe.each([TYPE, undefined])('junk between two fields, with the type %s', (type) => {
  const [status, log, host] = ['0803', '120310b602', HEX.slice(14)];
  it.each([
    `got ${status}z ${log}${host}`,
    `${status}${log}=${host}`,
    `data=${status}${log} and ${host}`,
    `got ${status}\n${log}\n${host.replace('61', '6z 1')}`,
    `got ${SPACED.replace('1a', 'and 1a')}`,
    `got ${BASE64.slice(0, 10)}\n\n${BASE64.slice(10)}`,
    `got [${BYTES.subarray(0, 7).join(', ')}], ${BYTES.subarray(7).join(', ')}]`,
    `x.cc:1] got ${TEXT.replace('hostname', 'z hostname')}`,
    `x.cc:1] got ${TEXT.replace('worker_log', 'z worker_log')}`,
    `x.cc:1] got ${TEXT.replace('health_status:', 'health_status\n\n:')}`,
    `x.cc:1] got ${LINE.replace('hostname', 'host | name')}`,
    `x.cc:1] got ${LINE.replace('SHUTTING', 'SHUT TING')}`,
  ])('never leaves a part of %j to be taken', async (text) => {
    const { error, hex } = await read(text, type);
    if (hex !== HEX) expect(error).toMatch(/^input: /);
  });
});

it('takes a line that is wire format by chance for the text that it is', async () => {
  expect((await read('(CAISBAjg1AM=,)\n')).hex).toBe('0802120408e0d403');
});

it('takes a list of messages with no colon for text format', async () => {
  expect((await read('node [{ name: "a" }, { name: "b" }]', 'GraphDef')).hex).toBe('0a030a01610a030a0162');
});

it('reads a live log without waiting for more of it', async () => {
  const arrived = Buffer.from(`starting\nrecv data=${HEX}\nidle\nrecv data=${OTHER}\n`);
  const wait = () => expect.fail('waited');
  const peek = (count) => (count > arrived.length ? wait() : arrived);
  const input = { name: 'in', peek, readAll: wait, chunks: () => [arrived] };
  expect((await read(input, TYPE)).hex).toBe(`${HEX} ${OTHER}`);
});

it('still joins a wrapped value that follows whole ones', async () => {
  const log = `starting\nrecv data=${HEX}\nrecv data=${HEX}\nrecv data=${HEX.slice(0, 32)}\n${HEX.slice(32)}\n`;
  expect((await read(log, TYPE)).messages).toEqual([HEX, HEX, HEX]);
});

it('joins fields that a logger printed a line each, until one comes again', async () => {
  const message = '[rank0]: health_status: 1\n[rank0]: hostname: "b"\n';
  for (const saved of asSaved(message + message)) expect((await read(saved, TYPE)).messages).toEqual([OTHER, OTHER]);
});

it('keeps an empty first item of a logged list', async () => {
  expect((await read(`x] got [b'', ${PYTHON}]`, TYPE)).messages).toEqual(['', HEX]);
});

it('does not make one stream of a request and its response', async () => {
  const log = `x] req=0802120408e0d403 resp=${HEX}`;
  expect((await read(log)).error).toMatch(/ambiguous.*req=.*resp=/);
  expect((await read(log, TYPE)).hex).toBe(HEX);
});

it('says what it took', async () => {
  expect((await read(`x payload=${HEX}`, TYPE)).notices).toEqual(['read in as hex, taking what follows payload=']);
  expect((await read(`x] ${LINE}`, TYPE)).notices).toEqual(['read in as text format, leaving out the text around it']);
});

it.each([
  `x.cc:1] body=${HEX}`,
  `step: 5 tensor: ${LINE}`,
  JSON.stringify({ msg: `got ${LINE}` }),
  `Using config: {'a': ${TEXT}}`,
  `x.cc:1] reply: ${LINE}`,
  `x.cc:1] reply: ${JSON_TEXT}`,
])('finds the type too in %j', async (text) => expect(await read(text)).toMatchObject({ hex: HEX, type: TYPE }));

describe('where only text is wanted', () => {
  const encode = (text) => [...describedMessages(inputOf('in', text), new Schema().findType(TYPE), {})].flat();

  it.each(['goo.gle/debugonly \n', ''])('%j is an empty message', (text) => expect(encode(text)).toHaveLength(1));

  it.each([
    'hostnam: "a" health_status: OK',
    'health_status OK\nhostname: "a"',
    'helth_status 1\nhostname: "a"',
    'hostname: "a" }',
    'hostname: "a"\nHealth_status: OK',
    '\u200bhealth_status: OK\nhostname: "a"',
    'reply { hostname: "a" }',
    '{"hostname": "a", "reply": {"hostname": "b"}}',
    'I1 x.cc:1] health_status: SHUTTING_DOWN\n]hostname: "a"',
  ])('the mistake in %j is not taken for surroundings', (text) => expect(() => encode(text)).toThrow(/^in: line/));
});

it('reads a long log a line at a time', async () => {
  const log = Buffer.from(
    `starting\n${`idle for 1001 ms\nrecv id=1002 data=${OTHER}${HEX.slice(4, 14)}\n`.repeat(5000)}`,
  );
  const input = { ...inputOf('in', log), readAll: () => expect.fail('held it all') };
  expect((await read(input, TYPE)).messages).toEqual(Array(5000).fill(OTHER + HEX.slice(4, 14)));
});
