#include "runtime/operations/memory.hpp"

#include "runtime/checks/uninitialized.hpp"
#include "runtime/fast_path.hpp"
#include "runtime/kernel_code.hpp"

namespace clsim {

void Memory::logWrite(const WorkItem& item, const ResolvedAccess& target) {
  const Access& access = target.access;
  if (const WriteLogRequest* writeLogRequest = components_.request.writeLogRequest) {
    if (writeLogRequest->offsets.empty())
      return;
    const auto loggedOffset = writeLogRequest->offsets.lower_bound({access.object, access.offset});
    if ((loggedOffset == writeLogRequest->offsets.end() ||
         *loggedOffset >= std::pair(access.object, access.offset + access.size)) &&
        !(components_.objects.getSlotMemory(item.group->slot).logsWrites &&
          writeLogRequest->groups.contains({access.object, access.item.group})))
      return;
  } else if (components_.request.raceChecking != RaceChecking::Full || target.initShadow == nullptr) {
    return;
  }
  components_.violationLog.writes.push_back(
      {access.item, access.site, access.object, access.size, access.offset});
}

void Memory::publishAccess(WorkItem& item, ResolvedAccess& target, bool isStale) {
  Access& access = target.access;
  const std::uint64_t start = components_.objects[access.pointerObject].start;
  access.warpStep = components_.scheduler.getWarpStep();
  if (item.accessFlags->hasAny(AccessFlags::kCopyInFlight))
    components_.copies.checkAccess(item, access, start);
  components_.ordering.onAccess(item, access, target.initShadow);
  if (access.isWrite)
    logWrite(item, target);
  if (item.readSetId != 0) {
    const AwaitedRead read{access.site, access.pointerObject, access.offset - start, access.size, isStale};
    components_.spinMonitor.recordAccess(item, target.data, access.size, access.isRead ? &read : nullptr);
  }
  if (access.changesMemory && item.accessFlags->hasAny(AccessFlags::kSpinMonitored))
    components_.spinMonitor.wakeReaders(target.data, access.size);
  components_.observers.notify(&Observer::onAccess, access);
  if (Reorderer* reorderer = components_.ordering.getReorderer();
      reorderer != nullptr && reorderer->afterAccess(target))
    components_.spinMonitor.wakeReaders(target.data, access.size);
}

Word Memory::findLaneOrigin(const ResolvedAccess& target, std::uint64_t start, Word undefined) const {
  Word laneOrigin = 0;
  for (std::uint64_t byteOffset = start; undefined != 0 && (laneOrigin & origin::kPoison) == 0;
       ++byteOffset, undefined >>= 8U) {
    if ((undefined & 0xFFU) == 0)
      continue;
    const Access& access = target.access;
    const Word stored = origins_.at(target.data + byteOffset);
    const bool isPoison = target.storage == nullptr || target.storage->getConcreteShadow() == nullptr ||
                          target.storage->getConcreteShadow()[access.offset + byteOffset] == 0;
    const Word newOrigin = origin::makeOrigin(
        access.site->id, access.pointerObject,
        access.offset + byteOffset - components_.objects[access.pointerObject].start, isPoison);
    // Use the origin of the first undefined byte, unless it is not poison and a later byte is.
    const Word candidate = origin::hasSite(stored) ? stored : newOrigin;
    if (laneOrigin == 0 || (candidate & ~laneOrigin & origin::kPoison) != 0)
      laneOrigin = candidate;
  }
  return laneOrigin;
}

void Memory::loadLanes(ResolvedAccess& target, const std::byte* data, const std::uint8_t* initShadow,
                       unsigned laneBytes, std::span<Value> lanes) {
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    Value& lane = lanes[i] = {.bits = fast::loadBits(data + i * laneBytes, laneBytes)};
    if (initShadow != nullptr)
      lane.undefinedBits = ~fast::loadBits(initShadow + i * laneBytes, laneBytes) & makeByteMask(laneBytes);
    if (lane.undefinedBits != 0) {
      lane.origin = findLaneOrigin(target, i * laneBytes, lane.undefinedBits);
      target.access.readsUndefined = true;
      if (const FillPattern* fillPattern = components_.launch.fillPattern)
        lane.bits ^= fillPattern->getBits(*target.access.site) & lane.undefinedBits;
    }
  }
  // Stale local memory depends on which groups ran earlier.
  if (const DeviceModel* targetDevice = components_.launch.targetDevice;
      target.access.readsUndefined && targetDevice != nullptr &&
      targetDevice->localInit == LocalInit::Stale && target.access.space == AddressSpace::Local)
    components_.control.bailOut(BailoutReason::NeedsTargetDevice);
  components_.observers.notify(&Observer::onValueTransfer, target.access, false, lanes);
}

