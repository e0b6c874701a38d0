#pragma once

#include "core/run_options.hpp"
#include "features/html/event.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace clsim {

/// Reconstructs the contents of local memory from the writes to it, because a run does not keep local memory.
class LocalMemoryTracker {
public:
  /// Keeps the final contents for each of `trackedGroups`.
  LocalMemoryTracker(LocalInit init, std::set<GroupId> trackedGroups)
      : init_(init), trackedGroups_(std::move(trackedGroups)) {}

  void startGroup(GroupId group, std::uint32_t slot);
  void endGroup(GroupId group);
  /// `writeDelay` has the same meaning as in Access.
  void applyWrite(const TraceEvent& event, std::uint32_t writeDelay);

  [[nodiscard]] const std::set<GroupId>& getTrackedGroups() const { return trackedGroups_; }
  [[nodiscard]] bool hasStarted(GroupId group) const {
    return resident_.contains(group) || ended_.contains(group);
  }
  /// Returns the contents when the tracked `group` ended, or the current contents if it is still running.
  [[nodiscard]] TracedBytes getContents(GroupId group, ObjectId object, ByteRange range) const;

private:
  struct DelayedWrite {
    TracedBytes bytes;
    std::uint32_t remainingDelay = 0;
  };
  struct Slot {
    std::map<ObjectId, TracedBytes> objects; ///< Each extends only to its last written byte.
    std::map<std::pair<ObjectId, std::uint64_t>, DelayedWrite> delayedWrites;
  };

  [[nodiscard]] TracedByte getInitialByte() const {
    return {.isUninitialized = true, .isPoison = init_ != LocalInit::Zero};
  }

  LocalInit init_;
  std::set<GroupId> trackedGroups_;
  std::map<std::uint32_t, Slot> slots_;
  std::unordered_map<GroupId, Slot*> resident_; ///< Only groups whose writes can affect a tracked group.
  std::map<GroupId, Slot> ended_;
};

} // namespace clsim
