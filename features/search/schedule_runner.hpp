#pragma once

// Runs a launch under a given schedule. Every schedule search makes its runs through ScheduleRunner.

#include "core/hasher.hpp"
#include "features/search/trace.hpp"
#include "simulator/report/buffer_view.hpp"
#include "simulator/run.hpp"
#include "simulator/schedule_factory.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace clsim {

/// The result of one run of a search.
struct SearchRun {
  /// The launch with its final buffer contents.
  Launch launch;
  RunResult result;
  bool wasSlow = false; ///< Whether caching is cheaper than rerunning. It must never affect a result.

  [[nodiscard]] bool isInterrupted() const { return result.status == RunStatus::Interrupted; }
  [[nodiscard]] std::vector<BufferView> getBuffers() const;
  /// Hashes the outcome: the status, the buffers and the `printf` output.
  [[nodiscard]] Fingerprint computeFingerprint() const;
  /// Returns the byte range of value `index` of `buffer`, for lookups in `trace`, a trace of this run.
  [[nodiscard]] AccessEvent getAccessRange(const Trace& trace, const BufferView& buffer,
                                           std::uint64_t index) const;
};

inline std::size_t countReorderings(const SchedulePrefix& prefix) {
  return prefix.reorderings ? prefix.reorderings->size() : 0;
}

/// Returns `options` with the schedule, seed, depth and choices of `source`.
RunOptions withScheduleFrom(RunOptions options, const RunOptions& source);

/// Returns `options` with schedule `index` of an infinite sequence that mixes all policies, simplest first.
RunOptions getSampledSchedule(const RunOptions& options, std::uint64_t index);

/// Runs one launch on one device repeatedly, each time on fresh copies of its buffers. It is thread-safe.
class ScheduleRunner {
public:
  /// No argument of `launch` may be auto-sized. Setting `*interrupt` cancels the runs.
  ScheduleRunner(Launch launch, RunOptions options, const std::atomic<bool>* interrupt = nullptr);
  /// Runs only `groups` of the launch, one at a time, with `hoists` applied.
  ScheduleRunner(const ScheduleRunner& launchRunner, std::vector<GroupId> groups, std::vector<Hoist> hoists);

  [[nodiscard]] const Launch& getLaunch() const { return launch_; }
  [[nodiscard]] const RunOptions& getOptions() const { return options_; }
  [[nodiscard]] const DeviceModel& getDevice() const { return device_; }
  /// Returns whether some groups cannot start until others have exited.
  [[nodiscard]] bool hasQueuedGroups() const {
    return groupSubset_.empty() && launch_.range.getGroupCount() > device_.residentGroups;
  }

  /// Returns whether the runs are too long to trace.
  [[nodiscard]] bool isLarge() const {
    return groupSubset_.empty() && getVolume(launch_.range.global) >= 1U << 16U;
  }
  [[nodiscard]] bool isCancelled() const { return control_.isInterrupted(); }

  /// These return the runner's options with another schedule.
  [[nodiscard]] RunOptions withSchedule(Schedule schedule, std::optional<std::uint64_t> seed = {}) const;
  [[nodiscard]] RunOptions withSchedule(const SchedulePrefix& prefix) const;
  [[nodiscard]] RunOptions withSampledSchedule(std::uint64_t index) const;

  /// Runs the launch under `policy`, and records it in `trace` unless that is null. Applies `reorderings`, by
  /// default the runner's hoists, without validating them against the memory model.
  SearchRun run(SchedulePolicy& policy, Trace* trace = nullptr,
                const std::optional<Reorderings>& reorderings = {}) const;
  /// The same, under the schedule prefix `prefix` followed by the forward schedule.
  SearchRun runPrefix(const SchedulePrefix& prefix, Trace* trace = nullptr,
                      const std::optional<Reorderings>& reorderings = {}) const;
  /// Runs the launch under the schedule of `schedule`, with those of its reorderings that the memory model
  /// allows. Its other options are ignored.
  SearchRun run(const RunOptions& schedule, Trace* trace = nullptr) const;

  /// Returns the cost of a run, in the unit of Trace::length. Budgets count cost instead of time, so that a
  /// search ends at the same point on every machine.
  [[nodiscard]] std::uint64_t computeCost(const Trace& trace) const;

private:
  SearchRun runTimed(const std::function<RunResult(const Launch&)>& run) const;

  Launch launch_;
  RunOptions options_;
  DeviceModel device_;
  RunControl control_;
  std::vector<GroupId> groupSubset_;  ///< Empty for all groups.
  std::optional<Reorderings> hoists_; ///< Applied to every run.
  ScheduleFactory scheduleFactory_{launch_};
  mutable std::once_flag baseCostOnce_;
  mutable std::uint64_t baseCost_ = 0;
};

} // namespace clsim