void Memory::storeUndefined(ResolvedAccess& target, std::uint64_t start, unsigned laneBytes,
                            const Value& lane) {
  // Compiled AssumeDefined code reads the regions only once, so it cannot see a new init shadow.
  if (target.initShadow == nullptr && components_.request.code.getVariant() == CodeVariant::AssumeDefined)
    components_.control.bailOut(BailoutReason::NeedsDefinednessTracking);
  const bool isPoison = (lane.origin & origin::kPoison) != 0;
  // A shadow must not be allocated while other threads use the buffer.
  if (components_.request.speculation != nullptr && target.access.space == AddressSpace::Global &&
      (target.initShadow == nullptr || (!isPoison && target.storage->getConcreteShadow() == nullptr)))
    components_.control.bailOut(BailoutReason::NeedsOneThread);
  if (target.initShadow == nullptr) {
    target.initShadow = target.storage->ensureInitShadow() + target.access.offset;
    components_.objects.refreshAllRegions();
  }
  components_.violationLog.storesUndefinedToLocal |= target.access.space == AddressSpace::Local;
  if (target.storage != nullptr && (!isPoison || target.storage->getConcreteShadow() != nullptr))
    std::memset(target.storage->ensureConcreteShadow() + target.access.offset + start, isPoison ? 0 : 1,
                laneBytes);
  origins_.setRange(target.data + start, laneBytes, lane.origin);
}

/// Stores `lanes`. An undefined value is reported only if it is stored to global memory.
void Memory::storeLanes(WorkItem& item, ResolvedAccess& target, unsigned laneBytes,
                        std::span<const Value> lanes) {
  Access& access = target.access;
  const std::vector<bool>& padding = access.site->padding;
  if (Reorderer* reorderer = components_.ordering.getReorderer(); reorderer != nullptr && access.isShared())
    reorderer->beforeWrite(item, target,
                           components_.scheduler.isLockstep() ? components_.scheduler.getWarpStep() : 0);
  Value undefinedLane;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    const Value& lane = lanes[i];
    const std::uint64_t start = i * laneBytes;
    Word undefined = lane.undefinedBits & makeByteMask(laneBytes);
    if (undefined != 0) {
      access.isDefined = false;
      storeUndefined(target, start, laneBytes, lane);
    }
    access.changesMemory = access.changesMemory || fast::loadBits(target.data + start, laneBytes) !=
                                                       (lane.bits & makeByteMask(laneBytes));
    fast::storeBits(target.data + start, lane.bits, laneBytes);
    if (target.initShadow != nullptr)
      fast::storeBits(target.initShadow + start, ~undefined, laneBytes);
    for (unsigned byte = 0; undefined != 0 && !padding.empty() && byte < laneBytes; ++byte)
      if (padding[(start + byte) % padding.size()])
        undefined &= ~(Word{0xFF} << 8 * byte);
    if (undefined != 0 && undefinedLane.undefinedBits == 0)
      undefinedLane = lane;
  }
  access.isWrite = true;
  access.data = target.data;
  components_.observers.notify(&Observer::onValueTransfer, access, true, lanes);
  if (access.space == AddressSpace::Global)
    requireDefined(components_.reporter, item.id, *access.site, undefinedLane, ValueUse::StoredToGlobal,
                   access.pointerObject);
  if (access.isShared())
    fast::hashChange(item, access.changesMemory);
}

void Memory::recordPreviousValue(ResolvedAccess& target) const {
  if (!components_.observers.empty() || components_.launch.reorderings != nullptr)
    target.access.oldValue = target.access.readValue =
        readShadowedValue(target.data, target.initShadow, target.access.size);
}

