#include "simulator/commuting_atomics.hpp"

#include <map>

namespace clsim {
namespace {

/// Returns a key that is equal for objects in the same allocation, or null if `object` may alias any.
const void* findAllocationKey(const LaunchContext& launch, ObjectId object) {
  const std::optional<unsigned> parameter = launch.kernel.objects[object].parameterIndex;
  if (parameter && std::holds_alternative<SvmArgument>(launch.arguments[*parameter]))
    return nullptr;
  const auto* buffer = parameter ? std::get_if<BufferArgument>(&launch.arguments[*parameter]) : nullptr;
  return buffer != nullptr ? static_cast<const void*>(buffer->memory.get()) : &launch.kernel.objects[object];
}

/// Returns a key that is equal for atomics that commute with each other.
auto getOperationKey(const op::Atomic& site) {
  const bool isMinOrMax = site.kind == AtomicKind::Min || site.kind == AtomicKind::Max;
  return std::tuple(site.kind == AtomicKind::Subtract ? AtomicKind::Add : site.kind, site.getByteCount(),
                    isMinOrMax && getScalarInfo(site.type).isSigned);
}

} // namespace

bool areAtomicsCommutative(const LaunchContext& launch, AddressSpace space) {
  std::map<const void*, const op::Atomic*> firstSiteByAllocation; // A null key matches any allocation.
  for (const op::Atomic* site : launch.kernel.sites.getSitesOfType<op::Atomic>()) {
    const AddressSpace siteSpace =
        site->object != 0 ? launch.kernel.objects[site->object].space : site->space;
    if (siteSpace != space && siteSpace != AddressSpace::Generic)
      continue;
    // A floating-point sum rounds differently in each order.
    if (site->isResultUsed || site->kind < AtomicKind::Add || getScalarInfo(site->type).isFloat)
      return false;
    const void* allocation = site->object != 0 ? findAllocationKey(launch, site->object) : nullptr;
    for (const auto& [otherAllocation, otherSite] : firstSiteByAllocation)
      if ((otherAllocation == allocation || otherAllocation == nullptr || allocation == nullptr) &&
          getOperationKey(*otherSite) != getOperationKey(*site))
        return false;
    firstSiteByAllocation.try_emplace(allocation, site);
  }
  return true;
}

} // namespace clsim
