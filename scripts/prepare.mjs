// npm runs this after `npm ci`, before packing, and in its temporary clone when installing from git.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const { npm_config_global, npm_config_install_links, npm_execpath } = process.env;

if (npm_config_global === 'true' && npm_config_install_links !== 'true' && /git-clone/.test(process.cwd())) {
  console.error(
    'Without --install-links, npm would link ralphss to a temporary clone and then delete that clone. Run:\n' +
      '  npm install --global --install-links <the same git URL>',
  );
  process.exit(1);
}

// A global install leaves out the development tools.
if (!existsSync('node_modules/typescript')) {
  const install = ['install', '--global=false', '--prefix', '.', '--include=dev', '--ignore-scripts'];
  execFileSync(process.execPath, [npm_execpath, ...install], { stdio: 'inherit' });
}

await import('./compile.mjs');
