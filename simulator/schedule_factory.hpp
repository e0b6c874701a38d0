#pragma once

// Creates the SchedulePolicy that `--schedule`, `--seed` and `--choices` select.

#include "core/run_options.hpp"
#include "scheduler/schedule_policy.hpp"
#include "scheduler/schedule_prefix.hpp"
#include "simulator/launch.hpp"

#include <functional>
#include <memory>
#include <mutex>

namespace clsim {

struct ProfilingRun;

/// Parses `options.choices`, which may be empty. Throws InputError if it is invalid.
SchedulePrefix getSchedulePrefix(const RunOptions& options);

/// Creates a policy. All from one factory make the same decisions, so a launch can be executed again to
/// explain a finding.
using PolicyFactory = std::function<std::unique_ptr<SchedulePolicy>()>;

/// Makes the policies for one launch on one device. They share the profiling run of `pct` and `adversarial`.
class ScheduleFactory {
public:
  explicit ScheduleFactory(const Launch& launch) : launch_(launch) {}

  /// Returns the factory for the schedule of `options`. Throws InputError if `options.choices` is invalid.
  /// Thread-safe, if all calls have the same device in `options`.
  PolicyFactory makePolicyFactory(const RunOptions& options) const;

private:
  PolicyFactory makeBasePolicyFactory(const RunOptions& options) const;
  const std::shared_ptr<const ProfilingRun>& getProfilingRun(const RunOptions& options) const;

  const Launch& launch_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const ProfilingRun> profilingRun_;
};

/// Returns the factory for the schedule of `options`. The buffers of `launch` are unchanged.
PolicyFactory resolveSchedule(const Launch& launch, const RunOptions& options);

} // namespace clsim
