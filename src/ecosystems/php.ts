import { basename, delimiter, join, resolve } from 'node:path';
import fs from 'fs-extra';
import { quote } from 'shlex';
import { packagePath, posixRelative } from '../system/paths.js';
import type { Ecosystem, Probe, ProjectFiles, ReadResults, TestResult, Toolchain } from './ecosystem.js';
import { parseManifest } from './node/manifest.js';
import { type JunitCase, readJunit } from './results/junit.js';
import { isWholeReport, readReports } from './results/reports.js';

const INSTALL_KEYS = ['require', 'require-dev', 'repositories', 'autoload', 'autoload-dev', 'config', 'extra'];

type Manifest = Record<string, Record<string, unknown> | undefined>;

/** PHPUnit 9 runs the first path that it is given and ignores the rest, so several files are chosen by class name. */
function selection(files: readonly string[]): string | undefined {
  const names = files.map((file) => basename(file, '.php'));
  if (names.length === 0 || !names.every((name) => /^\w+Test$/.test(name))) return undefined;
  return files.length === 1 ? quote(files[0] ?? '') : `--filter ${quote(`/\\b(${names.join('|')})::/`)}`;
}

function recognise({ has, read }: ProjectFiles): Toolchain | undefined {
  const isConfigured = has(/^phpunit(\.dist)?\.xml(\.dist)?$/);
  if (!has('composer.json') && !isConfigured) return undefined;
  const [manifest, lock] = [
    parseManifest<Manifest>(read('composer.json')),
    parseManifest<Manifest>(read('composer.lock')),
  ];
  const required = { ...manifest.require, ...manifest['require-dev'] };
  const bin = manifest.config?.['bin-dir'] ?? `${manifest.config?.['vendor-dir'] ?? 'vendor'}/bin`;
  const candidates: [string, unknown][] = [
    [`${bin}/pest`, required['pestphp/pest']],
    [`${bin}/phpunit`, required['phpunit/phpunit'] || has(`${bin}/phpunit`)],
    [`${bin}/simple-phpunit`, required['symfony/phpunit-bridge']],
    ['phpunit', isConfigured],
  ];
  const runner = candidates.find(([, isUsed]) => isUsed)?.[0];
  const script = (name: string): string | undefined => (manifest.scripts?.[name] ? `composer ${name}` : undefined);
  // `composer install` only warns of a stale lock file.
  const checkLock = has('composer.lock') ? 'composer validate --no-check-all --no-check-publish && ' : '';
  const packages = {
    install: `${checkLock}composer install --no-interaction`,
    declared: JSON.stringify([...INSTALL_KEYS.map((key) => manifest[key]), lock.packages, lock['packages-dev']]),
  };
  return {
    name: 'PHP',
    lint: script('lint'),
    test: script('test') ?? (runner && (isConfigured || !has('tests') ? runner : `${runner} tests`)),
    testOnly: (files) => runner && selection(files) && `${runner} ${selection(files)}`,
    packages: has('composer.json') ? packages : undefined,
  };
}

function resultOf({ attributes, suites, status, reason }: JunitCase, { top, dir }: Probe): TestResult {
  // Pest puts the test's name after the path, and some versions give a title in place of the path.
  const path = attributes.file?.split('::')[0];
  // PHPUnit 9 leaves the class out for a test whose data provider is broken.
  const id = `${attributes.class ?? suites.at(-1)}::${attributes.name}`;
  return {
    id: id.replaceAll(`${top}/`, ''),
    // PHPUnit 9 logs a test that asserts nothing as an error, and yet exits 0.
    status: reason.type?.includes('Risky') ? 'skipped' : status,
    ...(path && /\.phpt?$/.test(path) && { file: posixRelative(top, resolve(dir, path)) }),
  };
}

/** Composer and Artisan start PHP by its full path, which bypasses a shim. An extra ini file reaches every runner. */
function listen(probe: Probe): ReadResults {
  const { scratch, env } = probe;
  const [settings, folder] = [join(scratch, 'php-settings'), join(scratch, 'phpunit')];
  fs.outputFileSync(join(settings, 'ralphss.ini'), `auto_prepend_file="${packagePath('probes/phpunit.php')}"\n`);
  fs.ensureDirSync(folder);
  // An empty entry stands for the folder that PHP scans by default.
  env.PHP_INI_SCAN_DIR = `${env.PHP_INI_SCAN_DIR ?? ''}${delimiter}${settings}`;
  env.RALPHSS_PHPUNIT_REPORTS = folder;
  return (output) => {
    const reports = readReports(folder);
    if (reports.length === 0) return undefined;
    const cases = reports.filter(isWholeReport).flatMap(readJunit);
    const unfinished = reports.filter((xml) => !isWholeReport(xml)).length;
    // A runner that finds no test may write no report, and has not died.
    const hasDied = unfinished > (output.match(/No tests (executed!|found\.)/g)?.length ?? 0);
    return {
      tests: cases.map((test) => resultOf(test, probe)),
      errors: hasDied ? ['PHPUnit ended before its tests did'] : [],
    };
  };
}

export const php: Ecosystem = {
  recognise,
  manifestPaths: /(^|\/)composer\.json$/,
  testPaths: /Test\.php$|\.phpt$/,
  setUpPaths: /(^|\/)(phpunit(\.dist)?\.xml[^/]*|tests\/(Pest|bootstrap)\.php)$/,
  isPackageFolder: (top, path) => fs.existsSync(join(top, path, 'composer/autoload_real.php')),
  localSettings: /(^|\/)(auth\.json|phpunit\.xml)$/,
  listen,
};
