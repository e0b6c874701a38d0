#pragma once

// Checks the memory accesses of the executing command for `queue-race` and `host-race` findings.

#include "api/icd/device_allocation.hpp"

namespace clsim::icd {

/// A command during its execution. Its CommandAction records every memory access here.
class RunningCommand {
public:
  explicit RunningCommand(CommandStateRef state);
  ~RunningCommand();
  RunningCommand(const RunningCommand&) = delete;
  RunningCommand& operator=(const RunningCommand&) = delete;

  [[nodiscard]] const CommandStateRef& getState() const { return state_; }

  /// Notifies the HostMapping of `view`. Must be called before the bytes of `view` are accessed.
  void beginAccess(const MemoryView& view);
  /// Records an access to `bytes` of `memory`, and reports a `queue-race` for an unordered conflicting
  /// access. If the bytes are mapped, reports a `host-race` and returns false. If `isExact` is false, the
  /// command may have accessed only some of `bytes`.
  bool recordAccess(DeviceAllocation& memory, AccessType accessType, ByteSet bytes,
                    std::string argumentSuffix = {}, bool isExact = true);
  // These two combine beginAccess() and recordAccess().
  void recordRead(const MemoryView& view);
  void recordWrite(const MemoryView& view);
  /// For a command that moves `view` between the device and its HostMapping, and so is checked only for
  /// ordering.
  void recordOrderedAccess(const MemoryView& view, AccessType accessType);

private:
  CommandStateRef state_;
  std::vector<std::shared_ptr<DeviceAllocation>> accessedAllocations_;
};

} // namespace clsim::icd
