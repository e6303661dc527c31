import { expect, test } from 'vitest';
import { readTrx } from '../../src/ecosystems/results/trx.ts';
import { sample } from '../support/probe.ts';

const ENV = {
  DOTNET_CLI_HOME: process.env.TEST_SCRATCH,
  DOTNET_CLI_TELEMETRY_OPTOUT: '1',
  DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: '1',
  DOTNET_GENERATE_ASPNET_CERTIFICATE: 'false',
  DOTNET_NOLOGO: '1',
  MSBUILDDISABLENODEREUSE: '1',
  UseSharedCompilation: 'false',
};

// xUnit, NUnit and MSTest come from NuGet. To need no network, this project is its own test adapter, which the SDK's
// real test host runs.
const PROJECT = {
  'nuget.config': '<configuration><packageSources><clear/></packageSources></configuration>',
  'Shop.csproj': `<Project Sdk="Microsoft.NET.Sdk">
    <PropertyGroup>
      <TargetFramework>net8.0</TargetFramework><AssemblyName>Shop.TestAdapter</AssemblyName>
      <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
      <IsTestProject>true</IsTestProject><ImplicitUsings>true</ImplicitUsings>
    </PropertyGroup>
    <ItemGroup>
      <Reference Include="$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" Private="false"/>
    </ItemGroup>
    <Target Name="UseTheHostOfTheSdk" AfterTargets="Build">
      <ItemGroup><Host Include="$(MSBuildExtensionsPath)testhost.dll;$(MSBuildExtensionsPath)Microsoft.*TestPlatform*.dll;$(MSBuildExtensionsPath)Newtonsoft.Json.dll"/></ItemGroup>
      <Copy SourceFiles="@(Host)" DestinationFolder="$(OutDir)"/>
      <Delete Files="$(ProjectDepsFilePath)"/>
    </Target>
  </Project>`,
  'Adapter.cs': `using Microsoft.VisualStudio.TestPlatform.ObjectModel;
    using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
    using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;
    [FileExtension(".dll"), DefaultExecutorUri("executor://shop"), ExtensionUri("executor://shop")]
    public class Adapter : ITestDiscoverer, ITestExecutor {
      public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) {}
      public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
      public void Cancel() {}
      public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
        if (Environment.GetEnvironmentVariable("DIE") != null) Environment.Exit(0);
        var filter = context.GetTestCaseFilter(new[] { "FullyQualifiedName" }, _ => null);
        foreach (var outcome in new[] { TestOutcome.Passed, TestOutcome.Failed, TestOutcome.Skipped }) {
          var test = new TestCase($"Shop.{outcome}Tests.Total", new Uri("executor://shop"), sources.First());
          if (filter?.MatchTestCase(test, _ => test.FullyQualifiedName) != false)
            handle.RecordResult(new TestResult(test) { Outcome = outcome, DisplayName = "Total(1)" });
        }
      }
    }`,
  Makefile: 'test:\n\tdotnet test\n',
};
const id = (name) => `net8.0/Shop.TestAdapter.dll Shop.${name}Tests.Total(1)`;

test('reads each result, and tells of no tests, a dead host and a broken build', async () => {
  const project = sample(PROJECT, ENV);
  const { testOnly } = await project.toolchain();
  const runs = [
    ['make test', 2, { [id('Passed')]: 'passed', [id('Failed')]: 'failed', [id('Skipped')]: 'skipped' }, []],
    [`${testOnly(['PassedTests.cs'])} --no-build`, 0, { [id('Passed')]: 'passed' }, []],
    ['dotnet test --no-build --filter Nothing', 0, {}, []],
    [
      'dotnet test --no-build --filter Passed --logger trx --results-directory "$DOTNET_CLI_HOME" && ls "$DOTNET_CLI_HOME"/*.trx',
      0,
      { [id('Passed')]: 'passed' },
      [],
    ],
    ['DIE=1 dotnet test --no-build', 1, {}, ['the .NET test host crashed, or failed outside a test']],
    [
      'echo no C# > Bad.cs; dotnet test',
      1,
      {},
      ['Shop.csproj does not build', 'dotnet test ended before its tests did'],
    ],
    ['dotnet --version; dotnet test --help', 0, {}, undefined],
  ];
  for (const [command, ...expected] of runs) {
    const run = project.run(command);
    expect([run.exitCode, run.statuses, run.errors], run.output).toEqual(expected);
  }
  expect(project.run("find . -name '*.trx'").output).toBe('');
});

test("takes xUnit's note of a failed test for no error, and does not repeat the class in its names", () => {
  const trx = `<TestRun><Results><UnitTestResult testId="1" testName="A.B.C(n: &quot;x&quot;)" outcome="Failed"/></Results>
    <TestDefinitions><UnitTest id="1"><TestMethod className="A.B" codeBase="/a/bin/net9.0/A.dll"/></UnitTest></TestDefinitions>
    <ResultSummary><RunInfos><RunInfo outcome="Error"><Text>[xUnit.net 00:00:00.10] A.B.C [FAIL]</Text></RunInfo></RunInfos>
    </ResultSummary></TestRun>`;
  expect(readTrx(trx)).toEqual({ tests: [{ id: 'net9.0/A.dll A.B.C(n: "x")', status: 'failed' }], errors: [] });
});

test.each([
  [{ 'A.sln': '' }, 'dotnet test'],
  [{ 'A.Samples.sln': '', 'A.sln': '', 'A.csproj': '' }, 'dotnet test A.sln'],
  [{ 'src/A.slnx': '' }, 'dotnet test src/A.slnx'],
  [
    { 'src/A.sln': '', 'global.json': '{"test":{"runner":"Microsoft.Testing.Platform"}}' },
    'dotnet test --solution src/A.sln',
  ],
])('finds the test command of %j', async (files, command) => {
  expect((await sample(files).toolchain()).test).toBe(command);
});
