import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import fs from 'fs-extra';
import { findProgram } from '../../system/process/shell.js';
import type { HostEnv } from './cli-spec.js';

/** Creates and lists the caches of the installed package managers. A sandbox can open only a folder that exists. */
export function packageCaches(env: HostEnv): string[] {
  const isMac = process.platform === 'darwin';
  const home = (...parts: string[]): string => join(homedir(), ...parts);
  const xdg = env.XDG_CACHE_HOME ?? home('.cache');
  const cache = (name: string): string => join(isMac ? home('Library/Caches') : xdg, name);
  const cargo = env.CARGO_HOME ?? home('.cargo');
  const pnpm =
    env.PNPM_HOME ?? (isMac ? home('Library/pnpm') : join(env.XDG_DATA_HOME ?? home('.local/share'), 'pnpm'));
  const byProgram: Record<string, string[]> = {
    npm: [env.npm_config_cache ?? home('.npm')],
    pnpm: [join(pnpm, 'store'), cache('pnpm')],
    yarn: [cache(isMac ? 'Yarn' : 'yarn'), home('.yarn/berry')],
    bun: [home('.bun/install/cache')],
    pip3: [env.PIP_CACHE_DIR ?? cache('pip')],
    uv: [env.UV_CACHE_DIR ?? join(xdg, 'uv')],
    poetry: [cache('pypoetry')],
    cargo: [join(cargo, 'registry'), join(cargo, 'git')],
    go: [env.GOCACHE ?? cache('go-build'), env.GOMODCACHE ?? join(env.GOPATH?.split(':')[0] ?? home('go'), 'pkg')],
    java: [home('.m2/repository'), home('.gradle/caches'), home('.gradle/wrapper')],
    dotnet: [home('.nuget/packages')],
  };
  const wanted = Object.entries(byProgram).flatMap(([program, dirs]) => (findProgram(program, env.PATH) ? dirs : []));
  return wanted.filter(isAbsolute).filter((dir) => {
    try {
      fs.ensureDirSync(dir);
      return true;
    } catch {
      // A home folder that is read-only has no cache to open.
      return false;
    }
  });
}
