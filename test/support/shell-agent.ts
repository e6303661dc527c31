import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import fs from 'fs-extra';
import { expect } from 'vitest';
import { Project, planOf, until } from './project.ts';

/** What a turn's script can use. `$N` counts the calls, and `$F` is the last word of the next open task. */
const PRELUDE = `
echo >> "$FAKE_AGENT_DIR/count"
N=$(( $(wc -l < "$FAKE_AGENT_DIR/count") ))
cat > "$FAKE_AGENT_DIR/prompt-$N"
F=$(awk '/^- \\[ \\]/ { print $NF; exit }' "$RALPHSS_CHECKLIST" < /dev/null)
tick() {
  ticked=$(awk '!done && sub(/^- \\[ \\]/, "- [x]") { done = 1 } 1' "$RALPHSS_CHECKLIST")
  printf '%s\\n' "$ticked" > "$RALPHSS_CHECKLIST"
}
work() { [ -z "$F" ] || { echo "made $F" > "$F"; tick; }; }
commit() { git add -f -- "$@" && git commit -qm "Add $*" -- "$@"; }
status() { printf '%s\\n' ---RALPH_STATUS--- "$@" ---RALPH_STATUS---; }
mark() { touch "$FAKE_AGENT_DIR/$1"; }
await() { until [ -e "$FAKE_AGENT_DIR/$1" ] || [ ! -d "$FAKE_AGENT_DIR" ]; do sleep 0.02; done; }
hold() { mark held; await released; }
`;

/** A project whose agent is a few lines of shell, which start much sooner than the scripted `claude`. */
export class ShellProject extends Project {
  sh = (script) =>
    execFileSync('sh', ['-ec', script], { cwd: this.dir, env: this.env, encoding: 'utf8', stdio: 'pipe' }).trim();
  run = (...args) =>
    this.cli(['run', this.linked(this.job), '--agent-cmd', 'agent', ...args], { cwd: this.linked(this.dir) });
  turn = (script) => this.program('agent', `${PRELUDE}\n${script}\nexit 0`);
  prompt = (call) => this.mark(`prompt-${call}`);
  hook = (name, body) => this.write(`.git/hooks/${name}`, `#!/bin/sh\n${body}\n`, 0o755);
  short = (ref) => this.git('rev-parse', ref).slice(0, 7);
  /** The paths that a commit changed. */
  filesIn = (ref = 'HEAD') => this.git('show', '--format=', '--name-only', '--no-renames', ref).split('\n');
  held = () => until(() => this.hasMark('held'));
  release = () => fs.writeFileSync(join(this.base, 'released'), '');

  get callCount() {
    return this.hasMark('count') ? fs.readFileSync(join(this.base, 'count')).length : 0;
  }

  /** Why each file is left out of the commits, at the end. */
  get heldBack() {
    return Object.fromEntries((this.eventsOf('held-back').at(-1)?.files ?? []).map(({ path, why }) => [path, why]));
  }

  rename() {
    const moved = `${this.dir}-renamed`;
    fs.renameSync(this.dir, moved);
    [this.job, this.dir] = [this.job.replace(this.dir, moved), moved];
  }
}

/** A job whose turns run `turn`, in a project that the shell script `before` has prepared. */
export async function shellJob(turn, { before = '', plan = planOf(['a']), settings, ...options } = {}) {
  const project = new ShellProject(options);
  project.turn(turn);
  project.sh(before);
  return project.scaffold(plan, settings);
}

/** Likewise, for a job that works in the user's own checkout. */
export const inPlaceJob = (turn, options = {}) =>
  shellJob(turn, { ...options, settings: { worktree: false, ...options.settings } });

/** Adds the submodule `lib`, which holds lib.txt. */
export const WITH_SUBMODULE = `
git init -q ../lib; echo library > ../lib/lib.txt; git -C ../lib add .; git -C ../lib commit -qm Library
git -c protocol.file.allow=always submodule -q add "$PWD/../lib" lib; git commit -qm 'Add lib'
`;

/** The path that the first group of `pattern` finds in a run's output. */
export function pathIn({ all }, pattern) {
  expect(all).toMatch(pattern);
  return pattern.exec(all)[1];
}

export const numbered = (changes = {}) =>
  Array.from({ length: 20 }, (_, index) => `${changes[index + 1] ?? `line ${index + 1}`}\n`).join('');
