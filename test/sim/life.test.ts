import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { codec } from '../../src/schema/codec.ts';
import { WorkerHealth as Health, WorkerShutdownMode as Mode } from '../../src/schema/generated/messages.ts';
import { Life, MAX_LOG_EVENTS } from '../../src/sim/worker/life.ts';
import { fakeClock } from '../support/clock.ts';

const REQUEST = codec('tensorflow.WorkerHeartbeatRequest');

function living() {
  const clock = fakeClock();
  const life = new Life({ clock, hostname: 'host', step: () => 3, onChange() {} });
  const beat = (request = {}) => life.heartbeat(REQUEST.decode(REQUEST.encode(request)));
  return { clock, life, beat };
}

const arm = (timeoutMs, shutdownMode = Mode.WAIT_FOR_COORDINATOR) => ({ shutdownMode, watchdogConfig: { timeoutMs } });
const shutDown = (timeoutMs, exitCode) => ({ ...arm(timeoutMs, Mode.SHUTDOWN_AFTER_TIMEOUT), exitCode: { exitCode } });

describe('the watchdog', () => {
  test('is off until it is armed', () => {
    const { clock, life, beat } = living();
    expect(beat()).toEqual({ healthStatus: Health.OK, workerLog: [], hostname: 'host' });
    clock.advance(1e10);
    expect(life.state).toBe('running');
  });

  test('is renewed by an empty request, which changes nothing else', () => {
    const { clock, life, beat } = living();
    const armed = beat(arm(1000));
    for (let ping = 0; ping < 5; ping++) {
      clock.advance(999);
      expect(beat()).toEqual(armed);
    }
    expect(life).toMatchObject({ state: 'running', mode: Mode.WAIT_FOR_COORDINATOR, watchdogMs: 1000 });
    clock.advance(1000);
    expect(life.ending).toEqual({ exitCode: 124, cause: 'no heartbeat for 1s' });
    expect(() => beat()).toThrow('has ended');
  });

  test('ends the worker with an exit code that was asked for', () => {
    const { clock, life, beat } = living();
    beat({ ...arm(10), exitCode: { exitCode: 0 } });
    clock.advance(10);
    expect(life.ending.exitCode).toBe(0);
  });

  test.each([-1, 0])('is disarmed by a timeout of %i', (timeoutMs) => {
    const { clock, life, beat } = living();
    beat(arm(1000));
    beat(arm(timeoutMs, Mode.NOT_CONFIGURED));
    clock.advance(1e10);
    expect(life.state).toBe('running');
  });

  test('keeps its timeout when only the mode is sent', () => {
    const { clock, life, beat } = living();
    beat(arm(1000, Mode.DEFAULT));
    beat({ shutdownMode: Mode.WAIT_FOR_COORDINATOR });
    clock.advance(1000);
    expect(life.state).toBe('ended');
  });
});

describe('a preemption', () => {
  test('is reported, and ends the worker after its grace however often it is pinged', () => {
    const { clock, life, beat } = living();
    life.preempt(5000);
    clock.advance(4999);
    expect(beat({ shutdownMode: Mode.NOT_CONFIGURED }).healthStatus).toBe(Health.RECEIVED_SHUTDOWN_SIGNAL);
    clock.advance(1);
    expect(life.ending).toEqual({ exitCode: 143, cause: 'preempted' });
  });

  test.each(['before', 'after'])('waits for a coordinator that asked for that %s it', (when) => {
    const { clock, life, beat } = living();
    if (when === 'after') life.preempt(5000);
    beat({ shutdownMode: Mode.WAIT_FOR_COORDINATOR });
    life.preempt(5000);
    clock.advance(1e10);
    expect(beat().healthStatus).toBe(Health.RECEIVED_SHUTDOWN_SIGNAL);
    beat(shutDown(1000, 42));
    clock.advance(1000);
    expect(life.ending.exitCode).toBe(42);
  });

  test('leaves the watchdog running while it waits', () => {
    const { clock, life, beat } = living();
    beat(arm(60_000));
    life.preempt(5000);
    clock.advance(60_000);
    expect(life.ending.exitCode).toBe(124);
  });

  test('counts down again when the coordinator lets go', () => {
    const { clock, life, beat } = living();
    beat(arm(-1));
    life.preempt(5000);
    clock.advance(60_000);
    beat(arm(-1, Mode.NOT_CONFIGURED));
    expect(life.endsInMs).toBe(5000);
  });

  test('is called off by recovery', () => {
    const { clock, life, beat } = living();
    life.preempt(5000);
    life.recover();
    clock.advance(1e10);
    expect(beat().healthStatus).toBe(Health.OK);
  });
});

