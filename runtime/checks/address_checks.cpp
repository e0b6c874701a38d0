#include "runtime/checks/address_checks.hpp"

#include "core/pointer.hpp"
#include "runtime/checks/access_violations.hpp"
#include "runtime/checks/uninitialized.hpp"

#include <algorithm>
#include <bit>

namespace clsim {

AddressChecks::ObjectOffset AddressChecks::decodePointer(Word base, Word displacement) const {
  const ObjectId object = getObjectId(base);
  if (object == 0) {
    const ObjectId svmObject = objects_.findSvmObject(base);
    return {svmObject,
            base + displacement -
                (svmObject == 0 ? 0 : reinterpret_cast<std::uintptr_t>(objects_[svmObject].storage->data()))};
  }
  if (object >= launch_.kernel.objects.size())
    return {0, base + displacement};
  const Binding& binding = objects_[object];
  const bool exists = binding.storage != nullptr || binding.space == AddressSpace::Private ||
                      binding.space == AddressSpace::Local;
  return exists ? ObjectOffset{object, getObjectOffset(base, displacement)}
                : ObjectOffset{0, base + displacement};
}

void AddressChecks::reportViolation(ItemId item, FindingKind kind, const MemorySite& site,
                                    const ObjectOffset& location, std::uint64_t size, bool writes) {
  // If one buffer is passed to two parameters, report the name that the access uses.
  const bool isAlias = location.object != 0 && site.object != 0 &&
                       objects_[location.object].storage != nullptr &&
                       objects_[site.object].storage == objects_[location.object].storage;
  const ObjectId object = isAlias ? site.object : location.object;
  reporter_.report(item,
                   MemoryAccessViolation{{kind, &site},
                                         object,
                                         writes,
                                         static_cast<std::int64_t>(location.offset),
                                         size,
                                         objects_[location.object].size},
                   {static_cast<std::uint64_t>(kind), object, writes});
}

/// Grows an auto-sized `object` to `end` bytes, unless that exceeds the limit for its address space.
void AddressChecks::growObject(ObjectId object, std::uint64_t end) {
  Binding& binding = objects_[object];
  const bool isLocal = binding.space == AddressSpace::Local;
  const std::uint64_t maxBytes = isLocal ? launch_.device.limits.localBytes : Allocation::kMaxAutoSizedBytes;
  if (end > maxBytes)
    return;
  std::uint64_t& capacity = request_.shadowConfigs[object].capacity;
  if (end > capacity) {
    capacity = std::min(4 * end, maxBytes);
    control_.bailOut(BailoutReason::NeedsNewShadowConfig);
  }
  binding.size = end;
}

/// Bails out, with a corrected ShadowConfig, unless the object has the race shadow and undo log that this
/// access needs.
void AddressChecks::checkShadowConfig(const Binding& binding, std::uint64_t offset, std::uint64_t size,
                                      bool writes) {
  ShadowConfig& config = request_.shadowConfigs[binding.owner];
  const auto granuleShift = static_cast<std::uint8_t>(std::countr_zero(offset | size));
  const bool usesRaceFilter = request_.usesRaceFilter() && reporter_.isEnabled(FindingKind::DataRace);
  if ((writes && !config.mayBeWritten) ||
      (usesRaceFilter && config.mayBeWritten && granuleShift < config.granuleShift)) {
    config.mayBeWritten = true;
    config.granuleShift = std::min(config.granuleShift, granuleShift);
    control_.bailOut(BailoutReason::NeedsNewShadowConfig);
  }
}

std::optional<ResolvedAccess> AddressChecks::resolveAccess(WorkItem& item, const MemorySite& site,
                                                           const KernelAddress& address, std::uint64_t size,
                                                           AccessIntent intent) {
  const bool writes = intent != AccessIntent::Read;
  const bool isDefined = requireDefined(reporter_, item.id, site, address.base, ValueUse::Address) &&
                         requireDefined(reporter_, item.id, site, address.displacement, ValueUse::Address);
  const ObjectOffset location = decodePointer(address.base.bits, address.displacement.bits);
  Binding& binding = objects_[location.object];
  if (binding.isAutoSized && location.offset < kOffsetBias && location.offset + size > binding.size)
    growObject(location.object, location.offset + size);
  if (location.object == 0 || location.offset >= binding.size || size > binding.size - location.offset) {
    if (shouldReportAddress(reporter_, isDefined))
      reportViolation(item.id, FindingKind::OutOfBounds, site, location, size, writes);
    return std::nullopt;
  }
  const std::uint64_t offset = binding.start + location.offset;
  if ((offset & (site.alignment - 1)) != 0 && isDefined)
    reportViolation(item.id, FindingKind::Misaligned, site, location, size, writes);
  if (intent != AccessIntent::Write && binding.access == AccessMode::WriteOnly)
    reportViolation(item.id, FindingKind::AccessMode, site, location, size, false);
  if (writes && (binding.access == AccessMode::ReadOnly || binding.space == AddressSpace::Constant)) {
    reportViolation(item.id, FindingKind::AccessMode, site, location, size, true);
    // Most devices perform writes to a read-only buffer, and programs rely on that. Writes to constants are
    // dropped, because programs may share them.
    if (binding.space == AddressSpace::Constant || !binding.storage->isWritable(offset, size))
      return std::nullopt;
  }

  const bool isAlias = site.object != 0 && binding.storage != nullptr &&
                       objects_[site.object].storage == binding.storage &&
                       objects_[site.object].start == binding.start;
  ResolvedAccess target{.access = {.item = item.id,
                                   .site = &site,
                                   .object = binding.owner,
                                   .pointerObject = isAlias ? site.object : location.object,
                                   .space = binding.space,
                                   .isImage = objects_[binding.owner].isOnlyImage,
                                   .offset = offset,
                                   .size = static_cast<std::uint32_t>(size)},
                        .pointer = makePointer(location.object, location.offset)};
  if (binding.space == AddressSpace::Private) {
    const std::uint64_t start = launch_.kernel.objects[location.object].privateOffset + offset;
    target.data = item.privateData + start;
    target.initShadow = item.privateInitShadow + start;
    return target;
  }
  checkShadowConfig(binding, offset, size, writes);
  const std::uint32_t slot = item.group->slot;
  const bool isLocal = binding.space == AddressSpace::Local;
  target.storage = isLocal ? objects_.getSlotMemory(slot).locals[location.object].get() : binding.storage;
  if (writes && !isLocal)
    objects_.prepareWrite(location.object, offset, size);
  if (binding.isAutoSized)
    objects_.refreshRegion(location.object, slot);
  target.data = target.storage->data() + offset;
  target.initShadow =
      target.storage->getInitShadow() != nullptr ? target.storage->getInitShadow() + offset : nullptr;
  return target;
}

AddressSpace AddressChecks::getAddressSpace(Word pointer) const {
  const ObjectId object = decodePointer(pointer, 0).object;
  return object != 0 ? objects_[object].space : AddressSpace::Generic;
}

} // namespace clsim
