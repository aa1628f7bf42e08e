# Loaded into each Ruby process of a check. It makes RSpec and minitest report every test, go on past
# a failure, and run only the tests of a narrowed check. It requires nothing, since that could load
# another version of a gem than Bundler wants.
module AssayProbe
  FOLDER = __dir__
  WANTED = File.read(File.join(FOLDER, "selection"), encoding: "UTF-8").split("\n").map { |line| line.split("\t", -1) }
  SET_UP = "(set-up)"
  Test = Struct.new(:file, :line, :name)

  class << self
    attr_reader :started

    def start(runner)
      # Runners that the tests themselves start are not the check's.
      ENV["ASSAY_WATCHED"] = FOLDER
      ENV["RUBYOPT"] = ENV["RUBYOPT"].to_s.sub("-rassay_probe", "")
      @started, @lock, @uses = Process.pid, Mutex.new, Hash.new(0)
      @report = File.open(File.join(FOLDER, "..", "reports", "#{runner}-#{Process.pid}.jsonl"), "ab")
      @report.sync = true
    end

    # Tests are named in the order of their definition, so that a random order cannot swap namesakes.
    def define(file, line, titles)
      name = titles.map { |title| text(title).gsub(/:?0x\h{8,}/, "").split.join(" ") }.reject(&:empty?).join(" > ")
      count = @uses[[file, name]] += 1
      Test.new(file.to_s, line, count > 1 ? "#{name} ##{count}" : name)
    end

    def chosen(tests)
      WANTED.flat_map do |path, line, name|
        found = tests.select do |test|
          (path.empty? || "#{test.file}/".include?("/#{path}/")) &&
            (name.empty? || " > #{test.name} > ".include?(" > #{name} > ") || test.name.gsub(" > ", " ") == name)
        end
        next found if line.empty?
        [found.select { |test| test.line <= line.to_i }.max_by(&:line)].compact.then { |one| one.empty? ? found : one }
      end.each_with_object({}) { |test, set| set[test] = true }
    end

    def record(test, status, error = nil, detail: nil, context: nil)
      fields = { file: test.file, name: test.name, status: status }
      if error
        frames = [*(error.message if error.is_a?(SyntaxError)), *error.backtrace]
        message = error.class.name.to_s =~ /\A(RSpec|Minitest)::/ ? error.message : "#{error.class}: #{text(error.message)}"
        trace = error.backtrace.to_a.reject { |frame| frame.start_with?(FOLDER, "<internal:") }
        detail ||= [*context, message, *trace.first(20)].map { |part| text(part) }.join("\n")
        fields.update(message: message, frames: frames.map { |frame| text(frame) }.join("\n"), detail: detail)
      end
      write(fields)
    end

    def finish
      write({})
    end

    private

    def text(value)
      value.to_s.dup.force_encoding("UTF-8").scrub
    end

    def write(fields)
      return unless Process.pid == @started
      pairs = fields.map { |key, value| %("#{key}":"#{text(value).gsub(/["\\\x00-\x1f]/) { |c| format("\\u%04x", c.ord) }}") }
      @lock.synchronize { @report.write("{#{pairs.join(",")}}\n") }
    end
  end

  module RSpecRunner
    def run(*)
      return super if AssayProbe.started
      AssayProbe.start("rspec")
      RSpecReporter.configuration = @configuration
      @configuration.backtrace_exclusion_patterns << /assay_probe\.rb/
      super.tap { AssayProbe.finish unless @world.wants_to_quit && !@world.non_example_failure }
    end

    def run_specs(*)
      return super unless RSpecReporter.configuration.equal?(@configuration)
      @configuration.force(fail_fast: false)
      examples = @world.example_groups.flat_map(&:descendants).flat_map(&:examples)
      tests = examples.map { |example| RSpecReporter.test_of(example) }
      unless WANTED.empty?
        chosen = AssayProbe.chosen(tests)
        @world.example_groups.flat_map(&:descendants).each do |group|
          group.filtered_examples.select! { |example| chosen[RSpecReporter.test_of(example)] }
          group.instance_variable_set(:@descendant_filtered_examples, nil)
        end
      end
      super
    end
  end

  module RSpecReporter
    TESTS = {}.compare_by_identity
    SOURCES = Hash.new { |sources, file| sources[file] = File.file?(file) ? File.readlines(file) : [] }

    class << self
      attr_accessor :configuration

      # An example with no description gets one from its matcher, which varies with how it ends. Its
      # line of source does not.
      def test_of(example)
        TESTS[example] ||= begin
          data, groups = example.metadata, example.example_group.parent_groups.reverse
          title = data[:description].to_s
          title = SOURCES[data[:absolute_file_path]][data[:line_number] - 1] if title.empty?
          file = groups.first.metadata[:absolute_file_path]
          AssayProbe.define(file, data[:line_number], [*groups.map(&:description), title])
        end
      end
    end

    def notify(event, notification)
      if RSpecReporter.configuration.equal?(@configuration) && %i[example_passed example_pending example_failed].include?(event)
        test = RSpecReporter.test_of(notification.example)
        if event == :example_failed
          detail = notification.fully_formatted(1, RSpec::Core::Notifications::NullColorizer)
          AssayProbe.record(test, "failed", notification.exception, detail: detail.sub(/\A\s*1\).*\n/, "").gsub(/^ {5}/, ""))
        else
          AssayProbe.record(test, event == :example_passed && !@configuration.dry_run? ? "passed" : "skipped")
        end
      end
      super
    end

    def notify_non_example_exception(error, context)
      if RSpecReporter.configuration.equal?(@configuration)
        file = context[/while loading (.+?_spec\.rb)/, 1]
        hook = context[/`(after\(.+\))`/, 1]
        test = file ? Test.new(File.expand_path(file), 0, "") : Test.new("", 0, hook || SET_UP)
        AssayProbe.record(test, "failed", error, context: context)
      end
      super
    end
  end

  module MinitestRunner
    def init_plugins(options)
      return super if AssayProbe.started
      AssayProbe.start("minitest")
      options[:fail_fast] = false
      super
      listener = Class.new(Minitest::AbstractReporter) { include MinitestReporter }.new
      reporter << listener
      listener.narrow(options) unless WANTED.empty?
    end

    # The name is `__run` before minitest 6. Both versions swallow an Interrupt and report a pass.
    %i[__run run_all_suites].each do |name|
      define_method(name) { |*given| super(*given).tap { MinitestReporter.ran_all = true } }
    end
  end

  module MinitestReporter
    class << self
      attr_accessor :ran_all
    end

    def tests
      @tests ||= Minitest::Runnable.runnables.each_with_object({}) do |suite, found|
        next unless suite < Minitest::Test
        suite.runnable_methods.map(&:to_s).sort.each do |name|
          file, line = suite.instance_method(name).source_location if suite.method_defined?(name)
          # The number in a spec's name changes when another is added above it.
          titles = [suite.name, name.sub(/\Atest_\d{4}_/, "")]
          found[[suite.name, name]] = AssayProbe.define(file && File.expand_path(file), line.to_i, titles)
        end
      end
    end

    # Listing the tests draws random numbers, which would change the order that a seed gives.
    def start
      seed = srand
      tests
      srand(seed)
    end

    def narrow(options)
      chosen = AssayProbe.chosen(tests.values)
      names = tests.select { |_, test| chosen[test] }.keys.map { |key| key.join("#") }
      options[:filter] = options[:include] = /\A#{Regexp.union(names)}\z/
    end

    def record(result)
      suite = result.respond_to?(:klass) ? result.klass : result.class.name
      test = tests[[suite, result.name.to_s]] || Test.new("", 0, "#{suite} > #{result.name}")
      return AssayProbe.record(test, result.skipped? ? "skipped" : "passed") if result.passed? || result.skipped?
      AssayProbe.record(test, "failed", result.failure.error, detail: result.to_s)
    end

    def report
      AssayProbe.finish if MinitestReporter.ran_all
    end
  end

  unless ENV["ASSAY_WATCHED"] == FOLDER
    name_of = Module.instance_method(:name)
    TracePoint.new(:end) do |point|
      case name_of.bind(point.self).call
      when "RSpec::Core::Runner" then point.self.prepend(RSpecRunner)
      when "RSpec::Core::Reporter" then point.self.prepend(RSpecReporter)
      when "Minitest" then point.self.singleton_class.prepend(MinitestRunner)
      end
    end.enable

    # minitest runs at exit, and not at all if a file raises an error as it loads.
    at_exit do
      error = $!
      if error && !error.is_a?(SystemExit) && !AssayProbe.started && defined?(Minitest::Test)
        AssayProbe.start("minitest")
        AssayProbe.record(Test.new("", 0, SET_UP), "failed", error, context: "An error occurred while loading the tests.")
        AssayProbe.finish
      end
    end
  end
end
