import { join, posix } from 'node:path';
import fs from 'fs-extra';
import { quote } from 'shlex';
import { globSync } from 'tinyglobby';
import { listDir, NEVER_WALKED, stampOf, statOf } from '../system/files.js';
import type { Ecosystem, Probe, ProjectFiles, ReadResults, TestResult, Toolchain } from './ecosystem.js';
import { readJunit } from './results/junit.js';
import { isWholeReport } from './results/reports.js';

const BUILD_FILES = '{pom.xml,{build,settings}.gradle{,.kts}}';
/** Captures the module's folder, and the Gradle task or the kind of Maven report. */
const REPORT = /^(.*?)(?:target|build\/test-results)\/([^/]+)\/TEST-[^/]*$/;
/** Captures the module's folder, the source set and the path of the class. */
const SOURCE = /^(.*?)src\/(\w+)\/(?:java|kotlin|groovy|scala)\/([\w/]+)\.(?:java|kt|groovy|scala)$/;

/** The test class of each file. Undefined unless every file is a unit test. */
function testClasses(files: readonly string[]): { module: string; name: string }[] | undefined {
  const classes = files.flatMap((file) => {
    const [, module = '', sourceSet, path = ''] = SOURCE.exec(file) ?? [];
    return sourceSet === 'test' && !/IT$/.test(path) ? { module, name: path.replaceAll('/', '.') } : [];
  });
  return classes.length > 0 && classes.length === files.length ? classes : undefined;
}

function maven({ has, read }: ProjectFiles): Toolchain {
  const mvn = has('mvnw') ? './mvnw' : 'mvn';
  const pomOf = (folder: string): string => read(`${folder}/pom.xml`).replace(/<!--[\s\S]*?-->/g, '');
  const modules = pomOf('.').match(/(?<=<module>)[^<]+/g) ?? [];
  // A plugin that is only managed, or only in a profile, is not part of the usual build.
  const usesFailsafe = (folder: string): boolean =>
    pomOf(folder)
      .replace(/<(pluginManagement|profiles)>[\s\S]*?<\/\1>/g, '')
      .includes('maven-failsafe-plugin');
  const test = `${mvn} ${['.', ...modules].some(usesFailsafe) ? 'verify' : 'test'}`;
  return {
    name: 'Maven',
    build: `${mvn} compile`,
    // Even with --fail-at-end, Maven skips each module that depends on a module with a failed test. The flag that makes
    // Maven continue also makes it exit 0, so that flag is used only in a second run, after the first has failed.
    test: modules.length > 0 ? `${test} || (${test} --fail-at-end -Dmaven.test.failure.ignore; exit 1)` : test,
    testOnly(files) {
      const names = testClasses(files)?.map(({ name }) => name);
      return names && `${mvn} test -Dtest=${names} -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false`;
    },
  };
}

function gradle({ has }: ProjectFiles): Toolchain {
  const tool = has('gradlew') ? './gradlew' : 'gradle';
  return {
    name: 'Gradle',
    build: `${tool} assemble`,
    test: `${tool} test --continue`,
    testOnly(files) {
      const classes = testClasses(files) ?? [];
      // Gradle fails a task whose filter matches nothing, so each module gets only its own classes.
      const tasks = [...new Set(classes.map(({ module }) => module))].map((folder) => {
        const filters = classes.filter(({ module }) => module === folder).map(({ name }) => ` --tests ${name}`);
        return `${quote(`:${folder.replaceAll('/', ':')}test`)}${filters.join('')}`;
      });
      return tasks.length > 0 ? `${tool} ${tasks.join(' ')} --continue` : undefined;
    },
  };
}

function resultsIn(top: string, report: string, xml: string): TestResult[] {
  const [, module = '', task = ''] = REPORT.exec(report) ?? [];
  const prefix = `${module}${task === 'test' || task === 'surefire-reports' ? '' : `${task}/`}`;
  const roots = listDir(join(top, module, 'src')).flatMap((set) =>
    listDir(join(top, module, 'src', set)).map((language) => posix.join(module, 'src', set, language)),
  );
  return readJunit(xml).map(({ attributes: { classname = '', name = '' }, status }) => {
    const path = classname.replace(/\$.*/, '').replaceAll('.', '/');
    const sources = roots.flatMap((root) => ['java', 'kt', 'groovy', 'scala'].map((end) => `${root}/${path}.${end}`));
    // An argument with no toString() is shown by its address in memory, which differs in each run.
    const stableName = name.replace(/(\/0x[\da-f]+)?@[\da-f]{5,8}\b/g, '').replaceAll(`${top}/`, '');
    const file = sources.find((source) => fs.existsSync(join(top, source)));
    return { id: `${prefix}${classname}#${stableName}`, status, ...(file && { file }) };
  });
}

