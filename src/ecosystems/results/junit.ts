import { XMLParser } from 'fast-xml-parser';
import type { TestStatus } from '../ecosystem.js';

export interface JunitCase {
  /** The names of the suites around the test, outermost first. */
  suites: string[];
  /** Such as `name`, `classname` and `file`. */
  attributes: Record<string, string | undefined>;
  status: TestStatus;
  /** The attributes of its `failure`, `error` or `skipped` element, such as `type` and `message`. */
  reason: Record<string, string | undefined>;
}

interface Element {
  $?: JunitCase['attributes'];
  [child: string]: unknown;
}

/** Runners differ in how they name a test, so each ecosystem makes the ids. */
export function readJunit(xml: string): JunitCase[] {
  const parser = new XMLParser({
    ignoreAttributes: false,
    attributesGroupName: '$',
    attributeNamePrefix: '',
    htmlEntities: true,
    stopNodes: ['*.system-out', '*.system-err', '*.failure', '*.error'],
    isArray: (name, _path, _isLeaf, isAttribute) => !isAttribute && /^test(suites?|case)$/.test(name),
  });
  return casesIn(parser.parse(xml) as Element, []);
}

function casesIn(element: Element, suites: string[]): JunitCase[] {
  const children = (name: string): Element[] =>
    ((element[name] ?? []) as unknown[]).filter((child): child is Element => typeof child === 'object');
  return [
    ...children('testcase').map((test) => ({
      suites,
      attributes: test.$ ?? {},
      status: statusOf(test),
      reason: reasonOf(test),
    })),
    ...children('testsuites').flatMap((all) => casesIn(all, suites)),
    ...children('testsuite').flatMap((suite) => casesIn(suite, [...suites, suite.$?.name ?? ''])),
  ];
}

function statusOf(test: Element): TestStatus {
  if ('failure' in test || 'error' in test) return 'failed';
  return 'skipped' in test ? 'skipped' : 'passed';
}

function reasonOf(test: Element): JunitCase['reason'] {
  const [first] = [test.failure ?? test.error ?? test.skipped].flat() as (Element | undefined)[];
  return first?.$ ?? {};
}
