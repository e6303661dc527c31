import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sample } from '../support/probe.ts';

const QUICK_JVM = '-XX:TieredStopAtLevel=1';
const source = (module, name) => `${module}/src/test/java/p/${name}.java`;
const testClass = (module, name, body) => ({
  [source(module, name)]: `package p; import org.junit.*; public class ${name} { ${body} }`,
});
const PASSES = '@Test public void passes() {}';
const TESTS = {
  ...testClass(
    'core',
    'CoreTest',
    `${PASSES} @Test public void fails() { Assert.fail(); } @Ignore @Test public void skips() {}`,
  ),
  ...testClass('app', 'AppTest', PASSES),
};
const APP = { 'app/p.AppTest#passes': 'passed' };
const EVERY_RESULT = {
  ...APP,
  'core/p.CoreTest#passes': 'passed',
  'core/p.CoreTest#fails': 'failed',
  'core/p.CoreTest#skips': 'skipped',
};

// Both builds use only Debian's Java libraries, so that no test needs a network.
const artifact = (group, name, version) =>
  `<groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version>`;
const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}</project>`;
const plugin = (name, version) =>
  `<plugin>${artifact('org.apache.maven.plugins', `maven-${name}-plugin`, version)}</plugin>`;
const modulePom = (name, more = '') =>
  pom(`<parent>${artifact('p', 'all', 1)}</parent><artifactId>${name}</artifactId>${more}`);
const MAVEN = {
  'pom.xml': pom(`${artifact('p', 'all', 1)}<packaging>pom</packaging>
    <modules><module>core</module><module>app</module></modules>
    <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
    <dependencies><dependency>${artifact('junit', 'junit', '4.x')}</dependency></dependencies>
    <build><plugins>${plugin('resources', '3.3.0')}${plugin('compiler', '3.10.1')}${plugin('surefire', '2.22.3')}</plugins></build>`),
  'core/pom.xml': modulePom('core'),
  'app/pom.xml': modulePom('app', `<dependencies><dependency>${artifact('p', 'core', 1)}</dependency></dependencies>`),
  '.mvn/maven.config': '--offline -Dmaven.repo.local=/usr/share/maven-repo',
  mvnw: '#!/bin/sh\nexec mvn "$@"\n',
};
const GRADLE = {
  'settings.gradle': "include 'core', 'app'",
  'build.gradle': `subprojects {
    apply plugin: 'java'
    dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
  }
  project(':app') { dependencies { implementation project(':core') } }`,
  'gradle.properties': 'org.gradle.daemon=false\norg.gradle.caching=true',
  gradlew: '#!/bin/sh\nexec gradle --offline "$@"\n',
};

function build(files, mavenOptions = '') {
  const env = {
    MAVEN_OPTS: `${QUICK_JVM} ${mavenOptions}`,
    GRADLE_OPTS: QUICK_JVM,
    GRADLE_USER_HOME: join(process.env.TEST_SCRATCH, 'gradle'),
  };
  const project = sample(files, env);
  project.run('chmod +x *w');
  return project;
}

describe.each([
  ['Maven', MAVEN, './mvnw test', 'maven-compiler-plugin failed in app', 'a test JVM died'],
  [
    'Gradle',
    GRADLE,
    './gradlew test --continue',
    'Gradle could not run :app:compileTestJava',
    'Gradle could not run :core:test',
  ],
])('%s', (_name, files, plain, doesNotCompile, crashed) => {
  test('tests every module, runs tests that have just passed, and reads no old report', async () => {
    // Debian's Surefire takes several seconds for each JVM that it forks.
    const project = build({ ...files, ...TESTS }, '-DforkCount=0');
    const toolchain = await project.toolchain();
    const all = project.run(toolchain.test);
    expect([all.statuses, all.errors, all.exitCode]).toEqual([EVERY_RESULT, [], 1]);
    expect(all.report.tests[0].file).toBe(source('app', 'AppTest'));
    const only = project.run(toolchain.testOnly([source('app', 'AppTest')]));
    expect([only.statuses, only.errors, only.exitCode]).toEqual([APP, [], 0]);
    const again = project.run(toolchain.testOnly([source('app', 'AppTest')]));
    expect(again.report).toEqual(only.report);
    expect(again.output).not.toMatch(/:test (UP-TO-DATE|FROM-CACHE)/);
    expect(project.run('true').report).toBeUndefined();
  });

  test('tells of a JVM that dies and of a module that does not compile', async () => {
    const project = build({
      ...files,
      ...testClass('core', 'CoreTest', '@Test public void dies() { Runtime.getRuntime().halt(3); }'),
      ...testClass('app', 'AppTest', 'no Java'),
    });
    const run = project.run((await project.toolchain()).test);
    expect(run.errors).toEqual(expect.arrayContaining([doesNotCompile, crashed]));
    expect(Object.values(run.statuses)).not.toContain('passed');
  });

  test('tells that there is no test', () => {
    const run = build(files).run(plain);
    expect([run.report, run.exitCode]).toEqual([{ tests: [], errors: [] }, 0]);
  });
});

test.each([
  [{ 'pom.xml': pom('') }, 'mvn test'],
  [{ 'pom.xml': pom(plugin('failsafe', 3)), mvnw: '' }, './mvnw verify'],
  [{ 'pom.xml': pom(`<pluginManagement>${plugin('failsafe', 3)}</pluginManagement>`) }, 'mvn test'],
  [{ 'settings.gradle.kts': '' }, 'gradle test --continue'],
])('finds the test command of %j', async (files, command) => {
  expect((await sample(files).toolchain()).test).toBe(command);
});

test('reads the reports of Failsafe from a build in a subfolder, and doubts one that is cut short', () => {
  const project = sample({
    'server/pom.xml': pom(''),
    'TEST-p.AIT.xml': '<testsuite><testcase classname="p.AIT" name="takes[p.Row@1b6d3586]"/></testsuite>',
    'TEST-p.BIT.xml': '<testsuite><testcase classname="p.BIT" name="half"/>',
  });
  expect(project.run('mkdir -p server/target/failsafe-reports && cp TEST-* $_').report).toEqual({
    tests: [{ id: 'server/failsafe-reports/p.AIT#takes[p.Row]', status: 'passed' }],
    errors: ['the build ended before its tests did'],
  });
});
