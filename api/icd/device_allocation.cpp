#include "api/icd/device_allocation.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/host/host_mapping.hpp"

#include <map>

namespace clsim::icd {

DeviceAllocation::DeviceAllocation(std::string_view typeName, std::uint64_t size, std::byte* hostMemory,
                                   bool isSharedVirtual)
    : name(fmt::format("{} {}", typeName,
                       ++getSingleton<std::map<std::string_view, std::uint64_t>>()[typeName])),
      isSvm(isSharedVirtual) {
  hostMapping = createHostMapping(*this, size, hostMemory);
}

DeviceAllocation::~DeviceAllocation() = default;

ByteSet DeviceAllocation::getMappedBytes() const {
  ByteSet bytes;
  for (const auto& mapping : mappings)
    if (mapping->mapCommand)
      bytes = bytes.unionWith(mapping->region.toByteSet());
  return bytes;
}

} // namespace clsim::icd
