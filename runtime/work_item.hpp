#pragma once

// The per-item and per-group state that the engines and the fast path access directly.

#include "core/pointer.hpp"
#include "core/value.hpp"
#include "memory-model/race_filter.hpp"
#include "scheduler/fiber.hpp"
#include "scheduler/group.hpp"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace clsim {

class Machine;

/// The properties of a Region that select its access checks. If they are known at compile time, most of the
/// checks fold away.
struct alignas(2) RegionKind {
  std::uint8_t granuleShift = 0;
  bool isGlobal = false; ///< If false, the region has an `initShadow` and no `savedPages`.

  friend constexpr bool operator==(RegionKind a, RegionKind b) {
    return std::bit_cast<std::uint16_t>(a) == std::bit_cast<std::uint16_t>(b);
  }
};

/// The fast path's view of one object, for one resident group. A limit of 0 forces those accesses onto the
/// slow path.
struct Region {
  std::byte* data = nullptr;
  std::uint8_t* initShadow = nullptr;
  ShadowWord* shadowWords = nullptr;
  const std::uint8_t* savedPages = nullptr; ///< Indexed by page of the whole allocation.
  ShadowWord minLiveWord = 0;               ///< Used only for global memory.
  std::uint64_t readLimit = 0;
  std::uint64_t writeLimit = 0;
  std::uint64_t atomicLimit = 0;
  std::uint64_t readOnlyLimit = 0; ///< `readLimit` if there is no race shadow, or else 0.
  std::uint32_t start = 0;         ///< The offset of the object within its allocation.
  RegionKind kind;
  bool isShared = false; ///< Whether an access is a preemption point.
};

/// The state that a work-item keeps for the loop at one nesting depth, to detect spinning.
struct LoopState {
  Word pollHashAtStart;
  Word iterationHash; ///< The change in the poll hash during the last iteration.
  // The state at the last iteration that repeated its predecessor:
  std::uint64_t readSetId;
  std::uint64_t iteration;
  Word privateHash;
  std::array<std::uint32_t, 2> syncCounts;
};

/// The reasons why accesses cannot take the fast path directly. Usually no flag is set.
struct AccessFlags {
  static constexpr std::uint8_t kPreemptive = 1; ///< The scheduler may switch before an access.
  static constexpr std::uint8_t kLockstep = 2;
  static constexpr std::uint8_t kObserved = 4; ///< The race detector, weak memory or an observer is active.
  static constexpr std::uint8_t kSpinMonitored = 8; ///< A possible spin loop is being monitored.
  static constexpr std::uint8_t kCopyInFlight = 16;
  /// The flags under which every access must take the slow path.
  static constexpr std::uint8_t kSlowPathOnly = kObserved | kSpinMonitored | kCopyInFlight;

  std::uint8_t bits = 0;

  [[nodiscard]] bool hasAny(std::uint8_t flags = 0xFF) const { return (bits & flags) != 0; }
  void set(std::uint8_t flag, bool enabled) { bits = enabled ? bits | flag : bits & ~flag; }
};

/// The runtime's state for one resident group.
struct GroupState {
  std::array<ShadowWord, kFenceSpaceCount> phases{}; ///< The group's bits of a shadow word, for each space.
  std::array<std::uint64_t, kFenceSpaceCount> epochs{};
  GroupId id{};
  std::uint32_t slot = 0;
  std::array<Word, input::kFirstLaunchInput> inputs{};
  Size3 firstGlobalId{};
  /// 2^32 divided by the group's width and height, rounded up. Multiplying by them divides a local id
  /// exactly, and is faster than a division.
  std::array<std::uint64_t, 2> reciprocals{};
  /// Indexed by local id. Empty until a work-item executes a `return` statement.
  std::vector<const Site*> returns;
  Word lastEvent = 0;
};

/// A running work-item, stored in its fiber's scratch memory. The layout minimizes cache misses: the first
/// cache line has the members that an access uses, and the second those that a barrier uses.
struct WorkItem {
  const Region* regions;
  const AccessFlags* accessFlags;
  std::uint32_t regionCount;
  std::uint32_t budget; ///< The loop iterations left until the next step limit check.
  /// The sum of the hashes of its shared reads, scrambled by each change that it makes to shared memory.
  Word pollHash;
  std::array<ShadowWord, 2> phases; ///< A copy of the group's phases for local and global memory.
  std::uint64_t* iterations;        ///< Indexed by loop depth.
  LoopState* loops;

  Machine* machine;
  Lane* lane; ///< Null if the code runs whole groups.
  GroupState* group;
  ItemId id;
  std::array<std::uint32_t, 2> syncCounts; ///< The number of work-group and sub-group sync points passed.
  const Value* syncOperands;
  Value* syncResults;
  const Word* launchInputs; ///< The inputs from input::kFirstLaunchInput on, indexed like `inputs`.

  std::array<Word, input::kFirstLaunchInput> inputs;
  std::byte* privateData;
  std::uint8_t* privateInitShadow;
  bool isSpeculative;
  std::uint64_t steps; ///< The step count at the end of the budget; in whole-group code, the limit per item.
  std::uint64_t nextPrivateHashStep; ///< Private memory is not hashed again before this step.
  std::uint64_t readSetId;           ///< Nonzero while SpinLoopMonitor records its accesses.
  const Site* lastSlowLatch;

  /// Copies `phases` from the group. Call when the group may have entered a new epoch.
  void refreshPhases() { phases = {group->phases[LocalMemory], group->phases[GlobalMemory]}; }
  [[nodiscard]] ShadowWord getTag(bool isGlobal) const {
    return shadow_word::makeTag(phases[isGlobal ? 1 : 0], id.local);
  }
};

/// Returns the work-item in the scratch memory of `lane`, which must have started.
inline WorkItem& getWorkItem(const Lane& lane) {
  return *reinterpret_cast<WorkItem*>(lane.fiber->scratch);
}

} // namespace clsim
