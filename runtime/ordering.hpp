#pragma once

#include "memory-model/race_detector.hpp"
#include "memory-model/weak_memory.hpp"
#include "runtime/object_table.hpp"
#include "runtime/operations/reorderer.hpp"

namespace clsim {

/// Tracks as much of the order of accesses as the execution needs: the race filter's epochs, or
/// happens-before and the race detector. It also owns the source of stale reads: the run's reorderings, or
/// else each group's cache under weak memory.
class Ordering {
public:
  Ordering(const LaunchContext& launch, const ExecutionRequest& request, ObjectTable& objects,
           ViolationReporter& reporter);

  /// Returns whether happens-before is tracked, in which case every sync point must be reported.
  [[nodiscard]] bool tracksHappensBefore() const { return happensBefore_.has_value(); }
  /// Returns null unless the device has weak memory.
  [[nodiscard]] WeakMemory* getWeakMemory() { return weakMemory_ ? &*weakMemory_ : nullptr; }
  /// Returns null unless the run has reorderings.
  [[nodiscard]] Reorderer* getReorderer() { return reorderer_ ? &*reorderer_ : nullptr; }

  /// Passes a completed access to shared memory to the race checks and to weak memory. `initShadow` is null
  /// if all of its bytes are initialized.
  void onAccess(const WorkItem& item, const Access& access, const std::uint8_t* initShadow);
  void onFence(ItemId item, unsigned flags, MemoryOrder order, MemoryScope scope, bool isLegacy);

  /// Call when all running work-items of `group` synchronize.
  void onGroupBarrier(GroupState& group, const Site& site, unsigned flags);
  /// Call when only `items` synchronize. They are also ordered after the work-items in `ended`.
  void onPartialBarrier(const GroupState& group, const Site& site, unsigned flags,
                        std::span<const std::uint32_t> items, std::span<const std::uint32_t> ended);

  /// Returns the `startTime` to pass to onCopyEnded().
  std::uint64_t onCopyStarted(GroupId group);
  void onCopyEnded(GroupId group, std::uint64_t startTime);

  /// Resets the epochs and phases of `group`.
  void onGroupStarted(GroupState& group) const;
  void onGroupEnded(GroupId group);

  [[nodiscard]] bool hasRaceCandidates() const { return !raceCandidates_.empty(); }
  /// Records the detector's races as violations, and returns the filter's race candidates.
  RaceCandidateSet finish();

private:
  void runRaceFilter(const WorkItem& item, const Access& access);
  [[nodiscard]] ShadowWord computePhase(const GroupState& group, std::size_t space) const;
  template <class Function>
  void forEachRelation(Function function);

  const std::vector<ShadowConfig>& shadowConfigs_;
  ObjectTable& objects_;
  ViolationReporter& reporter_;
  bool usesRaceFilter_;
  const RaceCandidateSet* watched_;
  bool hasFineGrainedSync_;
  bool watchesAtomics_;
  bool isHappensBeforeComplete_ = true;
  RaceCandidateSet raceCandidates_;
  std::optional<HappensBefore> happensBefore_;
  /// The order that would hold if `mem_fence` had device scope. A race on volatile data that it orders is
  /// only a warning.
  std::optional<HappensBefore> deviceScopeFenceOrder_;
  std::optional<RaceDetector> raceDetector_;
  std::optional<WeakMemory> weakMemory_;
  std::optional<Reorderer> reorderer_;
};

} // namespace clsim
