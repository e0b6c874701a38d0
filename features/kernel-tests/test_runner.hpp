#pragma once

// Runs unit tests for kernels. A TOML file (test_file.hpp) specifies launches and expectations; each launch
// becomes a LaunchRequest, and its report is checked against them. A test that expects no finding and sets no
// schedule must pass under three schedules. A test with `any`, `require` or `check` is a property test, and
// is searched as by `clsim check`.

#include "features/kernel-tests/test_case.hpp"
#include "simulator/coverage.hpp"
#include "simulator/report/test_report.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/verdict/finalize.hpp"

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace clsim {

struct TestRunnerOptions {
  /// Applied to every request, after the test's own options.
  std::function<void(LaunchRequest&)> adjustRequest;
  /// If set, runs each launch on a real device instead, and stores the results in the launch's buffers.
  std::function<RunResult(const PreparedLaunch&)> runOnDevice;
  const std::atomic<bool>* interrupt = nullptr;
  TextStyle style;
  /// Applies to tests that do not set `threads`. Use it when tests run in parallel.
  bool usesSingleThread = false;
  bool measuresCoverage = false;
};

/// Runs tests, compiling each program once. Its methods may be called from several threads.
class TestRunner {
public:
  explicit TestRunner(TestRunnerOptions options = {}) : options_(std::move(options)) {}

  /// Runs `test` and returns its verdict. Does not throw: a test that cannot be run fails.
  TestVerdict runTest(const TestCase& test);
  /// Runs up to `jobCount` tests in parallel, and calls `onFinished` with each verdict, serially and in the
  /// order of `tests`. After an interrupt, returns the verdicts reported so far.
  std::vector<TestVerdict> runAllTests(std::span<const TestCase> tests, unsigned jobCount,
                                       const std::function<void(const TestVerdict&)>& onFinished);

  /// Returns the combined report of the launches of `test`, under the test's own schedule. Throws Error.
  LaunchReport runLaunches(const TestCase& test);
  /// Writes each expected `@FILE` from the first test that names it and has the expected findings. Returns
  /// the paths of the files that changed.
  std::vector<std::string> updateExpectedFiles(std::span<const TestCase> tests);

  /// Returns the coverage of the tests so far, if `measuresCoverage` is set. A property test counts each
  /// reached line once.
  [[nodiscard]] const Coverage& getCoverage() const { return coverage_; }

private:
  class LaunchSequence;

  /// Returns the request for `launch`, with `adjustRequest` applied.
  [[nodiscard]] LaunchRequest buildRequest(const TestCase& test, const TestLaunch& launch) const;
  /// These return the result of the first failing run, or else of the last run, with `failure` set.
  CommandResult runPropertyTest(const TestCase& test);
  CommandResult runExampleTest(const TestCase& test, std::optional<LaunchSequence>& sequence);
  [[nodiscard]] FinalizeOptions getFinalizeOptions(const TestCase& test, const LaunchRequest& request) const;
  Program getOrCompileProgram(const LaunchRequest& request);
  [[nodiscard]] bool isInterrupted() const { return options_.interrupt != nullptr && *options_.interrupt; }

  TestRunnerOptions options_;
  std::mutex programsMutex_;
  std::map<std::string, Program> programs_;
  std::mutex coverageMutex_;
  Coverage coverage_;
};

} // namespace clsim
