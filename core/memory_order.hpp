#pragma once

// OpenCL C's memory orders, memory scopes and fence flags.

#include "core/scalar.hpp"

#include <cstddef>
#include <cstdint>

namespace clsim {

/// Numbered as in OpenCL C.
enum class MemoryOrder : std::uint8_t {
  Relaxed = 0,
  Acquire = 2,
  Release,
  AcquireRelease,
  SequentiallyConsistent
};

/// Ordered from narrowest to widest, unlike OpenCL C's values.
enum class MemoryScope : std::uint8_t { WorkItem, SubGroup, WorkGroup, Device };

constexpr bool hasAcquireSemantics(MemoryOrder order) {
  return order != MemoryOrder::Relaxed && order != MemoryOrder::Release;
}
constexpr bool hasReleaseSemantics(MemoryOrder order) {
  return order >= MemoryOrder::Release;
}

/// The values of OpenCL C's `memory_scope`.
inline constexpr unsigned kWorkItemScope = 0;
inline constexpr unsigned kWorkGroupScope = 1;
inline constexpr unsigned kDeviceScope = 2;
inline constexpr unsigned kSubGroupScope = 4;

/// Converts an OpenCL C `memory_scope` value. `memory_scope_all_svm_devices` becomes Device, because SVM
/// atomics are not supported.
constexpr MemoryScope toMemoryScope(Word scope) {
  return scope == kWorkItemScope    ? MemoryScope::WorkItem
         : scope == kWorkGroupScope ? MemoryScope::WorkGroup
         : scope == kSubGroupScope  ? MemoryScope::SubGroup
                                    : MemoryScope::Device;
}

/// The kinds of memory that barriers and fences order independently. Each has its own fence flag.
enum FenceSpace : std::uint8_t { LocalMemory, GlobalMemory, ImageMemory };
inline constexpr std::size_t kFenceSpaceCount = 3;

/// OpenCL C's CLK_*_MEM_FENCE.
inline constexpr unsigned kLocalFence = 1U << LocalMemory;
inline constexpr unsigned kGlobalFence = 1U << GlobalMemory;
inline constexpr unsigned kImageFence = 1U << ImageMemory;
inline constexpr unsigned kAllFences = kLocalFence | kGlobalFence | kImageFence;

constexpr bool hasFenceFlag(Word flags, std::size_t space) {
  return (flags >> space & 1U) != 0;
}

/// Returns the flag's name in OpenCL C, such as "CLK_LOCAL_MEM_FENCE".
constexpr std::string_view getFenceFlagName(std::size_t space) {
  return std::array{"CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_IMAGE_MEM_FENCE"}[space];
}

} // namespace clsim
