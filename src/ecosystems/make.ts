import type { Ecosystem, Graft, ProjectFiles, Toolchain } from './ecosystem.js';
import { isNamedAsCheck, sectionGraft } from './graft.js';

const PLAIN_TARGET = /^\w[\w-]*$/;

/**
 * Captures a rule's prerequisites and its recipe, which may have blank lines, comments and continued lines in it.
 * A line such as `test: CFLAGS += -g` sets a variable and is no rule.
 */
function rulePattern(target: string): RegExp {
  const line = String.raw`(?:\\\r?\n|.)*`;
  const targets = String.raw`^(?:[\w./-]+ +)*${target}(?: +[\w./-]+)* *::?(?![^\n;#]*=)`;
  return new RegExp(String.raw`${targets}(${line})((?:(?:\r?\n(?:#.*)?)*\r?\n\t${line})*)`, 'm');
}

function prerequisitesOf(makefile: string, target: string): string[] {
  const [, list = ''] = rulePattern(target).exec(makefile) ?? [];
  return list.replace(/#.*/, '').match(/[^\s\\]+/g) ?? [];
}

function recognise({ has, read }: ProjectFiles): Toolchain | undefined {
  const file = ['GNUmakefile', 'Makefile', 'makefile'].find(has);
  if (!file) return undefined;
  const makefile = read(file);
  const hasRule = (target: string): boolean => PLAIN_TARGET.test(target) && rulePattern(target).test(makefile);
  const test = ['test', 'check', 'tests'].find(hasRule);
  const recipe = (test && rulePattern(test).exec(makefile)?.[2]) || '';
  const parts = test && !recipe ? prerequisitesOf(makefile, test) : [];
  return {
    name: 'Make',
    build: hasRule('build') ? 'make build' : 'make',
    prepare: hasRule('build') && has(/^(dist|build|out|bin)$/) ? 'make build' : undefined,
    lint: hasRule('lint') ? 'make lint' : undefined,
    test: test && `make ${test}`,
    steps: parts.length > 1 && parts.every(hasRule) ? parts.map((part) => `make ${part}`) : undefined,
    mayHideSteps: /&&/.test(recipe) || recipe.replace(/\\\r?\n/g, '').split('\n\t').length > 2,
  };
}

/** Takes the rules of the checks that the commands name, and of the checks that those rules depend on. */
function graftRules(words: ReadonlySet<string>): Graft {
  const isCheck = (word: string): boolean => PLAIN_TARGET.test(word) && isNamedAsCheck(word);
  return (into, from) => {
    const targets = new Set([...words].filter(isCheck));
    for (const target of targets) for (const more of prerequisitesOf(from, target).filter(isCheck)) targets.add(more);
    return [...targets].reduce((text, target) => sectionGraft(rulePattern(target))(text, from), into);
  };
}

export const make: Ecosystem = {
  recognise,
  graftFor: (path, words) =>
    /(^|\/)(GNUm|M|m)akefile$/.test(path) && words.has('make') ? graftRules(words) : undefined,
};
