#pragma once

// The scheduler's state for each resident work-group, and for its warps and work-items.

#include "core/nd_range.hpp"
#include "core/site.hpp"

#include <cstdint>
#include <vector>

namespace clsim {

struct Fiber;
struct Group;

/// Classifies the last iteration of a loop.
enum class LoopProgress : std::uint8_t {
  Advancing,
  Polling,  ///< It read the same values again, and changed no shared memory.
  Spinning, ///< It polled, and changed no private state either: only another lane's write can end the loop.
};

/// The scheduling state of a work-item.
struct Lane {
  enum class State : std::uint8_t {
    Runnable,
    Yielding, ///< Blocked until a value that it read changes, or no other lane can run.
    Sleeping, ///< Blocked until a value that it read changes.
    Waiting,  ///< At a sync point: a barrier, a collective, an asynchronous copy or its wait.
    Exited,
  };

  Group* group = nullptr;
  Fiber* fiber = nullptr;     ///< Null until the lane starts.
  const Site* site = nullptr; ///< The current sync point or latch, or in lock-step the next access.
  /// Distinguishes the dynamic instances of a sync point: a hash of its loop iterations and uniform operands.
  std::uint64_t instanceHash = 0;
  const std::uint64_t* iterations = nullptr; ///< The counters of the loops around `site`, outermost first.
  std::uint32_t index = 0;                   ///< The linear local id.
  std::uint32_t sitePosition = 0; ///< The position of `site`, or 0 if the lane need not wait for its warp.
  State state = State::Runnable;
  /// The progress of a loop that contains a sync point. Such a loop blocks only if all its participants poll.
  LoopProgress sharedProgress = LoopProgress::Advancing;
  /// The scope of the sync points in the loop that `sharedProgress` describes.
  SyncScope sharedScope = SyncScope::WorkGroup;

  [[nodiscard]] bool isBlockedInLoop() const { return state == State::Yielding || state == State::Sleeping; }
  void setSite(const Site& newSite) {
    site = &newSite;
    sitePosition = newSite.position;
  }
};

struct Warp {
  std::uint32_t liveLaneCount = 0;
  std::uint32_t waitingLaneCount = 0;
  bool isSplit = false; ///< Whether some lanes have run ahead of lanes that poll.
};

/// A resident work-group.
struct Group {
  GroupId id{};
  /// Its index among the scheduler's resident groups.
  std::uint32_t slot = 0;
  std::vector<Lane> lanes;
  std::vector<Warp> warps; ///< Empty if the warp size is 1.
  std::uint32_t liveWarpCount = 0;
  std::uint32_t waitingWarpCount = 0;
  /// The number of lanes that wait at a sync point narrower than the work-group.
  std::uint32_t subGroupWaiterCount = 0;
  bool isResident = false;
  bool wakesTogether = false; ///< Whether waking one blocked lane must wake all of them.
  bool hasYieldingLanes = false;
};

} // namespace clsim
