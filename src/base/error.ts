/** What went wrong, in the terms a script cares about. The CLI maps each kind to an exit status. */
export type ErrorKind = 'check' | 'usage' | 'input' | 'unreachable' | 'timeout' | 'refused' | 'lame' | 'io';

export interface ErrorDetails {
  /** The likely fix, shown on its own line. */
  hint?: string | undefined;
  cause?: unknown;
}

/** Every failure we expect. Anything else that reaches the top is a bug. */
export class TfwireError extends Error {
  readonly kind: ErrorKind;
  readonly hint: string | undefined;

  constructor(kind: ErrorKind, message: string, { hint, cause }: ErrorDetails = {}) {
    super(message, { cause });
    this.kind = kind;
    this.hint = hint;
  }

  /** The same error with a place in front: inner code knows the reason, and its caller knows where. */
  at(place: string): TfwireError {
    return new TfwireError(this.kind, `${place}: ${this.message}`, { hint: this.hint, cause: this });
  }
}

/** Runs `work`, naming `place` in any expected error it throws. */
export function within<T>(place: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof TfwireError ? error.at(place) : error;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a Node system error, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Turns a failed file operation into "cannot read x: no such file or directory". */
export function fileError(action: 'read' | 'write', path: string, cause: unknown): TfwireError {
  const reason = /^[A-Z]+: ([^,]+)/.exec(messageOf(cause))?.[1] ?? messageOf(cause);
  return new TfwireError('io', `cannot ${action} ${path}: ${reason}`, { cause });
}

/** Runs one operation on a file. A failure that is not already an error of ours becomes a `fileError`. */
export function onFile<T>(action: 'read' | 'write', path: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw error instanceof TfwireError ? error : fileError(action, path, error);
  }
}
