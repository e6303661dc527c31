"""Reports each test that pytest, unittest or Django runs. src/ecosystems/python.ts reads the events.

Every Python that a command starts loads this file, so it imports little and waits for a runner to be imported.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from unittest import TestCase, TestResult

    import pluggy
    import pytest

EVENTS = os.environ.get("RALPHSS_PYTHON_EVENTS", os.devnull)
CHECKOUT = os.environ.get("RALPHSS_CHECKOUT", os.devnull) + os.sep
IN_TEST = "RALPHSS_IN_TEST"


class Run:
    """One run of a test runner. Any runner that starts meanwhile was started by a test, and reports nothing."""

    is_active = False

    @classmethod
    def is_nested(cls) -> bool:
        return cls.is_active or IN_TEST in os.environ

    def __init__(self, runner: str) -> None:
        import json

        # These are taken now, because a test may replace `open` or `json.dumps` with a mock.
        self.file, self.encode = open(EVENTS, "ab", buffering=0), json.dumps
        self.runner = runner
        self.subtest_count = 0
        self.emit(started=runner)

    def emit(self, **event: object) -> None:
        self.file.write(self.encode(event).encode() + b"\n")

    def emit_subtest(self, parent: str, label: str, status: str, file: str | None) -> None:
        self.subtest_count += 1
        self.emit(id=f"{parent} {label}", status=status, file=file, parent=parent, place=str(self.subtest_count))

    def enter_tests(self) -> None:
        Run.is_active, os.environ[IN_TEST] = True, "1"

    def finish(self, is_complete: bool = True) -> None:
        Run.is_active = False
        os.environ.pop(IN_TEST, None)
        if is_complete:
            self.emit(finished=self.runner)
        self.file.close()


def hook_pytest(module: ModuleType) -> None:
    class Plugin:
        def __init__(self) -> None:
            self.run: Run | None = None
            self.ended_tests: set[str] = set()
            self.is_complete = True

        @module.hookimpl(hookwrapper=True)
        def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, pluggy.Result, None]:
            options = early_config.known_args_namespace
            if not (options.help or options.version or options.collectonly):
                run = self.run = Run("pytest")
                self.root = str(getattr(early_config, "rootpath", None) or early_config.rootdir)
                run.enter_tests()
                early_config.add_cleanup(lambda: run.finish(self.is_complete))
            failure = (yield).excinfo
            if failure and self.run:
                self.run.emit(error=f"{getattr(failure[1], 'path', 'conftest.py')} does not load")

        def pytest_collectreport(self, report: pytest.CollectReport) -> None:
            if report.failed and self.run:
                self.run.emit(error=f"{os.path.join(self.root, report.nodeid)} does not load")

        def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
            is_result = report.outcome in ("failed", "skipped") or (report.passed and report.when == "call")
            if not (is_result and self.run):
                return
            test = os.path.join(self.root, report.nodeid)
            file = test.split("::")[0]
            if hasattr(report, "context"):
                label = report.head_line[len(report.location[2]) :].strip()
                self.run.emit_subtest(test, label, report.outcome, file)
            # pytest gives this reason for a test in which nothing but subtests failed.
            elif not (isinstance(report.longrepr, str) and " failed subtest" in report.longrepr):
                self.run.emit(id=test, status=report.outcome, file=file)

        def pytest_runtest_logfinish(self, nodeid: str) -> None:
            self.ended_tests.add(nodeid)

        def pytest_sessionfinish(self, session: pytest.Session) -> None:
            self.is_complete = len(self.ended_tests) >= session.testscollected

    # PYTEST_PLUGINS would be simpler, but it stops pytest wherever a script has replaced PYTHONPATH.
    create = module.PytestPluginManager.__init__

    def create_with_plugin(manager: pytest.PytestPluginManager) -> None:
        create(manager)
        if not Run.is_nested():
            manager.register(Plugin(), "ralphss")

    module.PytestPluginManager.__init__ = create_with_plugin


def listen_to_result(run: Run, result: TestResult) -> None:
    def record(test: TestCase, status: str) -> None:
        kind = type(test).__name__
        case = test.test_case if kind == "_SubTest" else test
        file = getattr(sys.modules.get(type(case).__module__), "__file__", None)
        if kind == "_FailedTest":
            run.emit(error=f"{test._testMethodName} does not load")
        elif kind == "_ErrorHolder" and status == "failed":
            run.emit(error=f"{test.id()} failed")
        elif case is not test:
            run.emit_subtest(case.id(), test.id()[len(case.id()) :].strip(), status, file)
        else:
            run.emit(id=test.id(), status=status, file=file)

    def watch(name: str, status: str | None) -> None:
        original = getattr(result, name)

        def method(test: TestCase, *args: object, **kwargs: object) -> object:
            if status:
                record(test, status)
            else:
                record(args[0], "failed" if args[1] else "passed")
            return original(test, *args, **kwargs)

        setattr(result, name, method)

    for name, status in {
        "addSuccess": "passed",
        "addFailure": "failed",
        "addError": "failed",
        "addUnexpectedSuccess": "failed",
        "addSkip": "skipped",
        "addExpectedFailure": "skipped",
        "addSubTest": None,
    }.items():
        if hasattr(result, name):
            watch(name, status)


def watch_loading(owner: type, name: str) -> None:
    """Tests are loaded before any suite runs, and loading can end the process too."""
    original = getattr(owner, name)

    def method(*args: object, **kwargs: object) -> object:
        if Run.is_nested():
            return original(*args, **kwargs)
        run = Run("unittest")
        try:
            return original(*args, **kwargs)
        except Exception as error:
            run.emit(error=f"{getattr(error, 'filename', None) or 'a test'} does not load ({type(error).__name__})")
            raise
        finally:
            run.finish()

    setattr(owner, name, method)


def hook_unittest(module: ModuleType) -> None:
    # Every runner that builds on unittest calls a suite with its result, whichever classes it brings.
    call = module.BaseTestSuite.__call__

    def call_and_report(suite: object, result: TestResult, *args: object, **kwargs: object) -> object:
        if Run.is_nested():
            return call(suite, result, *args, **kwargs)
        run, is_complete, methods = Run("unittest"), False, dict(vars(result))
        run.enter_tests()
        listen_to_result(run, result)
        try:
            returned = call(suite, result, *args, **kwargs)
            is_complete = not result.shouldStop
            return returned
        finally:
            run.finish(is_complete)
            for name in [name for name in vars(result) if name.startswith("add") and name not in methods]:
                delattr(result, name)

    module.BaseTestSuite.__call__ = call_and_report
    watch_loading(module.TestProgram, "createTests")


class RunnerFinder:
    """Calls a hook as soon as the module of a runner has been imported."""

    hooks: dict[str, Callable[[ModuleType], None]] = {
        "_pytest.config": hook_pytest,
        # pytest keeps a separate cache of compiled tests, which goes stale in the same way as Python's.
        "_pytest.assertion.rewrite": lambda module: setattr(module, "_read_pyc", lambda *args, **kwargs: None),
        "unittest": hook_unittest,
        "django.test.runner": lambda module: watch_loading(module.DiscoverRunner, "build_suite"),
    }

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self.hooks:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and isinstance(spec.loader, SourceFileLoader):
            execute = spec.loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                execute(module)
                try:
                    self.hooks[name](module)
                except AttributeError:
                    pass  # This is some other module of the same name.

            spec.loader.exec_module = execute_and_hook
        return spec


def ignore_compiled_files() -> None:
    """Python trusts a .pyc file if its source has the same size and was saved within the same second."""
    path_stats = SourceFileLoader.path_stats

    def stats_unless_own(loader: SourceFileLoader, path: str) -> object:
        if os.path.abspath(path).startswith(CHECKOUT) and "site-packages" not in path:
            raise OSError("A loader that cannot tell the age of a source compiles it anew.")
        return path_stats(loader, path)

    SourceFileLoader.path_stats = stats_unless_own


def load_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    own = sys.modules.pop(__name__)
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


if not Run.is_nested():
    sys.meta_path.insert(0, RunnerFinder())
ignore_compiled_files()
load_hidden_sitecustomize()
