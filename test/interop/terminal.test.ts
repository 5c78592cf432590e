import { expect, test } from 'vitest';
import { start } from '../support/cli.ts';
import { PYTHON } from './support/peers.ts';

// Node cannot open a terminal. SIGUSR1 is passed on after any SIGINT before it, so its answer is a complete count.
const SCRIPT = `
import os, pty, signal, sys

COUNTER = '''
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGUSR1})
print("ready", flush=True)
count = 0
while signal.sigwait({signal.SIGINT, signal.SIGUSR1}) == signal.SIGINT:
    count += 1
    print("interrupted", flush=True)
os._exit(count)
'''
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("tfwire", ["tfwire", "sim", "run", "--", sys.executable, "-c", COUNTER])

def expect(word):
    seen = b""
    while word not in seen:
        seen += os.read(terminal, 1024)

expect(b"ready")
if sys.argv[1] == "Ctrl-C":
    os.write(terminal, b"\\x03")
else:
    os.killpg(pid, signal.SIGINT)
expect(b"interrupted")
os.kill(pid, signal.SIGUSR1)
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`;

test.each(['Ctrl-C', 'SIGINT to the job'])('on a terminal, %s reaches the command of sim run once', async (way) => {
  expect(await start(PYTHON, ['-c', SCRIPT, way]).done).toMatchObject({ status: 0, stdout: '1\n' });
});
