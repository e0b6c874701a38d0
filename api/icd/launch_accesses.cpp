#include "api/icd/launch_accesses.hpp"

#include "api/icd/host/host_mapping.hpp"
#include "api/icd/reporter.hpp"

namespace clsim::icd {
namespace {

using Depth = TraceRequest::Depth;

const ByteSet& getAccessedBytes(const TouchedBytes& touchedBytes, AccessType accessType) {
  return accessType == AccessType::Read    ? touchedBytes.read
         : accessType == AccessType::Write ? touchedBytes.written
                                           : touchedBytes.atomic;
}

} // namespace

LaunchAccesses::LaunchAccesses(RunningCommand& command, const Launch& launch, const BuiltProgram& built,
                               std::span<const LaunchMemory> memory, bool mayRunConcurrently)
    : command_(command), launch_(launch), built_(built), memory_(memory) {
  for (const LaunchMemory& entry : memory)
    command.beginAccess(entry.view);
  for (const LaunchMemory& entry : memory)
    if (const std::optional<Depth> depth = selectTraceDepth(entry.view, mayRunConcurrently))
      requestTrace(entry.view.getAllocation(), *depth);
  if (!getHostOptions().isChecked(FindingKind::QueueRace))
    return;
  variables_ = getGlobalVariables(launch);
  for (const GlobalVariable& variable : variables_)
    requestTrace(*variable.allocation, isCheapToScan(*variable.allocation) ? Depth::AllReads : Depth::Writes);
}

bool LaunchAccesses::isCheapToScan(const Allocation& allocation) const {
  constexpr std::uint64_t kAlwaysScannedSize = 1U << 20U;
  constexpr std::uint64_t kScannedBytesPerItem = 4096;
  return allocation.size() <=
         std::max(kAlwaysScannedSize, kScannedBytesPerItem * getVolume(launch_.range.global));
}

std::optional<Depth> LaunchAccesses::selectTraceDepth(const MemoryView& view, bool mayRunConcurrently) const {
  const DeviceAllocation& deviceMemory = *view.deviceMemory;
  const bool checksOrder = getHostOptions().isChecked(FindingKind::QueueRace);
  const bool checksHost = getHostOptions().isChecked(FindingKind::HostRace);
  const auto overlapsView = [&](const auto& mapping) {
    return mapping->mapCommand && mapping->region.overlaps(view.region);
  };
  const auto isWritableOverlap = [&](const auto& mapping) {
    return mapping->isWritable && overlapsView(mapping);
  };
  if (view.getHostMapping().hasUnmappedHostWrites(view) ||
      (checksHost && std::ranges::any_of(deviceMemory.mappings, isWritableOverlap)))
    return Depth::AllReads;
  if (deviceMemory.isSvm ? checksOrder || checksHost : checksOrder && mayRunConcurrently)
    return isCheapToScan(view.getAllocation()) ? Depth::CheapReads : Depth::Writes;
  if (view.getHostMapping().needsExactWrites() ||
      (checksHost && std::ranges::any_of(deviceMemory.mappings, overlapsView)))
    return Depth::Writes;
  return std::nullopt;
}

void LaunchAccesses::requestTrace(Allocation& allocation, Depth depth) {
  const auto request = std::ranges::find(requests_, &allocation.getStorage(), &TraceRequest::storage);
  if (request == requests_.end())
    requests_.push_back({&allocation.getStorage(), depth});
  else
    request->depth = std::max(request->depth, depth);
}

const TouchedBytes* LaunchAccesses::findTouchedBytes(Allocation& allocation, const RunResult& result) const {
  const auto request = std::ranges::find(requests_, &allocation.getStorage(), &TraceRequest::storage);
  return request != requests_.end() && !result.accessedBytes.empty()
             ? &result.accessedBytes[request - requests_.begin()]
             : nullptr;
}

void LaunchAccesses::recordAccesses(const RunResult& result) {
  const std::vector<Parameter>& parameters = launch_.getSignature().parameters;
  // Record reads first, because a write changes the state of the HostMapping.
  for (const AccessType accessType : {AccessType::Read, AccessType::Atomic, AccessType::Write})
    for (const auto& [view, parameter] : memory_) {
      const TouchedBytes* touchedBytes = findTouchedBytes(view.getAllocation(), result);
      const bool isExact =
          touchedBytes != nullptr && (accessType != AccessType::Read || touchedBytes->includesReads);
      const bool isWritten = parameter && result.wasWritten[*parameter];
      ByteSet bytes;
      if (isExact)
        bytes = getAccessedBytes(*touchedBytes, accessType).intersectWith(view.region.toByteSet());
      else if (accessType == AccessType::Read
                   ? !view.deviceMemory->isSvm && (touchedBytes != nullptr || !isWritten)
                   : accessType == AccessType::Write && isWritten)
        bytes = view.region.toByteSet();
      if (bytes.empty())
        continue;
      std::string argumentSuffix = parameter ? fmt::format(" as '{}'", parameters[*parameter].name) : "";
      // Bytes that are still mapped appear uninitialized. Tainting prevents a second finding for the same
      // bug.
      if (!command_.recordAccess(*view.deviceMemory, accessType, std::move(bytes), std::move(argumentSuffix),
                                 isExact))
        view.deviceMemory->isTainted = true;
    }
  for (std::size_t i = 0; i < variables_.size(); ++i)
    if (const TouchedBytes* touchedBytes = findTouchedBytes(*variables_[i].allocation, result))
      for (const AccessType accessType : {AccessType::Write, AccessType::Atomic, AccessType::Read})
        (*built_.variableHistories)[i].addAccess(
            {command_.getState(), accessType, getAccessedBytes(*touchedBytes, accessType)},
            fmt::format("the program's variable '{}'", variables_[i].name));
}

} // namespace clsim::icd
