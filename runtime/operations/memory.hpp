#pragma once

#include "memory-model/origin_map.hpp"
#include "runtime/checks/address_checks.hpp"
#include "runtime/operations/copies_in_flight.hpp"
#include "runtime/operations/spin_loop_monitor.hpp"
#include "runtime/ordering.hpp"

namespace clsim {

/// The slow path of every memory access. It transfers values with their definedness, and notifies the race
/// checks, the spin loop monitor and the observers.
///
/// Each function performs its access immediately. The caller must have called yieldIfShared first.
class Memory {
public:
  struct Components {
    const LaunchContext& launch;
    const ExecutionRequest& request;
    ObjectTable& objects;
    AddressChecks& addresses;
    Ordering& ordering;
    CopiesInFlight& copies;
    SpinLoopMonitor& spinMonitor;
    const Observers& observers;
    ViolationReporter& reporter;
    ViolationLog& violationLog;
    ExecutionControl& control;
    const Scheduler& scheduler;
  };

  explicit Memory(const Components& components) : components_(components) {}

  std::optional<ResolvedAccess> resolveAccess(WorkItem& item, const MemorySite& site,
                                              const KernelAddress& address, std::uint64_t size,
                                              AccessIntent intent) {
    return components_.addresses.resolveAccess(item, site, address, size, intent);
  }

  /// Reads `lanes` of `laneBytes` bytes each. An invalid access reads zeros, or the launch's fill pattern.
  void read(WorkItem& item, const MemorySite& site, const KernelAddress& address, unsigned laneBytes,
            std::span<Value> lanes);
  void write(WorkItem& item, const MemorySite& site, const KernelAddress& address, unsigned laneBytes,
             std::span<const Value> lanes);
  void read(WorkItem& item, ResolvedAccess& target, unsigned laneBytes, std::span<Value> lanes);
  void write(WorkItem& item, ResolvedAccess& target, unsigned laneBytes, std::span<const Value> lanes);

  Value performAtomic(WorkItem& item, const op::Atomic& site, const op::Atomic::Operands<Value>& operands);
  /// Perform a Copy or a Fill. Unlike the other functions, these two yield to the scheduler themselves.
  void copy(WorkItem& item, const op::Copy& site, const op::Copy::Operands<Value>& operands);
  void fill(WorkItem& item, const op::Fill& site, const op::Fill::Operands<Value>& operands);
  /// Marks the private `object` as uninitialized, except for its padding.
  void declare(WorkItem& item, const op::Declare& site, const MemoryObject& object);
  /// Appends the output of a `printf` call to `printed`, and returns the call's status. `operands` is the
  /// format, followed by the lanes of each argument.
  Value performPrintf(WorkItem& item, const op::Printf& site, std::span<const Value> operands,
                      std::string& printed);

  /// Resets the local memory of `slot` for `group`.
  void onGroupStarted(GroupId group, std::uint32_t slot);

private:
  /// Converts `data` and `initShadow` to `lanes`, without recording the access for race checking.
  void loadLanes(ResolvedAccess& target, const std::byte* data, const std::uint8_t* initShadow,
                 unsigned laneBytes, std::span<Value> lanes);
  /// Saves the current contents of `target` in its Access, if an observer or the reorderer needs them.
  void recordPreviousValue(ResolvedAccess& target) const;
  /// Reads the values that are visible to `item`. Sets `snapshot` to their bytes if those may differ from
  /// memory. Returns whether they came from a stale cache.
  bool readVisibleLanes(WorkItem& item, ResolvedAccess& target, unsigned laneBytes, std::span<Value> lanes,
                        std::optional<ByteSnapshot>& snapshot);
  void storeLanes(WorkItem& item, ResolvedAccess& target, unsigned laneBytes, std::span<const Value> lanes);
  [[nodiscard]] Word findLaneOrigin(const ResolvedAccess& target, std::uint64_t start, Word undefined) const;
  void storeUndefined(ResolvedAccess& target, std::uint64_t start, unsigned laneBytes, const Value& lane);
  /// Notifies the other components and the observers of a completed access to shared memory.
  void publishAccess(WorkItem& item, ResolvedAccess& target, bool isStale = false);
  void logWrite(const WorkItem& item, const ResolvedAccess& target);
  std::string readString(WorkItem& item, const op::Printf& site, Word pointer);
  Value performSpeculativeAtomic(WorkItem& item, ResolvedAccess& target,
                                 const op::Atomic::Operands<Value>& operands);

  Components components_;
  OriginMap origins_;
  /// The lanes of a long copy. On a fiber's stack they would leak when the execution bails out.
  std::map<const WorkItem*, std::vector<Value>> copyBuffers_;
};

} // namespace clsim
