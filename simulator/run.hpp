#pragma once

// The entry point for running a launch. run() resolves the schedule and the reorderings, and makes the
// instrumented runs. launch_run.hpp then executes the launch as many times as its findings require. The
// engine and the thread count never affect the result.

#include "core/reordering.hpp"
#include "core/run_options.hpp"
#include "simulator/launch.hpp"
#include "simulator/run_result.hpp"

#include <atomic>
#include <functional>
#include <span>

namespace clsim {

class Observer;
class ProbeSink;
class SchedulePolicy;
struct FillPattern;

/// Lets a caller monitor a long run, and interrupt it.
struct RunControl {
  /// Once set, the run ends with RunStatus::Interrupted. A signal handler may set it.
  const std::atomic<bool>* interrupt = nullptr;
  /// Called periodically with the number of groups that have ended in the current execution. It must not
  /// throw.
  std::function<void(std::uint64_t endedCount, std::uint64_t totalCount)> onProgress;

  [[nodiscard]] bool isInterrupted() const { return interrupt != nullptr && *interrupt; }
};

/// Whether a run's writes are committed or rolled back.
enum class WriteMode : std::uint8_t {
  Commit,
  Rollback,       ///< The buffers keep their contents, though an auto-sized one may grow.
  RollbackHashed, ///< Like Rollback, and RunResult::digests has hashes of the writes.
};

/// The parameters of a run that are not user options.
struct RunRequest {
  RunControl control;
  WriteMode writeMode = WriteMode::Commit;
  /// Called with the result before a commit. If it returns true, RunResult::inputs is restored from the undo
  /// log, so the inputs are copied only when needed.
  std::function<bool(const RunResult&)> shouldKeepInputs;

  /// With a policy or an observer the launch is *observed*: it is executed exactly once, with the same
  /// result. That is faster for a tiny launch with findings, and slower for a large one. No argument may be
  /// auto-sized.
  SchedulePolicy* policy = nullptr; ///< Replaces the schedule of the options.
  std::span<Observer* const> observers;
  /// Replaces the reorderings of the options. These are not validated against the memory model.
  const std::optional<Reorderings>* reorderings = nullptr;

  std::span<const TraceRequest> traceRequests;
  const FillPattern* fillPattern = nullptr;
  ProbeSink* probes = nullptr;
  /// For tests, replaces the timer: Engine::Auto switches to compiled code when the interpreter has started
  /// this many groups or thousands of iterations.
  std::optional<std::uint64_t> switchEngineAfter;

  [[nodiscard]] bool isObserved() const { return policy != nullptr || !observers.empty(); }
};

/// Runs a launch with the checks of `options`. Throws InputError and Unsupported. Launches that share no
/// buffer may run on different threads.
RunResult run(const Launch& launch, const RunOptions& options = {}, const RunRequest& request = {});

} // namespace clsim