/** The reports do not mention code that did not compile or a JVM that died, so those errors come from the output. */
function errorsIn(output: string): string[] {
  const goals = output.matchAll(
    /^\[ERROR\] Failed to execute goal (?:[^\s:]+:([^\s:]+).*? )?on project ([^\s:]+): (.*)/gm,
  );
  const problems = output.matchAll(/^\* What went wrong:\r?\n(?:Execution failed for task '(.+?)')?.*\r?\n(.*)/gm);
  const replays = output.matchAll(/^(?:> Task )?(:(?:\S*:)?(?:test|test\w*UnitTest|\w+Test)) FROM-CACHE/gm);
  return [
    ...[...goals].flatMap(([, plugin = 'dependency resolution', project, cause = '']) =>
      /test failures|No tests /.test(cause) ? [] : `${plugin} failed in ${project}`,
    ),
    ...[...problems].flatMap(([, task = 'the build', cause = '']) =>
      /failing tests|No tests found/.test(cause) ? [] : `Gradle could not run ${task}`,
    ),
    ...[...replays].flatMap(([, task = '']) =>
      /:(compile|kapt|ksp)\w*$/.test(task) ? [] : `${task} was not run: --build-cache replayed an earlier result`,
    ),
    ...(/^\[ERROR\] The build could not read/m.test(output) ? ['Maven could not read the project'] : []),
    ...(/^\[ERROR\].*(forked VM terminated|in the (forked process|fork\b))/m.test(output) ? ['a test JVM died'] : []),
  ];
}

/** No flag passes through `./mvnw` or `./gradlew`, but both tools always write reports. Only new reports are read. */
function listen({ top, dir, script, env }: Probe): ReadResults | undefined {
  const ignore = [...NEVER_WALKED, '**/src/{main,test}/**'];
  const hasBuild = (cwd: string): boolean => globSync(`{,*/,*/*/}${BUILD_FILES}`, { cwd, ignore }).length > 0;
  if (![...new Set([dir, top])].some(hasBuild)) return undefined;
  const find = (pattern: string): string[] =>
    globSync(pattern, { cwd: top, ignore, onlyFiles: false, expandDirectories: false });
  const findReports = (): string[] => find('**/{target/*-reports,build/test-results/*}/TEST-*.xml').sort();
  const stamp = (path: string): string => stampOf(statOf(join(top, path)));
  const before = new Map(findReports().map((path) => [path, stamp(path)]));
  // Gradle runs a test task again if one of its outputs is gone. Only Gradle reads the `binary` output.
  for (const path of find('**/build/test-results/*/binary')) fs.removeSync(join(top, path));
  env.GRADLE_OPTS = `${env.GRADLE_OPTS ?? ''} -Dorg.gradle.caching=false`;

  return (output) => {
    const written = findReports().filter((path) => stamp(path) !== before.get(path));
    const reports = written.map((path) => ({ path, xml: fs.readFileSync(join(top, path), 'utf8') }));
    const errors = [...new Set(errorsIn(output))];
    const count = (pattern: RegExp): number => output.match(pattern)?.length ?? 0;
    const isCutShort = count(/^\[INFO\] Scanning for projects/gm) > count(/^\[INFO\] BUILD (SUCCESS|FAILURE)/gm);
    if ((isCutShort && errors.length === 0) || !reports.every(({ xml }) => isWholeReport(xml)))
      errors.push('the build ended before its tests did');
    const hasStarted =
      /^\[INFO\] (No tests to run| T E S T S)|^(> Task )?:(\S*:)?test( NO-SOURCE| FAILED|\r?$)/m.test(output) ||
      // Under --quiet, a run that finds no test prints nothing.
      /^(?=.*\b(mvn|gradle)w? )(?=.* (-q|--quiet)\b)(?!.*(skip| -x )).* (test|verify|check)(?![\w-])/m.test(script);
    if (reports.length + errors.length === 0 && !hasStarted) return undefined;
    return { tests: reports.flatMap(({ path, xml }) => (isWholeReport(xml) ? resultsIn(top, path, xml) : [])), errors };
  };
}

export const jvm: Ecosystem = {
  recognise(files) {
    if (files.has('pom.xml')) return maven(files);
    return files.has(/^(build|settings)\.gradle(\.kts)?$/) ? gradle(files) : undefined;
  },
  manifestPaths: /(^|\/)(pom\.xml|build\.gradle(\.kts)?|libs\.versions\.toml)$/,
  testPaths: /(Test|Tests|Spec|IT)\.(java|kt|scala|groovy)$|(^|\/)src\/(\w+Test|testFixtures|it)\//,
  setUpPaths: /(^|\/)(testng\.xml|junit-platform\.properties|\.mvn\/maven\.config)$/,
  localSettings: /(^|\/)((local|gradle)\.properties|(gradle|maven)-wrapper\.jar)$/,
  // Gradle removes stale classes. Maven leaves deleted resources in `target/`, so that folder never stays.
  keptBuilds: ['.gradle/', '**/build/classes/'],
  listen,
};
