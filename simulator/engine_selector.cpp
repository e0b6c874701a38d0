#include "simulator/engine_selector.hpp"

#include <ctime>
#include <utility>

namespace clsim {
namespace {

using Clock = std::chrono::steady_clock;

/// Before this time, page faults dominate and an execution's speed cannot be extrapolated.
constexpr std::chrono::milliseconds kWarmUpTime{3};
/// A kernel that runs a second time is assumed to run this many times, in this process or from the disk
/// cache.
constexpr int kAssumedRunCount = 4;

/// Measures wall time, and estimates the part of it in which this process was running.
class Stopwatch {
public:
  [[nodiscard]] Executable::Seconds getWallTime() const { return Clock::now() - start_; }
  /// Returns the lesser of the wall time and the process's CPU time. This costs a system call.
  [[nodiscard]] Executable::Seconds getBusyTime() const {
    return std::min(getWallTime(),
                    Executable::Seconds(double(std::clock() - processStart_) / CLOCKS_PER_SEC));
  }

private:
  Clock::time_point start_ = Clock::now();
  std::clock_t processStart_ = std::clock();
};

} // namespace

const KernelCode& EngineSelector::selectCode(CodegenMode mode) {
  mode_ = mode;
  const KernelCode* compiledCode = nullptr;
  if (engine_ == Engine::Jit || (switchAfter_ && shouldCompile_)) {
    compiledCode = &executable_.compileMachineCode(mode);
  } else if (engine_ == Engine::Auto && !switchAfter_) {
    if (std::exchange(shouldCompile_, false) || executable_.getInterpreterBudget(mode).count() < 0)
      executable_.advanceCompilation(mode);
    compiledCode = executable_.findMachineCode(mode);
  }
  isCompiled_ = compiledCode != nullptr;
  return isCompiled_ ? *compiledCode : executable_.getInterpreterCode(mode.variant);
}

ExecutionResult
EngineSelector::runWithBudget(ExecutionRequest request,
                              const std::function<ExecutionResult(const ExecutionRequest&)>& executeOnce) {
  if (engine_ != Engine::Auto || isCompiled_)
    return executeOnce(request);
  const Executable::Seconds budget = executable_.getInterpreterBudget(mode_);
  if (budget == Executable::Seconds::max() && !switchAfter_)
    return executeOnce(request);

  const Stopwatch stopwatch;
  if (switchAfter_)
    request.shouldCompile = [remainingPolls = *switchAfter_](double /*fractionDone*/) mutable {
      return remainingPolls-- == 0;
    };
  else if (request.raceChecking != RaceChecking::Full)
    request.shouldCompile = [&stopwatch, budget](double fractionDone) {
      const Executable::Seconds timeLimit =
          std::max<Executable::Seconds>(kWarmUpTime, budget * std::min(fractionDone, 1.0));
      return stopwatch.getWallTime() > timeLimit && stopwatch.getBusyTime() > timeLimit;
    };
  ExecutionResult execution = executeOnce(request);
  executable_.addInterpretedTime(
      mode_, stopwatch.getBusyTime() * (execution.bailout == BailoutReason::None ? kAssumedRunCount : 1));
  shouldCompile_ = execution.bailout == BailoutReason::NeedsJit;
  return execution;
}

} // namespace clsim
