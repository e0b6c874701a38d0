#include "features/html/local_memory_tracker.hpp"

#include <algorithm>

namespace clsim {

void LocalMemoryTracker::startGroup(GroupId group, std::uint32_t slot) {
  const bool inheritsContents = init_ == LocalInit::Stale;
  if (ended_.size() == trackedGroups_.size() || (!inheritsContents && !trackedGroups_.contains(group)))
    return;
  Slot& memory = slots_[slot];
  resident_[group] = &memory;
  if (!inheritsContents)
    memory = {};
  for (auto& [object, bytes] : memory.objects)
    for (TracedByte& byte : bytes)
      byte.isUninitialized = true;
}

void LocalMemoryTracker::endGroup(GroupId group) {
  if (const auto resident = resident_.extract(group); resident && trackedGroups_.contains(group))
    ended_[group] = *resident.mapped();
}

void LocalMemoryTracker::applyWrite(const TraceEvent& event, std::uint32_t writeDelay) {
  const auto resident = resident_.find(event.item.group);
  if (resident == resident_.end())
    return;
  auto& [objects, delayedWrites] = *resident->second;
  TracedBytes& memory = objects[event.object];
  memory.resize(std::max(memory.size(), event.bytes.end), getInitialByte());
  const std::pair key(event.object, event.bytes.begin);
  if (writeDelay != 0) {
    delayedWrites[key] = {event.values.stored, writeDelay};
    return;
  }
  std::ranges::copy(event.values.stored, &memory[event.bytes.begin]);
  if (const auto delayed = delayedWrites.find(key); delayed != delayedWrites.end() &&
                                                    delayed->second.bytes.size() == event.bytes.size() &&
                                                    --delayed->second.remainingDelay == 0)
    std::ranges::copy(delayedWrites.extract(delayed).mapped().bytes, &memory[event.bytes.begin]);
}

TracedBytes LocalMemoryTracker::getContents(GroupId group, ObjectId object, ByteRange range) const {
  const Slot& slot = ended_.contains(group) ? ended_.at(group) : *resident_.at(group);
  TracedBytes bytes(range.size(), getInitialByte());
  if (const auto memory = slot.objects.find(object); memory != slot.objects.end())
    for (std::uint64_t offset = range.begin; offset < std::min(range.end, memory->second.size()); ++offset)
      bytes[offset - range.begin] = memory->second[offset];
  return bytes;
}

} // namespace clsim
