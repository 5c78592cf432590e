import { signalStatus } from '../exit.ts';
import { isTerminal, STDIN } from './terminal.ts';

/** The alternate screen, no cursor, and lines cut at the edge instead of wrapped. */
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l';
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l';
const HOME = '\x1b[H';
const CLEAR_LINE = '\x1b[2K';
const CLEAR_BELOW = '\x1b[J';

/** In raw mode the terminal passes these keys on instead of sending their signals. */
const SIGNAL_KEYS: Readonly<Record<string, NodeJS.Signals>> = {
  '\x03': 'SIGINT',
  '\x1a': 'SIGTSTP',
  '\x1c': 'SIGQUIT',
};

/** Takes over the terminal, and gives it back as it was when closed, suspended, or when the process ends. */
export class FullScreen {
  /** Set when the user has pressed q. */
  isDismissed = false;
  private isShowing = false;
  private readonly keyboard = isTerminal(STDIN) ? process.stdin : undefined;
  private readonly listeners: [NodeJS.EventEmitter | undefined, string, (data: Buffer) => void][] = [
    [this.keyboard, 'data', (keys) => this.press(keys.toString())],
    [process.stdout, 'resize', () => this.draw()],
    [process, 'exit', () => this.show(false)],
    [process, 'SIGQUIT', () => process.exit(signalStatus('SIGQUIT'))],
    [process, 'SIGTSTP', () => this.suspend()],
    [process, 'SIGCONT', () => this.show(true)],
  ];

  constructor(private readonly render: (size: { columns: number; rows: number }) => string[]) {
    for (const [emitter, event, listener] of this.listeners) emitter?.on(event, listener);
    // A terminal that has been hung up refuses every write, and SIGHUP is then on its way.
    for (const stream of [process.stdout, this.keyboard]) stream?.on('error', () => {});
    this.show(true);
  }

  draw(): void {
    if (!this.isShowing) return;
    const [columns, rows] = [process.stdout.columns || 80, process.stdout.rows || 24];
    const lines = this.render({ columns, rows }).slice(0, rows);
    const rest = lines.length < rows ? `\r\n${CLEAR_BELOW}` : '';
    process.stdout.write(HOME + lines.map((line) => CLEAR_LINE + line).join('\r\n') + rest);
  }

  close(): void {
    for (const [emitter, event, listener] of this.listeners) emitter?.off(event, listener);
    this.show(false);
    this.keyboard?.pause();
  }

  private show(isShowing: boolean): void {
    if (isShowing === this.isShowing) return;
    this.isShowing = isShowing;
    this.keyboard?.setRawMode(isShowing);
    process.stdout.write(isShowing ? ENTER : LEAVE);
  }

  private press(keys: string): void {
    for (const key of keys) {
      if (key === 'q') this.isDismissed = true;
      else if (SIGNAL_KEYS[key]) process.emit(SIGNAL_KEYS[key], SIGNAL_KEYS[key]);
    }
  }

  /** Stops the whole job, as the key would have, so that the shell takes the terminal back. */
  private suspend(): void {
    if (process.platform === 'win32') return;
    this.show(false);
    process.kill(0, 'SIGSTOP');
  }
}
