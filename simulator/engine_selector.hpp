#pragma once

#include "simulator/executable.hpp"

namespace clsim {

/// Selects the engine for each execution of one launch.
///
/// Under Engine::Auto a kernel is interpreted until the time spent on earlier launches, plus the projected
/// time of this one, exceeds the cost of compiling. The selection depends on timing, but results do not.
class EngineSelector {
public:
  /// `switchAfter` is RunRequest::switchEngineAfter.
  EngineSelector(Executable& executable, Engine requestedEngine, std::optional<std::uint64_t> switchAfter)
      : executable_(executable), engine_(requestedEngine), switchAfter_(switchAfter) {}

  /// Returns the code to execute for `mode`. The interpreter runs every mode on fibers.
  [[nodiscard]] const KernelCode& selectCode(CodegenMode mode);
  /// Whether the last call of selectCode() returned machine code.
  [[nodiscard]] bool isCompiled() const { return isCompiled_; }

  /// Calls `executeOnce`. If interpreting exceeds its time budget, the execution bails out with
  /// NeedsJit, and must be repeated with the code that selectCode() then returns. An observed execution
  /// never bails out.
  ExecutionResult runWithBudget(ExecutionRequest request,
                                const std::function<ExecutionResult(const ExecutionRequest&)>& executeOnce);

private:
  Executable& executable_;
  Engine engine_;
  std::optional<std::uint64_t> switchAfter_;
  CodegenMode mode_;
  bool isCompiled_ = false;
  bool shouldCompile_ = false;
};

} // namespace clsim
