// Lends the project's installed packages to a side checkout, in such a way that they run that checkout's code.
import { basename, dirname, join, relative, resolve } from 'node:path';
import fs from 'fs-extra';
import { isInside } from '../../system/paths.js';

const VIRTUALENV_PART = /^(bin|Scripts|[Ll]ib|python\d.*|site-packages)$/;
const CACHE = /^(\.cache|\.vite.*|\.tmp|__pycache__)$/;
/** Such as `.prisma`, which a gate may write again from another commit. The exceptions are package stores. */
const GENERATED = /^\.(?!(pnpm|store|bun|deno)$)/;
const LONGEST_SCRIPT = 2 ** 18;

export interface Loan {
  /** The top of the project's work tree. */
  from: string;
  to: string;
  /** Nothing is linked, for a command that may write into the packages. */
  asCopies: boolean;
}

/** `folder` is a `node_modules` or a virtualenv, relative to both tops. */
export function lendPackages(loan: Loan, folder: string): void {
  fs.ensureDirSync(join(loan.to, folder));
  for (const entry of fs.readdirSync(join(loan.from, folder), { withFileTypes: true })) {
    const path = join(folder, entry.name);
    const [source, target] = [join(loan.from, path), join(loan.to, path)];
    if (CACHE.test(entry.name)) continue;
    if (entry.isSymbolicLink()) fs.symlinkSync(relinked(loan, source), target);
    else if (entry.isDirectory() && GENERATED.test(entry.name)) lendPackages({ ...loan, asCopies: true }, path);
    else if (entry.isDirectory() && (loan.asCopies || mayPointHome(source))) lendPackages(loan, path);
    else if (entry.isFile() && fs.statSync(source).size <= LONGEST_SCRIPT) copyRepointed(loan, source, target);
    else if (loan.asCopies) fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
    else fs.symlinkSync(source, target, 'junction');
  }
}

/** Whether its entries can lead to the project's own code. Any other folder is one package, and is linked whole. */
function mayPointHome(dir: string): boolean {
  const name = basename(dir);
  // An installer that replaces an editable install deletes these files, and must find copies.
  if (name.endsWith('.dist-info')) return fs.existsSync(join(dir, 'direct_url.json'));
  return /^(node_modules|site-packages)$/.test(basename(dirname(dir)))
    ? /^(\.bin$|@)/.test(name)
    : VIRTUALENV_PART.test(name);
}

/** A workspace's link to one of its own packages must lead to the side checkout's. */
function relinked({ from, to }: Loan, link: string): string {
  const destination = resolve(dirname(link), fs.readlinkSync(link));
  return isInside(from, destination) ? join(to, relative(from, destination)) : destination;
}

/** Shebangs, `.pth` files and the finders of editable installs hold the project's path. */
function copyRepointed({ from, to }: Loan, source: string, target: string): void {
  const bytes = fs.readFileSync(source);
  const repointed = bytes.includes(0) || !bytes.includes(from) ? bytes : bytes.toString().replaceAll(from, () => to);
  fs.writeFileSync(target, repointed, { mode: fs.statSync(source).mode });
}