bool Memory::readVisibleLanes(WorkItem& item, ResolvedAccess& target, unsigned laneBytes,
                              std::span<Value> lanes, std::optional<ByteSnapshot>& snapshot) {
  Access& access = target.access;
  recordPreviousValue(target);
  bool isStale = false;
  if (Reorderer* reorderer = components_.ordering.getReorderer(); reorderer != nullptr && access.isShared()) {
    reorderer->reorderRead(item, target, snapshot.emplace(target));
    // A loop must not sleep on a reordered value, because no later write would wake it.
    fast::hashChange(item, access.readsOutOfOrder);
  } else if (WeakMemory* caches = components_.ordering.getWeakMemory();
             caches != nullptr && access.space == AddressSpace::Global && !access.isAtomic &&
             !access.site->isVolatile && components_.request.shadowConfigs[access.object].mayBeWritten) {
    snapshot.emplace(target);
    isStale = caches->applyRead(access, snapshot->data.data(), snapshot->initShadow.data());
  }
  access.data = snapshot ? snapshot->data.data() : target.data;
  if (snapshot)
    access.readValue = readShadowedValue(access.data, snapshot->initShadow.data(), access.size);
  loadLanes(target, access.data, snapshot ? snapshot->initShadow.data() : target.initShadow, laneBytes,
            lanes);
  return isStale;
}

void Memory::read(WorkItem& item, ResolvedAccess& target, unsigned laneBytes, std::span<Value> lanes) {
  Access& access = target.access;
  access.isRead = true;
  access.data = target.data;
  if (!access.isShared())
    return loadLanes(target, target.data, target.initShadow, laneBytes, lanes);

  std::optional<ByteSnapshot> snapshot;
  const bool isStale = readVisibleLanes(item, target, laneBytes, lanes, snapshot);
  access.isDefined = !access.readsUndefined;
  for (const Value& lane : lanes)
    fast::hashRead(item, target.pointer, lane.bits);
  publishAccess(item, target, isStale);
}

void Memory::write(WorkItem& item, ResolvedAccess& target, unsigned laneBytes, std::span<const Value> lanes) {
  recordPreviousValue(target);
  storeLanes(item, target, laneBytes, lanes);
  if (target.access.isShared())
    publishAccess(item, target);
}

void Memory::read(WorkItem& item, const MemorySite& site, const KernelAddress& address, unsigned laneBytes,
                  std::span<Value> lanes) {
  if (std::optional<ResolvedAccess> target =
          resolveAccess(item, site, address, laneBytes * lanes.size(), AccessIntent::Read))
    read(item, *target, laneBytes, lanes);
  else
    std::ranges::fill(
        lanes, Value{.bits = components_.launch.fillPattern != nullptr
                                 ? components_.launch.fillPattern->getBits(site) & makeByteMask(laneBytes)
                                 : 0});
}

void Memory::write(WorkItem& item, const MemorySite& site, const KernelAddress& address, unsigned laneBytes,
                   std::span<const Value> lanes) {
  if (std::optional<ResolvedAccess> target =
          resolveAccess(item, site, address, laneBytes * lanes.size(), AccessIntent::Write))
    write(item, *target, laneBytes, lanes);
}

void Memory::declare(WorkItem& item, const op::Declare& site, const MemoryObject& object) {
  std::memset(item.privateData + object.privateOffset, 0, object.size);
  std::uint8_t* initShadow = item.privateInitShadow + object.privateOffset;
  std::memset(initShadow, 0, object.size);
  for (std::size_t i = 0; i < std::min<std::size_t>(site.paddingMask.size(), object.size); ++i)
    initShadow[i] = site.paddingMask[i] ? 0xFF : 0;
  origins_.clearRange(item.privateData + object.privateOffset, object.size);
}

void Memory::onGroupStarted(GroupId group, std::uint32_t slot) {
  components_.objects.startGroup(group, slot);
  for (const std::unique_ptr<Storage>& local : components_.objects.getSlotMemory(slot).locals)
    if (local)
      origins_.clearRange(local->data(), local->size());
}

} // namespace clsim
