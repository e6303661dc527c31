# frozen_string_literal: true

# Reports each test that RSpec, minitest or test-unit runs. src/ecosystems/ruby.ts reads the events.
# Every Ruby that a command starts loads this file. It requires nothing, since even `json` could clash with a Gemfile.
module RalphssReporter
  EVENTS = ENV.fetch('RALPHSS_RUBY_EVENTS', File::NULL)
  CHECKOUT = "#{ENV.fetch('RALPHSS_CHECKOUT', File::NULL)}/"
  START = Dir.pwd
  IN_TEST = 'RALPHSS_IN_TEST'
  @depth = 0
  @has_run = false

  class << self
    #: (Hash[Symbol, String?]) -> void
    def emit(event)
      fields = event.compact.map do |key, value|
        text = value.to_s.dup.force_encoding('UTF-8').scrub
        %("#{key}":"#{text.gsub(/["\\\x00-\x1f\u2028\u2029]/) { |char| format('\u%04x', char.ord) }}")
      end
      # The file stays open, because a test may replace File with a fake.
      (@file ||= File.open(EVENTS, 'ab')).syswrite("{#{fields.join(',')}}\n")
    end

    # A runner that starts inside another runner was started by a test, and reports nothing.
    #: (Hash[Symbol, String?]) -> void
    def record(event)
      emit(event) if @depth == 1
    end

    #: [T] (String) { () -> T } -> T
    def run(runner)
      @depth += 1
      @has_run = true
      ENV[IN_TEST] = '1'
      record(started: runner)
      yield.tap { record(finished: runner) }
    ensure
      ENV.delete(IN_TEST) if (@depth -= 1).zero?
    end

    # minitest starts as Ruby exits, and not at all if a file has failed to load.
    #: (String) -> void
    def watch_loading(runner)
      pid = Process.pid
      emit(started: runner)
      at_exit do
        next unless Process.pid == pid

        # Rake turns a LoadError into an exit.
        error = $!.is_a?(SystemExit) ? ($!.cause unless $!.success?) : $!
        emit(error: "#{culprit(error)} does not load (#{error.class})") if error && !@has_run
        emit(finished: runner)
      end
    end

    #: (Exception) -> String
    def culprit(error)
      paths = [error.message, *error.backtrace].map { |line| line[/\A[^:\n]+\.rb(?=:\d)/] }.compact
      paths.map { |path| File.expand_path(path) }.find { |path| path.start_with?(CHECKOUT) } || 'a test file'
    end
  end

  module MinitestRun
    #: () -> void
    def autorun
      RalphssReporter.watch_loading('minitest')
      super
    end

    #: (*untyped) -> untyped
    def run(*)
      RalphssReporter.run('minitest') { super }
    end
  end

  module MinitestResults
    #: (Minitest::Result) -> void
    def record(result)
      status = result.passed? ? 'passed' : result.skipped? ? 'skipped' : 'failed'
      # A spec's name holds its position, which changes when another spec is added above it.
      id = "#{result.klass}##{result.name.sub(/\Atest_\d{4}_/, '')}"
      file = File.expand_path(result.source_location.first, START)
      RalphssReporter.record(id: id, status: status, file: file, place: result.name)
      super
    end
  end

  module RSpecRun
    #: (*untyped) -> Integer
    def run(*)
      RalphssReporter.run('RSpec') { super }
    end
  end

  module RSpecResults
    #: (RSpec::Core::Example) -> void
    def example_finished(example)
      file = File.expand_path(example.metadata[:rerun_file_path], START)
      name = example.full_description.strip
      status = example.execution_result.status.to_s.sub('pending', 'skipped')
      RalphssReporter.record(id: "#{file} #{name}", status: status, file: file, place: example.metadata[:scoped_id])
      super
    end

    #: (Exception, String) -> void
    def notify_non_example_exception(error, context)
      RalphssReporter.record(error: context.lines.first.strip)
      super
    end
  end

  module TestUnitRun
    STATUSES = { 'Failure' => 'failed', 'Error' => 'failed', 'Omission' => 'skipped', 'Pending' => 'skipped' }.freeze

    #: (*untyped) -> Test::Unit::TestResult
    def run(*)
      add_listener(Test::Unit::TestCase::FINISHED) { |name| RalphssReporter.record(id: name, status: 'passed') }
      add_listener(Test::Unit::TestResult::FAULT) do |fault|
        RalphssReporter.record(id: fault.test_name, status: STATUSES[fault.label]) if STATUSES[fault.label]
      end
      RalphssReporter.run('test-unit') { super }
    end
  end

  HOOKS = {
    'Minitest' => ->(minitest) { minitest.singleton_class.prepend(MinitestRun) },
    'Minitest::CompositeReporter' => ->(reporter) { reporter.prepend(MinitestResults) },
    'RSpec::Core::Runner' => ->(runner) { runner.prepend(RSpecRun) },
    'RSpec::Core::Reporter' => ->(reporter) { reporter.prepend(RSpecResults) },
    'Test::Unit::UI::TestRunnerMediator' => ->(mediator) { mediator.prepend(TestUnitRun) }
  }

  # A class may override `name`, so the method of Module is called directly.
  name_of = Module.instance_method(:name)
  hook = TracePoint.new(:class) { |point| HOOKS.delete(name_of.bind(point.self).call)&.call(point.self) }
  hook.enable unless ENV[IN_TEST]
end
