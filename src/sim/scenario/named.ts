/** The scenarios that ship with tfwire, as `sim scenarios NAME` prints them. Each opens with its description. */
export const NAMED_SCENARIOS: ReadonlyMap<string, string> = new Map([
  [
    'training',
    `description: "A model learns: step, loss, accuracy and a matrix of weights"
workers: 1
cores: 2
outfeed { steps: 5 }
`,
  ],
  [
    'lame-worker',
    `description: "Worker 1 of 4 reports INTERNAL_ERROR, and goes on serving"
workers: 4
cores: 2
outfeed { steps: 10 }
fault { worker: 1 internal_error { message: "Bad hardware status: 0x1" } }
`,
  ],
  [
    'preemption',
    `description: "Worker 1 of 4 is preempted at step 5, and ends 2s later"
workers: 4
cores: 2
outfeed { steps: 40 pace: "100ms" }
# Under WAIT_FOR_COORDINATOR it stays, lame, until it is told to shut down.
fault { worker: 1 at_step: 5 preempt { grace: "2s" } }
`,
  ],
  [
    'silent-crash',
    `description: "Worker 1 of 2 dies at step 5, with no warning"
workers: 2
cores: 2
outfeed { steps: 10 }
fault { worker: 1 at_step: 5 crash {} }
`,
  ],
  [
    'restart',
    `description: "Worker 1 of 2 restarts at step 5, and loses its sessions"
workers: 2
cores: 2
outfeed { steps: 10 }
fault { worker: 1 at_step: 5 restart {} }
`,
  ],
  [
    'hang',
    `description: "Worker 1 of 2 stops answering at step 5"
workers: 2
cores: 2
outfeed { steps: 10 }
fault { worker: 1 at_step: 5 hang {} }
`,
  ],
  [
    'stalled-outfeed',
    `description: "The outfeed stops at step 5, while heartbeats stay OK"
workers: 1
cores: 2
outfeed { steps: 10 }
fault { at_step: 5 stall {} }
`,
  ],
  [
    'flaky-rpc',
    `description: "The first two heartbeats fail with UNAVAILABLE"
workers: 1
cores: 2
outfeed { steps: 10 }
fault { fail { op: "WorkerHeartbeat" status: UNAVAILABLE times: 2 } }
`,
  ],
  [
    'straggler',
    `description: "Every call to worker 1 of 4 takes 200ms longer"
workers: 4
cores: 2
outfeed { steps: 10 }
fault { worker: 1 latency { delay: "200ms" } }
`,
  ],
  [
    'nan-loss',
    `description: "The loss is NaN from step 7 on"
workers: 1
cores: 2
outfeed { steps: 10 }
fault { at_step: 7 nan { tensor: 1 } }
`,
  ],
]);
