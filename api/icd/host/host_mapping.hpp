#pragma once

// The interface for moving bytes between device memory and the addresses at which the host maps them.

#include "api/icd/device_allocation.hpp"

namespace clsim::icd {

/// The host's access path to a DeviceAllocation. A GPU has its own memory, so unless commands are eager,
/// bytes are copied only where the specification requires it.
class HostMapping {
public:
  explicit HostMapping(DeviceAllocation& deviceMemory) : deviceMemory_(deviceMemory) {}
  virtual ~HostMapping() = default;
  HostMapping(const HostMapping&) = delete;
  HostMapping& operator=(const HostMapping&) = delete;

  /// Returns the host address of the allocation's first byte.
  [[nodiscard]] virtual std::byte* getHostAddress() = 0;
  /// Makes the bytes of `view` available at the host address, for a map command.
  virtual void syncToHost(const MemoryView& view, const CommandStateRef& command) = 0;
  /// Returns the bytes of `view` to the device, for an unmap command.
  virtual void syncToDevice(const MemoryView& view, const CommandStateRef& command, bool mayBeWritten) = 0;
  /// Returns whether `addresses` are the view's own bytes in a CL_MEM_USE_HOST_PTR array. Writing the buffer
  /// from them is equivalent to syncToDevice().
  [[nodiscard]] virtual bool isHostArrayRange(const MemoryView& /*view*/,
                                              const ByteSet& /*addresses*/) const {
    return false;
  }

  /// Executes a read command whose destination satisfies isHostArrayRange().
  virtual void readIntoHostArray(const MemoryView& /*view*/, const CommandStateRef& /*command*/) {}

  /// Called before a command accesses `view`.
  virtual void onCommandStart(const MemoryView& /*view*/) {}
  /// Returns whether the host has modified bytes of `view` without mapping them.
  [[nodiscard]] virtual bool hasUnmappedHostWrites(const MemoryView& /*view*/) { return false; }
  /// Returns whether onAccess() needs the exact bytes that a kernel writes.
  [[nodiscard]] virtual bool needsExactWrites() const { return false; }
  /// Called for each access by a command. If `isExact` is false, the command may have accessed only some of
  /// the bytes.
  virtual void onAccess(const MemoryAccess& /*access*/, bool /*isExact*/) {}
  virtual void onCommandEnd() {}
  /// Called when a map command becomes host-synchronized.
  virtual void onMapSynchronized() {}

protected:
  DeviceAllocation& deviceMemory_;
};

/// Creates `deviceMemory.allocation`, and returns the implementation that suits it and the `--commands` mode.
std::unique_ptr<HostMapping> createHostMapping(DeviceAllocation& deviceMemory, std::uint64_t size,
                                               std::byte* hostMemory);
/// Creates the implementation for CL_MEM_USE_HOST_PTR, in which the device works on a copy of `array`.
std::unique_ptr<HostMapping> createHostArrayMapping(DeviceAllocation& deviceMemory,
                                                    std::span<std::byte> array);

} // namespace clsim::icd
