import { lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { messageOf, systemCode } from '../../../../base/error.ts';
import { Code, RpcError } from '../../../../rpc/status.ts';
import { CheckpointError } from '../../../../tensor/formats/checkpoint/bundle.ts';
import { invalid } from '../../errors.ts';

const MAX_PATH_LENGTH = 4096;

const CODES: Record<string, number> = {
  ENOENT: Code.NOT_FOUND,
  EACCES: Code.PERMISSION_DENIED,
  EPERM: Code.PERMISSION_DENIED,
  EROFS: Code.PERMISSION_DENIED,
  ENOSPC: Code.RESOURCE_EXHAUSTED,
  EDQUOT: Code.RESOURCE_EXHAUSTED,
  EMFILE: Code.RESOURCE_EXHAUSTED,
  ENAMETOOLONG: Code.INVALID_ARGUMENT,
};

/** The directory below which ops may touch files. Anyone who can reach the simulator's ports can run those ops. */
export class Storage {
  constructor(private readonly directory: string | undefined) {}

  /** The real path of a file that is, or would be, below the directory. Ops open no other paths. */
  locate(path: string): string {
    if (this.directory === undefined) {
      throw denied(`The simulator touches no files, such as ${path}, unless it is started with --storage DIR.`);
    }
    if (path.length > MAX_PATH_LENGTH || path.includes('\0')) throw invalid('A path is too long, or has a NUL in it.');
    const local = path.replace(/^file:\/\//, '');
    const root = realPath(this.directory);
    const real = /^\w+:\/\//.test(local) ? undefined : realPath(local);
    if (root && real && isWithin(root, real)) return real;
    throw denied(
      `${path} is not below ${this.directory} once links are resolved. Start the simulator with a --storage DIR that holds it.`,
    );
  }

  isRoot(located: string): boolean {
    return located === realPath(this.directory!);
  }
}

function denied(message: string): RpcError {
  return new RpcError(Code.PERMISSION_DENIED, message);
}

function isWithin(directory: string, path: string): boolean {
  const way = relative(directory, path);
  return !isAbsolute(way) && way.split(sep)[0] !== '..';
}

/** Resolves the part that exists. Undefined for a path through a link that leads nowhere, whose target a write would make. */
function realPath(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    const parent = dirname(path) === path ? undefined : realPath(dirname(path));
    const joined = parent && join(parent, basename(path));
    return joined && !isLink(joined) ? joined : undefined;
  }
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** Gives the failures of `work` the codes that TensorFlow has for them. */
export function withFileErrors<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof RpcError) throw error;
    if (error instanceof CheckpointError) {
      throw new RpcError(Code[error.status], error.hint ? `${error.message}; ${error.hint}` : error.message);
    }
    const code = systemCode(error) ?? systemCode((error as Error).cause);
    throw code?.startsWith('E') && !code.startsWith('ERR_')
      ? new RpcError(CODES[code] ?? Code.FAILED_PRECONDITION, messageOf(error))
      : error;
  }
}
