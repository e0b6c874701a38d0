#pragma once

// Runs the inputs of `check` under resource limits, and collects their findings and feedback.

#include "features/check/check.hpp"
#include "features/check/feedback.hpp"
#include "features/check/input_space.hpp"

namespace clsim {

/// The state shared by the search and the shrinking of one kernel.
struct CheckContext {
  /// Runs the initial input to derive `limits` for the others. Throws InputError and Unsupported.
  CheckContext(const LaunchRequest& request, const Program& program, ResultOracle resultOracle,
               const std::atomic<bool>* interrupt);

  InputSpace space;
  ResultOracle oracle;
  Input initialInput;
  RunLimits limits;
  const KernelModel& model; ///< Instrumented with probes.
};

/// The result of running one input.
struct InputRun {
  enum class Status : std::uint8_t { Finished, Truncated, Rejected, Interrupted };

  Status status = Status::Finished;
  RunResult result;       ///< Empty unless `status` is Finished.
  std::uint64_t cost = 0; ///< In probes or the equivalent work, so it is the same on every machine.
  std::string errorMessage;
  std::vector<Gap> gaps; ///< The gaps that leave this input without a verdict.

  /// Returns the cause keys of the findings and the gaps.
  [[nodiscard]] std::vector<std::string> getCauses() const;
  /// Returns null if no finding has `cause`.
  [[nodiscard]] const Finding* findFinding(const std::string& cause) const;
};

/// Runs inputs on one thread. It rolls back each run, and caches the buffers that the next can reuse.
class InputRunner {
public:
  InputRunner(const CheckContext& context, const std::atomic<bool>* interrupt);

  InputRun run(const Input& input);
  /// Returns the feedback of the last run, which must have finished.
  [[nodiscard]] const Feedback& getFeedback() const { return feedback_; }

private:
  [[nodiscard]] bool isTooLarge(const Input& input) const;
  /// Sets the arguments of `request_` for `input`, and appends the cache key of each to `keys`. Returns the
  /// number of bytes that had to be generated.
  std::uint64_t prepareArguments(const Input& input, std::vector<std::string>& keys);
  InputRun executeInput(const Input& input);
  [[nodiscard]] bool isCausedByInput(const Finding& finding, const Launch& launch, const Input& input) const;

  const CheckContext& context_;
  const InputSpace& space_;
  RunControl control_;
  Program program_;
  LaunchRequest request_;
  /// Per parameter, the key of the buffer cached in `request_.boundArguments`, or empty.
  std::vector<std::string> cachedKeys_;
  Feedback feedback_;
};

} // namespace clsim
