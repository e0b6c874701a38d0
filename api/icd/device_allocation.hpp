#pragma once

// The device memory behind memory objects and shared virtual memory (SVM), and views into it.

#include "api/icd/access_history.hpp"
#include "api/icd/region.hpp"
#include "memory-model/allocation.hpp"

#include <memory>

namespace clsim::icd {

class HostMapping;

/// A region that the host has mapped and not yet unmapped.
struct MappedRegion {
  const void* memoryHandle = nullptr; ///< Null for shared virtual memory.
  const void* pointer = nullptr;
  Region region;
  bool isWritable = false;
  CommandStateRef mapCommand; ///< Null until the map command has run.
  bool isUnmapEnqueued = false;
};

/// An allocation, shared by a buffer, its sub-buffers and the images over them.
struct DeviceAllocation {
  /// Allocates `size` bytes, named by `typeName` and a sequence number. They are uninitialized unless
  /// `hostMemory`, the CL_MEM_USE_HOST_PTR array, is non-null.
  DeviceAllocation(std::string_view typeName, std::uint64_t size, std::byte* hostMemory,
                   bool isSharedVirtual = false);
  ~DeviceAllocation();

  [[nodiscard]] ByteSet getMappedBytes() const;

  std::string name; ///< "buffer 3"
  bool isSvm;
  CallRef creationCall = CurrentCall::getCall();
  std::shared_ptr<Allocation> allocation;
  AccessHistory history;
  bool isTainted = false; ///< Whether a reported finding stored unpredictable values here.
  std::vector<std::shared_ptr<MappedRegion>> mappings;
  std::unique_ptr<HostMapping> hostMapping;
};

/// The region of device memory that a command accesses.
struct MemoryView {
  std::shared_ptr<DeviceAllocation> deviceMemory;
  Region region; ///< Relative to the start of the allocation.
  /// Keeps the memory object alive during the command, because the host may free its own memory as soon as
  /// that object is destroyed.
  std::shared_ptr<const void> owner;

  [[nodiscard]] Allocation& getAllocation() const { return *deviceMemory->allocation; }
  [[nodiscard]] HostMapping& getHostMapping() const { return *deviceMemory->hostMapping; }
};

} // namespace clsim::icd
