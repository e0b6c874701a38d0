#include "api/icd/access_history.hpp"

#include "api/icd/reporter.hpp"

namespace clsim::icd {
namespace {

void reportQueueRace(const std::string& memoryName, const MemoryAccess& first, const MemoryAccess& second) {
  Finding finding{.kind = FindingKind::QueueRace,
                  .message = fmt::format("{} {} {}, which {} {}, and nothing orders the two",
                                         second.command->name, getAccessVerb(second.type), memoryName,
                                         first.command->name, getAccessVerb(first.type))};
  const auto describeAccess = [](const MemoryAccess& access) {
    const ByteRange bounds = access.bytes.getBounds();
    return fmt::format("{}, in queue {}, {} {}bytes {} to {}{}", access.command->name,
                       access.command->queue->number, getAccessVerb(access.type),
                       access.bytes.getRanges().size() > 1 ? "some of " : "", bounds.begin, bounds.end - 1,
                       access.argumentSuffix);
  };
  setPrimaryLocation(finding, second.command->call->stack);
  addHostNote(finding, first.command->call->stack, describeAccess(first));
  finding.notes.push_back({.text = describeAccess(second)});
  const bool isSameQueue = first.command->queue == second.command->queue;
  finding.notes.push_back(
      {.text = isSameQueue ? "the queue is out-of-order, so either command may run first"
                           : "separate queues run independently, so either command may run first"});
  finding.notes.push_back(
      {Note::Kind::Help,
       fmt::format("put the first command's event in the second's wait list, or {} between them",
                   isSameQueue ? "enqueue a barrier" : "call clFinish on the first queue")});
  // The same pair in the other order, or on another buffer, has the same missing dependency.
  const std::string secondKey = second.command->name + second.argumentSuffix;
  const std::string firstKey = first.command->name + first.argumentSuffix;
  reportHostFinding(finding, std::min(secondKey, firstKey) + std::max(secondKey, firstKey));
}

} // namespace

std::string_view getAccessVerb(AccessType type) {
  return type == AccessType::Read ? "reads" : type == AccessType::Write ? "writes" : "atomically updates";
}

void AccessHistory::addAccess(MemoryAccess access, const std::string& memoryName) {
  if (access.bytes.empty())
    return;
  isTotallyOrdered_ = isTotallyOrdered_ && (!lastCommand_ || lastCommand_->precedes(*access.command));
  lastCommand_ = access.command;
  const ByteRange bounds = access.bytes.getBounds();
  std::optional<MemoryAccess> conflict;
  for (const AccessType accessType : {AccessType::Write, AccessType::Atomic, AccessType::Read}) {
    if (isTotallyOrdered_ || (accessType == access.type && accessType != AccessType::Write))
      continue;
    accessesByType_[static_cast<std::size_t>(accessType)].filterOverlapping(
        bounds, [&](const MemoryAccess& previous) {
          // Anything that races with `previous` also races with a write that covers it.
          if (previous.command->precedes(*access.command))
            return access.type != AccessType::Write || !previous.bytes.subtract(access.bytes).empty();
          if (!previous.bytes.overlaps(access.bytes))
            return true;
          if (!conflict)
            conflict = previous;
          return !previous.bytes.subtract(access.bytes).empty();
        });
  }
  if (conflict)
    reportQueueRace(memoryName, *conflict, access);
  RangeIndex<MemoryAccess>& index = accessesByType_[static_cast<std::size_t>(access.type)];
  index.addEntry(bounds, std::move(access));
}

CommandStateList AccessHistory::getUnsynchronizedCommands() {
  CommandStateList commands;
  for (RangeIndex<MemoryAccess>& accesses : accessesByType_)
    accesses.filterOverlapping({0, UINT64_MAX}, [&](const MemoryAccess& access) {
      if (!access.command->isHostSynchronized())
        commands.push_back(access.command);
      return true;
    });
  return commands;
}

} // namespace clsim::icd
