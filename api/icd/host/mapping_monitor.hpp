#pragma once

// Detects host accesses to device memory that is not mapped, or not mapped for that type of access.

#include "api/icd/device_allocation.hpp"
#include "api/icd/host/access_monitor.hpp"

namespace clsim::icd {

/// Protects the clsim-owned pages through which the host accesses a DeviceAllocation, so that only mapped
/// regions are accessible.
class MappingMonitor {
public:
  explicit MappingMonitor(const DeviceAllocation& deviceMemory) : deviceMemory_(deviceMemory) {}

  /// Records the current call as the last unmap.
  void recordUnmap() { lastUnmapCall_ = CurrentCall::getCall(); }
  /// Protects the pages according to the current mappings. `start` must be page-aligned.
  void updateProtection(const std::byte* start);
  void disarm() { monitor_.reset(); }
  /// Called when the allocation is destroyed. Keeps its pages, which `owner` owns, protected until several
  /// later allocations have been destroyed too.
  void quarantinePages(const std::byte* start, std::shared_ptr<const void> owner);

private:
  const DeviceAllocation& deviceMemory_;

  CallRef lastUnmapCall_;
  CheckSampler sampler_;
  std::unique_ptr<AccessMonitor> monitor_;
};

} // namespace clsim::icd
