// Claude Code runs this hook when it would ask for permission to edit a file. The hook allows edits to a project's
// configuration files. For any other file it prints nothing, so the edit is denied.
import { existsSync, lstatSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** Never allowed: paths outside the project, the settings of git and of the agent, and secrets. */
const FORBIDDEN = /^(\.\.|\.git|\.claude.*|\.mcp\.json|\.env(\.(?!example$|sample$).*)?)$/i;
/** The files that Claude Code asks about by default. If it asks about another file, a user's rule is the cause. */
const CONFIGURATION = /^\.|^(lefthook|bunfig|pyrightconfig|(gradle|maven)-wrapper)\./i;

/** Resolves links in a path that may not exist yet. A broken link throws, so the edit is not allowed. */
const real = (path: string): string =>
  existsSync(path) || lstatSync(path, { throwIfNoEntry: false })
    ? realpathSync(path)
    : join(real(dirname(path)), basename(path));

const [, , workspace = ''] = process.argv;
const request: { tool_input?: { file_path?: string; notebook_path?: string } } = JSON.parse(readFileSync(0, 'utf8'));
const path = relative(
  real(workspace),
  real(resolve(workspace, request.tool_input?.file_path ?? request.tool_input?.notebook_path ?? '..')),
);
const parts = path.split(sep);
if (!isAbsolute(path) && !parts.some((part) => FORBIDDEN.test(part)) && parts.some((part) => CONFIGURATION.test(part)))
  console.log(
    JSON.stringify({ hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } }),
  );
