/** Something that the user must fix. It is shown as its message and its fix, never with a stack trace. */
export class UserError extends Error {
  override readonly name = 'UserError';
  readonly fix: string | undefined;
  /** 2 for bad usage or input, 3 when the machine needs setting up. */
  readonly exitCode: 2 | 3;

  constructor(message: string, fix?: string, exitCode: 2 | 3 = 2) {
    super(message);
    this.fix = fix;
    this.exitCode = exitCode;
  }
}

export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const SYSTEM_FAULTS: Record<string, [cause: string, fix: string]> = {
  ENOSPC: ['The disk is full', 'Free some space and try again.'],
  EDQUOT: ['The disk quota is used up', 'Free some space and try again.'],
  EFBIG: ['A file reached the size limit', 'Raise the limit (`ulimit -f`) and try again.'],
  EACCES: ['Permission denied', 'Check the owner and mode of that path.'],
  EPERM: ['Permission denied', 'Check the owner and mode of that path.'],
  EROFS: ['The file system is read-only', 'Work in a folder that you can write to.'],
  ENOTDIR: ['A file stands where a folder is needed', 'Move that file away.'],
  EEXIST: ['A file stands where a folder is needed', 'Move that file away.'],
  EISDIR: ['A folder stands where a file is needed', 'Move that folder away.'],
  ENAMETOOLONG: ['A path is too long', 'Use a shorter name.'],
  ENOENT: ['A file or folder is missing', 'Put it back and try again.'],
};

/** Turns a system error into a message and a fix. Returns undefined for an error that must be a bug in ralphss. */
export function explainError(error: unknown): UserError | undefined {
  if (error instanceof UserError) return error;
  const fault = SYSTEM_FAULTS[errorCode(error) ?? ''];
  if (!fault) return undefined;
  const { path } = error as NodeJS.ErrnoException;
  return new UserError(path ? `${fault[0]}: ${path}` : `${fault[0]}.`, fault[1]);
}
