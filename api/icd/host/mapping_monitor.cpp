#include "api/icd/host/mapping_monitor.hpp"

#include "api/icd/api_lock.hpp"
#include "api/icd/host/pending_transfers.hpp"
#include "api/icd/reporter.hpp"

#include <deque>

namespace clsim::icd {
namespace {

/// A snapshot of which pages of an allocation the host may access, with the calls responsible.
struct MappingPermissions {
  struct MappedPages {
    ByteRange pages;
    CallRef call;
    bool isHostSynchronized = false;
  };

  std::string name;
  std::uint64_t start = 0;
  bool isSvm = false;
  CallRef creationCall;
  CallRef lastUnmapCall;
  CallRef releaseCall;
  std::vector<MappedPages> maps;
};

void reportMappingViolation(const MappingPermissions& permissions, const AccessViolation& violation) {
  const auto& [name, start, isSvm, creationCall, lastUnmapCall, releaseCall, maps] = permissions;
  Finding finding{.kind = FindingKind::HostRace};
  setPrimaryLocation(finding, violation.stack, fmt::format("byte {}", violation.address - start));
  // `condition` is hashed into the fingerprint, so rewording it invalidates users' baselines.
  const auto emitFinding = [&, &memoryName = name](std::string_view condition, const HostCall& call,
                                                   std::string_view callEffect, const char* help) {
    finding.message =
        fmt::format("the host {} {} {}", violation.writes ? "writes" : "reads", memoryName, condition);
    addHostNote(finding, call.stack, fmt::format("{} {}", call.function, callEffect));
    finding.notes.push_back({Note::Kind::Help, help});
    reportHostFinding(finding, fmt::format("mapping {}", condition));
  };
  const auto map =
      std::ranges::find_if(maps, [&](const auto& entry) { return entry.pages.contains(violation.address); });
  if (map != maps.end() && map->isHostSynchronized)
    emitFinding("through a mapping that is only for reading", *map->call, "maps it with CL_MAP_READ alone",
                "add CL_MAP_WRITE to the flags; without it, a device never sees what the host writes");
  else if (map != maps.end())
    emitFinding("before its map has completed", *map->call,
                "returns the pointer before the data is available",
                "first wait for the command, with clWaitForEvents or clFinish, or make the call blocking");
  else if (releaseCall && (isSvm || !lastUnmapCall))
    emitFinding("after releasing it", *releaseCall, "releases it",
                "unmap and release it only after the last access");
  else if (lastUnmapCall && maps.empty())
    emitFinding("after unmapping it", *lastUnmapCall, "unmaps it",
                "move the access before the unmap, or map the memory again");
  else if (!maps.empty())
    emitFinding("outside the region that it has mapped", *maps.back().call, "maps only part of it",
                "map every byte that the host accesses");
  else
    emitFinding("without mapping it", *creationCall,
                "allocates coarse-grained memory, which the host may access only while it is mapped",
                "put clEnqueueSVMMap before the access, and clEnqueueSVMUnmap after it");
}

ByteSet getEnclosingPages(const ByteSet& offsets, const std::byte* start) {
  return offsets.shiftBy(toAddress(start)).roundOutward(getPageSize());
}

} // namespace

void MappingMonitor::updateProtection(const std::byte* start) {
  constexpr std::size_t kMaxMappingCount = 16;
  disarm();
  if (!getHostOptions().monitorsHost() || deviceMemory_.mappings.size() > kMaxMappingCount ||
      !sampler_.shouldSampleNext())
    return;
  MappingPermissions permissions{deviceMemory_.name, toAddress(start), deviceMemory_.isSvm,
                                 deviceMemory_.creationCall, lastUnmapCall_};
  ByteSet readablePages;
  ByteSet writablePages;
  for (const auto& mapping : deviceMemory_.mappings) {
    if (!mapping->mapCommand)
      continue;
    const ByteSet pages =
        getEnclosingPages(ByteSet({mapping->region.offset, mapping->region.getEndOffset()}), start);
    permissions.maps.push_back(
        {pages.getBounds(), mapping->mapCommand->call, mapping->mapCommand->isHostSynchronized()});
    if (mapping->mapCommand->isHostSynchronized())
      readablePages = readablePages.unionWith(pages);
    if (mapping->mapCommand->isHostSynchronized() && mapping->isWritable)
      writablePages = writablePages.unionWith(pages);
  }
  monitor_ = std::make_unique<AccessMonitor>(std::bind_front(reportMappingViolation, std::move(permissions)));
  monitor_->monitorPages(
      getEnclosingPages(ByteSet({0, deviceMemory_.allocation->size()}), start).subtract(readablePages),
      MonitoredAccess::AnyAccess);
  monitor_->monitorPages(readablePages.subtract(writablePages), MonitoredAccess::WritesOnly);
}

void MappingMonitor::quarantinePages(const std::byte* start, std::shared_ptr<const void> owner) {
  constexpr std::size_t kMaxQuarantineCount = 16;
  constexpr std::uint64_t kMaxQuarantinedSize = 4U << 20U;
  struct QuarantinedPages {
    std::shared_ptr<const void> owner;
    std::unique_ptr<AccessMonitor> monitor;
  };
  disarm();
  const CallRef currentCall = CurrentCall::getCall();
  if (!getHostOptions().monitorsHost() || !currentCall ||
      deviceMemory_.allocation->size() > kMaxQuarantinedSize)
    return;
  const ByteSet pages = getEnclosingPages(ByteSet({0, deviceMemory_.allocation->size()}), start);
  auto& quarantine = getSingleton<std::deque<QuarantinedPages>>();
  if (quarantine.size() == kMaxQuarantineCount)
    quarantine.pop_front();
  const MappingPermissions noAccess{deviceMemory_.name,         toAddress(start), deviceMemory_.isSvm,
                                    deviceMemory_.creationCall, lastUnmapCall_,   currentCall};
  quarantine.push_back(
      {std::move(owner), std::make_unique<AccessMonitor>(std::bind_front(reportMappingViolation, noAccess))});
  quarantine.back().monitor->monitorPages(pages, MonitoredAccess::AnyAccess);
}

} // namespace clsim::icd
