#include "api/icd/running_command.hpp"

#include "api/icd/host/host_mapping.hpp"
#include "api/icd/reporter.hpp"

#include <algorithm>

namespace clsim::icd {
namespace {

void reportAccessWhileMapped(const DeviceAllocation& memory, const MappedRegion& mapping,
                             const MemoryAccess& access) {
  const HostCall& mapCall = *mapping.mapCommand->call;
  Finding finding{.kind = FindingKind::HostRace,
                  .message = fmt::format("{} {} {}{} while the host has it mapped for {}",
                                         access.command->name, getAccessVerb(access.type), memory.name,
                                         access.argumentSuffix, mapping.isWritable ? "writing" : "reading")};
  setPrimaryLocation(finding, access.command->call->stack);
  addHostNote(finding, mapCall.stack,
              fmt::format("{} maps bytes {} to {}", mapCall.function, mapping.region.offset,
                          mapping.region.getEndOffset() - 1));
  finding.notes.push_back(
      {.text = "a mapping may be a copy, so the host and the device may not see each other's writes"});
  finding.notes.push_back(
      {Note::Kind::Help, mapping.isUnmapEnqueued
                             ? "make the command wait for the unmap's event"
                             : "unmap it before the command, and map it again afterwards"});
  reportHostFinding(finding, "mapped " + access.command->name + access.argumentSuffix);
}

} // namespace

RunningCommand::RunningCommand(CommandStateRef state) : state_(std::move(state)) {
  state_->assignClock();
}

RunningCommand::~RunningCommand() {
  for (const auto& deviceMemory : accessedAllocations_)
    deviceMemory->hostMapping->onCommandEnd();
}

void RunningCommand::beginAccess(const MemoryView& view) {
  if (std::ranges::find(accessedAllocations_, view.deviceMemory) == accessedAllocations_.end())
    accessedAllocations_.push_back(view.deviceMemory);
  view.getHostMapping().onCommandStart(view);
}

bool RunningCommand::recordAccess(DeviceAllocation& memory, AccessType accessType, ByteSet bytes,
                                  std::string argumentSuffix, bool isExact) {
  if (bytes.empty())
    return true;
  MemoryAccess access{state_, accessType, std::move(bytes), std::move(argumentSuffix)};
  const auto conflict = std::ranges::find_if(memory.mappings, [&](const auto& mapping) {
    return mapping->mapCommand && (mapping->isWritable || accessType != AccessType::Read) &&
           mapping->region.toByteSet().overlaps(access.bytes);
  });
  const bool isAllowed = conflict == memory.mappings.end();
  if (!isAllowed)
    reportAccessWhileMapped(memory, **conflict, access);
  memory.hostMapping->onAccess(access, isExact);
  memory.history.addAccess(std::move(access), memory.name);
  return isAllowed;
}

void RunningCommand::recordRead(const MemoryView& view) {
  beginAccess(view);
  recordAccess(*view.deviceMemory, AccessType::Read, view.region.toByteSet());
}

void RunningCommand::recordWrite(const MemoryView& view) {
  beginAccess(view);
  recordAccess(*view.deviceMemory, AccessType::Write, view.region.toByteSet());
}

void RunningCommand::recordOrderedAccess(const MemoryView& view, AccessType accessType) {
  beginAccess(view);
  view.deviceMemory->history.addAccess({state_, accessType, view.region.toByteSet()},
                                       view.deviceMemory->name);
}

} // namespace clsim::icd
