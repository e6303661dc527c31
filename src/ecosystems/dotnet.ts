import { basename, join } from 'node:path';
import { quote } from 'shlex';
import { listDir, readTextIfPresent } from '../system/files.js';
import type { Ecosystem, Probe, ProjectFiles, ReadResults, Toolchain } from './ecosystem.js';
import { isWholeReport, joinReports, readReports } from './results/reports.js';
import { readTrx } from './results/trx.js';
import { shim } from './shim.js';

const SOLUTION = /\.slnx?$/;
const PROJECT = /\.(cs|fs|vb)proj$/;
/** Microsoft.Testing.Platform, once `global.json` chooses it, refuses the flags of VSTest. */
const OTHER_RUNNER = 'Microsoft.Testing.Platform';

function recognise({ dir, read }: ProjectFiles): Toolchain | undefined {
  const own = listDir(dir).filter((name) => SOLUTION.test(name) || PROJECT.test(name));
  const paths =
    own.length > 0 ? own : listDir(join(dir, 'src')).flatMap((name) => (SOLUTION.test(name) ? `src/${name}` : []));
  const [solution] = paths.filter((path) => SOLUTION.test(path)).sort((a, b) => a.length - b.length);
  const chosen = solution ?? paths.find((path) => /test/i.test(path)) ?? paths[0];
  if (!chosen) return undefined;
  // `dotnet` refuses to choose among several files, and does not look in other folders.
  const target = own.length === 1 ? '' : ` ${quote(chosen)}`;
  const isVstest = !read('global.json').includes(OTHER_RUNNER);
  const test = `dotnet test${isVstest || !target ? '' : solution ? ' --solution' : ' --project'}${target}`;
  return {
    name: '.NET',
    build: `dotnet build${target}`,
    test,
    testOnly(files) {
      const classes = files.map((file) => /^(\w+)\.(cs|fs|vb)$/.exec(basename(file))?.[1]);
      if (!isVstest || classes.length === 0 || !classes.every(Boolean)) return undefined;
      return `${test} --filter ${quote(classes.map((name) => `FullyQualifiedName~${name}`).join('|'))}`;
    },
  };
}

function listen(probe: Probe): ReadResults | undefined {
  // Each run gets a folder for its reports, and leaves its exit code in a file beside that folder. The reports
  // are collected afterwards, because `--results-directory` would also move the coverage files that a check may read,
  // and because a command's own TRX logger takes the place of this one.
  const script = `[ "$1" = test ] && [ -z "$RALPHSS_IN_DOTNET_TEST" ] || exec "$real" "$@"
results=. previous=
for word; do
  case $word in -h | --help | -t | --list-tests) exec "$real" "$@" ;; --results-directory[=:]*) results=\${word:20} ;; esac
  [ "$previous" != --results-directory ] || results=$word
  previous=$word
done
above=$PWD
while [ -n "$above" ] && [ ! -f "$above/global.json" ]; do above=\${above%/*}; done
grep -qsF ${OTHER_RUNNER} "$above/global.json" && exec "$real" "$@"
run=$(mktemp -d "$reports"/XXXXXX)
prefix=ralphss-\${run##*/}
echo unfinished > "$run.exit"
shift
RALPHSS_IN_DOTNET_TEST=1 "$real" test --logger "trx;LogFilePrefix=$prefix" "$@"
code=$?
find ${quote(probe.top)} "$results" -name node_modules -prune -o -name '*.trx' -newer "$run.exit" -print 2>/dev/null |
  while IFS= read -r report; do
    cp "$report" "$run/$(cksum < "$report")"
    case $report in */"$prefix"*) rm "$report" ;; esac
  done 2>/dev/null
echo $code > "$run.exit"
exit $code`;
  const folder = shim(probe, 'dotnet', script);
  if (!folder) return undefined;
  return (output) => {
    const runs = listDir(folder).filter((name) => !name.endsWith('.exit'));
    if (runs.length === 0) return undefined;
    const reports = runs.map((run) => {
      const files = readReports(join(folder, run));
      const { tests, errors } = joinReports(files.filter(isWholeReport).map(readTrx));
      const code = Number(readTextIfPresent(join(folder, `${run}.exit`)));
      const isExplained =
        code === 0 || (code === 1 && (errors.length > 0 || tests.some(({ status }) => status === 'failed')));
      return { tests, errors: isExplained ? errors : [...errors, 'dotnet test ended before its tests did'] };
    });
    const { tests, errors } = joinReports(reports);
    // A project may hand its tests to Microsoft.Testing.Platform by itself. They then run, and leave no report.
    if (tests.length === 0 && /\[net[\w.-]+\|\w+\]/.test(output)) return undefined;
    // The other projects of a solution are still tested when one does not compile.
    const unbuilt = [...output.matchAll(/: error [A-Z]+\d+:.*\/([^/\n]+\.(?:cs|fs|vb)proj)(?:::.*)?\]/g)];
    const buildErrors = unbuilt.map(([, project]) => `${project} does not build`);
    return { tests, errors: [...new Set([...buildErrors, ...errors])] };
  };
}

export const dotnet: Ecosystem = {
  recognise,
  manifestPaths: /(^|\/)([^/]+\.(cs|fs|vb)proj|Directory\.Packages\.props)$/,
  testPaths: /(Test|Tests|Spec)\.(cs|fs|vb)$|(^|\/)([^/]+\.\w*)?Tests?\//,
  setUpPaths: /\.runsettings$|(^|\/)xunit\.runner\.json$/,
  localSettings: /(^|\/)(nuget\.config|appsettings\.[\w.]+\.json)$/i,
  listen,
};
