#pragma once

// The runtime performs and checks the operations of a kernel, identically for both engines.
//
// An execution runs a launch once, from its first work-item to its last. It may bail out and request another
// execution with different settings, and a finding may need a second execution for its diagnostic; simulator/
// drives that loop. machine.hpp assembles the components: operations/ implements the operations, and checks/
// the checks and their diagnostics.

#include "core/finding.hpp"
#include "memory-model/race_candidate_set.hpp"
#include "runtime/checks/violation_log.hpp"
#include "runtime/launch_context.hpp"
#include "runtime/speculation.hpp"

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace clsim {

class KernelCode;
class SchedulePolicy;

/// The assumptions that determine an object's shadow memory. If an access violates one, the execution updates
/// it and bails out with NeedsNewShadowConfig.
struct ShadowConfig {
  bool mayBeWritten = true;
  std::uint8_t granuleShift = 0; ///< Each shadow word covers 2^granuleShift bytes.
  std::uint64_t capacity = 0;    ///< The allocated size of an auto-sized object.
};

enum class RaceChecking : std::uint8_t {
  Filter,    ///< Finds the words that are race candidates.
  Watched,   ///< Finds the races on the `watched` words, and logs the writes in `writeLogRequest`.
  Predicted, ///< Finds the races on the `watched` words, and any other race candidates.
  Full,      ///< Finds all races, and logs every write that a diagnostic could need.
};

/// The settings that may differ between executions of one launch.
struct ExecutionRequest {
  const KernelCode& code;
  SchedulePolicy& policy;
  std::vector<ShadowConfig>& shadowConfigs; ///< Indexed by object id.
  RaceChecking raceChecking = RaceChecking::Filter;
  const RaceCandidateSet* watched = nullptr;
  const WriteLogRequest* writeLogRequest = nullptr;
  std::span<Observer* const> observers;
  /// Returns whether to bail out to the JIT. Called periodically with an optimistic estimate of the fraction
  /// of the launch that is complete.
  std::function<bool(double)> shouldCompile;
  Speculation* speculation = nullptr;

  [[nodiscard]] bool usesRaceFilter() const {
    return raceChecking == RaceChecking::Filter || raceChecking == RaceChecking::Predicted;
  }
};

/// Why an execution was aborted. Unless it is None, the caller must roll the execution back and start
/// another.
enum class BailoutReason : std::uint8_t {
  None,
  NeedsDefinednessTracking, ///< The AssumeDefined variant read an undefined value.
  NeedsNewShadowConfig,     ///< A ShadowConfig was violated.
  NeedsOneThread,           ///< The result of a speculative thread may depend on the group order.
  NeedsFibers,       ///< Whole-group code reached divergence, a possible spin loop or a very long loop.
  NeedsTargetDevice, ///< The result of the sequential fast path may depend on the device.
  NeedsJit,          ///< Compiling and running the code is faster than interpreting it.
};

struct ExecutionResult {
  BailoutReason bailout = BailoutReason::None;
  RunStatus status = RunStatus::Completed;
  ViolationLog violationLog;
  RaceCandidateSet raceCandidates;
  std::string printed;                    ///< The output of `printf`.
  std::vector<bool> writtenObjects;       ///< Indexed by object id.
  std::vector<std::uint64_t> objectBytes; ///< Indexed by object id. For an auto-sized object, the size used.
  std::vector<std::string> groupStates;   ///< After an interrupt, one line for each resident group.
  std::vector<TouchedBytes> touched;      ///< One for each TraceRequest, under RaceChecking::Filter.

  // Set only by a speculative thread:
  std::vector<Footprint> footprints;
  /// For each group that printed, the length of `printed` when the group ended.
  std::vector<std::pair<GroupId, std::size_t>> printedEndOffsets;
};

/// Runs one execution of `launch`. Its writes remain in the buffers' undo logs, for the caller to commit or
/// roll back.
ExecutionResult executeLaunch(const LaunchContext& launch, const ExecutionRequest& request);

} // namespace clsim
