import { XMLParser } from 'fast-xml-parser';
import type { TestReport, TestStatus } from '../ecosystem.js';

interface Trx {
  TestRun: {
    Results?: { UnitTestResult?: { testId: string; testName: string; outcome: string }[] };
    TestDefinitions?: { UnitTest?: { id: string; TestMethod?: { className?: string; codeBase?: string } }[] };
    ResultSummary?: { outcome?: string; RunInfos?: { RunInfo?: { outcome: string; Text: unknown }[] } };
  };
}

const statusOf = (outcome: string): TestStatus =>
  outcome === 'Passed' ? 'passed' : /^(NotExecuted|Inconclusive)$/.test(outcome) ? 'skipped' : 'failed';

/** Reads the report that VSTest writes for one test assembly. */
export function readTrx(xml: string): TestReport {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributeNamePrefix: '',
    htmlEntities: true,
    stopNodes: ['*.Output'],
    isArray: (name) => /^(UnitTest|UnitTestResult|RunInfo)$/.test(name),
  });
  const { Results, TestDefinitions, ResultSummary } = (parser.parse(xml) as Trx).TestRun;
  const methods = new Map(TestDefinitions?.UnitTest?.map(({ id, TestMethod }) => [id, TestMethod]));
  const tests = (Results?.UnitTestResult ?? []).map(({ testId, testName, outcome }) => {
    const { className = '', codeBase = '' } = methods.get(testId) ?? {};
    // A project with several target frameworks runs each test once for each, from a folder named after the framework.
    const assembly = /([^/]+\/)?[^/]*$/.exec(codeBase)?.[0];
    // xUnit's names begin with the class, and those of NUnit and MSTest do not.
    const name = testName.startsWith(`${className}.`) ? testName : `${className}.${testName}`;
    return { id: `${assembly} ${name}`, status: statusOf(outcome) };
  });
  // xUnit also logs each failed test as an error of the run.
  const isBroken = ResultSummary?.RunInfos?.RunInfo?.some(
    ({ outcome, Text }) => outcome === 'Error' && !/\[FAIL\]\s*$/.test(String(Text)),
  );
  return { tests, errors: isBroken ? ['the .NET test host crashed, or failed outside a test'] : [] };
}
