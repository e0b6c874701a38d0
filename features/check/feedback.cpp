#include "features/check/feedback.hpp"

#include "core/pointer.hpp"

#include <cmath>

namespace clsim {

void Feedback::beginLaunch(const Launch& launch, const RunLimits& limits) {
  launch_ = &launch;
  limits_ = limits;
}

void Feedback::onExecutionStarted(const KernelModel& kernel) {
  probeCount_ = 0;
  recentReads_ = {};
  readCount_ = 0;
  entryCounts_.assign(kernel.sites.size(), 0);
  relations_.assign(kernel.sites.size(), 0);
  distances_.resize(std::size_t{kernel.sites.size()} * kGoalsPerSite);
  for (BranchDistance& distance : distances_)
    distance.isReached = false;
  objects_.clear();
  for (const MemoryObject& memoryObject : kernel.objects) {
    Object& object = objects_.emplace_back(memoryObject.size);
    object.isShared = memoryObject.space == AddressSpace::Global || memoryObject.space == AddressSpace::Local;
    if (!memoryObject.parameterIndex)
      continue;
    const Argument& argument = launch_->arguments[*memoryObject.parameterIndex];
    object.isInput = findAllocation(argument) != nullptr;
    if (isAutoSized(argument))
      object.bytes.reset();
    else if (const auto* local = std::get_if<LocalArgument>(&argument))
      object.bytes = local->bytes;
    else if (object.isInput)
      object.bytes = findBuffer(argument)->getByteCount();
  }
}

void Feedback::updateDistance(ItemId item, SiteId site, Goal goal, Real delta) {
  BranchDistance& nearest = distances_[std::size_t{site} * kGoalsPerSite + goal];
  if (nearest.isReached ? std::abs(delta) < std::abs(nearest.delta) : std::isfinite(delta))
    nearest = {true, delta, item, recentReads_};
}

bool Feedback::recordIndex(ItemId item, const op::Probe& site, Word base, Word displacement) {
  if (getObjectId(base) == 0 || getObjectId(base) >= objects_.size())
    return true;
  Object& object = objects_[getObjectId(base)];
  const ObjectAccess access{item, getObjectId(base), site.access->getByteCount(),
                            getObjectOffset(base, displacement)};
  const auto offset = static_cast<std::int64_t>(access.offset);
  const auto getElementDistance = [&](std::uint64_t targetOffset) {
    return (static_cast<Real>(static_cast<std::int64_t>(targetOffset)) - static_cast<Real>(offset)) /
           access.bytes;
  };
  updateDistance(item, site.id, Underflow, getElementDistance(0) - 1);
  if (object.bytes)
    updateDistance(item, site.id, Overflow, getElementDistance(*object.bytes));
  if (object.isShared && !site.access->is<op::Atomic>()) {
    const bool writes = site.access->is<op::Store>();
    if (const std::optional<ObjectAccess>& other = writes ? object.lastAccess : object.lastWrite;
        other && other->item != item)
      updateDistance(item, site.id, Collision, getElementDistance(other->offset));
    object.lastAccess = access;
    object.lastWrite = writes ? access : object.lastWrite;
  }
  if (object.isInput && !site.access->is<op::Store>())
    recentReads_[readCount_++ % kRecentReadCount] = access;
  return object.bytes || offset < 0 || access.offset < limits_.autoSizedBytes;
}

bool Feedback::onProbe(ItemId item, const op::Probe& site, Word left, Word right) {
  if (site.kind == ProbeKind::Block) {
    ++entryCounts_[site.id];
  } else if (site.kind == ProbeKind::Comparison) {
    const Real delta = decodeReal(site.type, right) - decodeReal(site.type, left);
    relations_[site.id] |= delta > 0 ? kLess : delta < 0 ? kGreater : delta == 0 ? kEqual : 0;
    updateDistance(item, site.id, Equality, delta);
  } else if (site.kind == ProbeKind::Index && !recordIndex(item, site, left, right)) {
    return false;
  }
  return ++probeCount_ < limits_.probeCount;
}

} // namespace clsim
