import { tmpdir } from 'node:os';
import { type Captured, capture } from '../../system/process/process.js';
import { findProgram } from '../../system/process/shell.js';
import type { KnownCli, Login } from './cli-spec.js';
import { tooOld, versionIn } from './versions.js';

export interface Diagnosis {
  name: string;
  installed: boolean;
  version?: string;
  testedVersion: string;
  login: Login;
  fix?: string;
}

/** Checks that a CLI is installed, new enough and logged in, without calling a model. */
export async function diagnose(spec: KnownCli): Promise<Diagnosis> {
  const { name, program, testedVersion } = spec;
  const absent: Diagnosis = { name, installed: false, testedVersion, login: 'unknown', fix: spec.installFix };
  if (!findProgram(program)) return absent;
  // The CLI runs outside the project, so that the project's settings and hooks do not affect the answer.
  const ask = (...args: string[]): Promise<Captured> =>
    capture({ command: program, args, cwd: tmpdir(), input: '', timeoutMs: 60_000 });
  const { stdout, exitCode } = await ask('--version');
  if (exitCode !== 0) return { ...absent, fix: `It is on PATH but does not start. ${spec.installFix}` };
  const version = versionIn(stdout);
  const old = tooOld(spec, version);
  if (old) return { name, installed: true, version, testedVersion, login: 'unknown', fix: `${old.message} ${old.fix}` };
  const login = await spec.login(ask, process.env);
  return { name, installed: true, version, testedVersion, login, fix: login === 'no' ? spec.loginFix : undefined };
}