describe('a shutdown', () => {
  test('is reported at once, and can be neither put off by pings nor withdrawn', () => {
    const { clock, life, beat } = living();
    beat(arm(100));
    expect(beat(shutDown(2000, 7)).healthStatus).toBe(Health.SHUTTING_DOWN);
    clock.advance(1999);
    life.recover();
    life.failInternally('late');
    expect(beat(arm(-1, Mode.NOT_CONFIGURED)).healthStatus).toBe(Health.SHUTTING_DOWN);
    clock.advance(1);
    expect(life.ending).toEqual({ exitCode: 7, cause: 'shut down on request' });
  });

  test('with no timeout of its own takes that of the watchdog', () => {
    const { life, beat } = living();
    beat(arm(9000));
    beat({ shutdownMode: Mode.SHUTDOWN_AFTER_TIMEOUT });
    expect(life.endsInMs).toBe(9000);
  });

  test('with no delay leaves time to fetch the answer, unless its caller has gone', () => {
    const [stays, leaves] = [living(), living()];
    for (const { beat } of [stays, leaves]) beat(shutDown(0, 0));
    leaves.life.lastCallerLeft();
    for (const { clock } of [stays, leaves]) clock.advance(499);
    expect([stays.life.state, leaves.life.state]).toEqual(['shutting-down', 'ended']);
    stays.clock.advance(1);
    expect(stays.life.state).toBe('ended');
  });
});

test('an unknown mode is refused and changes nothing', () => {
  const { life, beat } = living();
  expect(() => beat(arm(5, 9))).toThrow('9 is not a WorkerShutdownMode');
  expect(life.watchdogMs).toBeUndefined();
});

test('worker_log tells what happened, and keeps the newest events', () => {
  const { clock, life, beat } = living();
  clock.advance(1500);
  life.failInternally('overheated');
  expect(beat()).toMatchObject({
    healthStatus: Health.INTERNAL_ERROR,
    workerLog: [
      { wallTime: 1_700_000_001.5, step: 3, logMessage: { level: 40, message: 'internal error: overheated' } },
    ],
  });
  for (let ms = 101; ms <= 300; ms++) beat(arm(ms));
  expect(beat().workerLog).toHaveLength(MAX_LOG_EVENTS);
  expect(beat().workerLog.at(-1).logMessage.message).toBe('watchdog set to 300ms');
});

test('whatever happened, an end is final and leaves no timer, and a restart leaves no setting', () => {
  const event = fc.oneof(
    fc.tuple(fc.integer({ min: -1, max: 900 }), fc.nat(3)).map(
      ([ms, mode]) =>
        ({ beat }) =>
          beat(arm(ms, mode)),
    ),
    fc.nat(900).map(
      (ms) =>
        ({ life }) =>
          life.preempt(ms),
    ),
    fc.nat(400).map(
      (ms) =>
        ({ clock }) =>
          clock.advance(ms),
    ),
    fc.constantFrom('failInternally', 'recover', 'lastCallerLeft').map(
      (name) =>
        ({ life }) =>
          life[name]('why'),
    ),
  );
  fc.assert(
    fc.property(fc.array(event, { maxLength: 20 }), (events) => {
      const world = living();
      const { life, clock, beat } = world;
      for (const happen of events) if (!life.ending) happen(world);
      life.end(1, 'crashed');
      const { ending } = life;
      life.preempt(1);
      life.failInternally('late');
      life.recover();
      expect([life.state, life.ending, clock.pending]).toEqual(['ended', ending, 0]);
      life.restart();
      expect([beat().healthStatus, life.mode, clock.pending]).toEqual([Health.OK, Mode.NOT_CONFIGURED, 0]);
    }),
    { seed: 5 },
  );
});
