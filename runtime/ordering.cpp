#include "runtime/ordering.hpp"

#include "runtime/checks/runtime_checks.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>

namespace clsim {
namespace {

bool hasFencedVolatiles(const KernelModel& kernel) {
  const auto isVolatile = [](const Site& site) {
    return asMemorySite(site) != nullptr && asMemorySite(site)->isVolatile;
  };
  return kernel.hasFineGrainedSync &&
         std::ranges::any_of(kernel.sites.getSitesOfType<op::Fence>(), &op::Fence::isLegacy) &&
         std::any_of(kernel.sites.begin(), kernel.sites.end(), isVolatile);
}

} // namespace

Ordering::Ordering(const LaunchContext& launch, const ExecutionRequest& request, ObjectTable& objects,
                   ViolationReporter& reporter)
    : shadowConfigs_(request.shadowConfigs), objects_(objects), reporter_(reporter),
      usesRaceFilter_(request.usesRaceFilter()), watched_(request.watched),
      hasFineGrainedSync_(launch.kernel.hasFineGrainedSync),
      watchesAtomics_(request.raceChecking == RaceChecking::Watched && hasFineGrainedSync_) {
  const DeviceModel& device = launch.device;
  const bool detectsRaces =
      reporter.isEnabled(FindingKind::DataRace) &&
      (request.raceChecking == RaceChecking::Full || (watched_ != nullptr && !watched_->empty()));
  if (launch.reorderings != nullptr)
    reorderer_.emplace(*launch.reorderings);
  const bool hasCaches = device.memory == MemoryRule::Weak && !reorderer_;
  if (detectsRaces || hasCaches)
    happensBefore_.emplace(device.subGroupSize, launch.kernel.hasFineGrainedSync);
  if (hasCaches)
    weakMemory_.emplace(*happensBefore_);
  if (!detectsRaces)
    return;
  if (hasFencedVolatiles(launch.kernel))
    deviceScopeFenceOrder_.emplace(device.subGroupSize, true);
  raceDetector_.emplace(
      RaceDetector::Config{device.subGroupSize, device.warpSize, launch.options.assumeLockstep,
                           launch.kernel.hasFineGrainedSync || device.barriers == BarrierRule::Counting},
      *happensBefore_, deviceScopeFenceOrder_ ? &*deviceScopeFenceOrder_ : nullptr, request.watched);
}

template <class Function>
void Ordering::forEachRelation(Function function) {
  if (happensBefore_)
    function(*happensBefore_);
  if (deviceScopeFenceOrder_)
    function(*deviceScopeFenceOrder_);
}

void Ordering::runRaceFilter(const WorkItem& item, const Access& access) {
  const bool isLocal = access.space == AddressSpace::Local;
  ShadowWord* shadowWords =
      isLocal ? item.regions[access.object].shadowWords : objects_[access.object].shadowWords;
  if (shadowWords == nullptr)
    return;
  const unsigned shift = shadowConfigs_[access.object].granuleShift;
  const RaceMode mode = access.isAtomic  ? getAtomicRaceMode(access.scope, isLocal)
                        : access.isWrite ? RaceMode::Write
                                         : RaceMode::Read;
  const ShadowWord minLiveWord =
      isLocal ? shadow_word::kOwnGroupOnly : shadow_word::makePhase(objects_.getFirstGroupNumber(), 0);
  const ShadowWord phase = item.group->phases[access.getFenceSpace()];
  for (std::uint64_t granule = access.offset >> shift; granule << shift < access.offset + access.size;
       ++granule)
    if (access.item.local == kAsyncCopyItem
            ? !recordCopyAccess(shadowWords[granule], phase, mode, minLiveWord)
            : !recordAccess(shadowWords[granule], shadow_word::makeTag(phase, item.id.local), mode,
                            minLiveWord)) {
      if (watched_ != nullptr && watched_->containsRange(access.object, granule << shift, 1U << shift))
        continue;
      raceCandidates_.addRange(access.object, granule << shift, 1U << shift);
      if (isLocal)
        raceCandidates_.addEpoch(access.object, item.group->epochs[LocalMemory]);
    }
}

void Ordering::onAccess(const WorkItem& item, const Access& access, const std::uint8_t* initShadow) {
  if (usesRaceFilter_)
    runRaceFilter(item, access);
  // Watch atomic objects, because a non-atomic store to one ends its release sequences.
  if (watchesAtomics_ && access.isAtomic)
    objects_.watchRange(access.object, item.group->slot, access.offset, access.size);
  forEachRelation([&](HappensBefore& relation) { relation.applyAcquire(access); });
  // Happens-before follows the schedule, so after a reordered atomic it may lack an edge and give false
  // races.
  isHappensBeforeComplete_ =
      isHappensBeforeComplete_ &&
      !(hasFineGrainedSync_ && access.isAtomic && (access.readsOutOfOrder || access.writeDelay != 0));
  if (raceDetector_ && isHappensBeforeComplete_ && raceDetector_->checkAccess(access))
    reporter_.notifyObservers(access.item, *access.site, FindingKind::DataRace);
  if (access.isWrite && weakMemory_ && access.space == AddressSpace::Global) {
    const boost::container::small_vector<std::uint8_t, 128> allInitialized(
        initShadow == nullptr ? access.size : 0, 0xFF);
    weakMemory_->applyWrite(access, initShadow != nullptr ? initShadow : allInitialized.data());
  }
  forEachRelation([&](HappensBefore& relation) { relation.applyRelease(access); });
}

void Ordering::onFence(ItemId item, unsigned flags, MemoryOrder order, MemoryScope scope, bool isLegacy) {
  if (reorderer_)
    reorderer_->onFence(item);
  if (happensBefore_)
    happensBefore_->applyFence(item, flags, order, scope);
  if (deviceScopeFenceOrder_)
    deviceScopeFenceOrder_->applyFence(item, flags, order, isLegacy ? MemoryScope::Device : scope);
}

ShadowWord Ordering::computePhase(const GroupState& group, std::size_t space) const {
  return shadow_word::makePhase(objects_.getFirstGroupNumber() + static_cast<std::uint64_t>(group.id),
                                group.epochs[space]);
}

void Ordering::onGroupBarrier(GroupState& group, const Site& site, unsigned flags) {
  for (std::size_t space = 0; space < kFenceSpaceCount; ++space)
    if (hasFenceFlag(flags, space)) {
      ++group.epochs[space];
      group.phases[space] = computePhase(group, space);
    }
  if (!usesRaceFilter_ && hasFenceFlag(flags, LocalMemory))
    objects_.updateLocalWatches(group);
  forEachRelation([&](HappensBefore& relation) { relation.applyGroupBarrier(group.id, flags); });
  if (raceDetector_ && !site.is<op::AsyncCopy>())
    raceDetector_->onSyncPoint(group.id, site, flags);
}

void Ordering::onPartialBarrier(const GroupState& group, const Site& site, unsigned flags,
                                std::span<const std::uint32_t> items, std::span<const std::uint32_t> ended) {
  forEachRelation(
      [&](HappensBefore& relation) { relation.applyPartialBarrier(group.id, items, ended, flags); });
  if (raceDetector_ && !site.is<op::AsyncCopy>())
    raceDetector_->onSyncPoint(group.id, site, flags);
}

std::uint64_t Ordering::onCopyStarted(GroupId group) {
  std::uint64_t startTime = 0; // Both relations return the same time.
  forEachRelation([&](HappensBefore& relation) { startTime = relation.startAsyncCopy(group); });
  return startTime;
}

void Ordering::onCopyEnded(GroupId group, std::uint64_t startTime) {
  forEachRelation([&](HappensBefore& relation) { relation.finishAsyncCopy(group, startTime); });
}

void Ordering::onGroupStarted(GroupState& group) const {
  group.epochs = {};
  group.phases.fill(computePhase(group, 0));
  if (!usesRaceFilter_)
    objects_.updateLocalWatches(group);
}

void Ordering::onGroupEnded(GroupId group) {
  forEachRelation([&](HappensBefore& relation) { relation.onGroupEnd(group); });
  if (raceDetector_)
    raceDetector_->onGroupEnd(group);
  if (weakMemory_)
    weakMemory_->onGroupEnd(group);
}

RaceCandidateSet Ordering::finish() {
  if (raceDetector_)
    for (const Race& race : raceDetector_->getRaces())
      recordRace(reporter_, race);
  return std::move(raceCandidates_);
}

} // namespace clsim
