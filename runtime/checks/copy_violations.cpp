#include "runtime/checks/copy_violations.hpp"

#include "runtime/checks/diagnostic_formatter.hpp"

#include <fmt/core.h>

namespace clsim {

DedupKey AsyncCopyViolation::getDedupKey(const DiagnosticFormatter& /*formatter*/) const {
  return {{site, access != nullptr ? access : site}, {{site->getLocation(), "", static_cast<int>(error)}}};
}

Finding AsyncCopyViolation::buildFinding(const DiagnosticFormatter& formatter,
                                         ViolationGroup<AsyncCopyViolation> violations) {
  const AsyncCopyViolation& violation = *violations.front();
  const Site& copy = *violation.site;
  const ItemId item = violation.occurrences.example;
  const OccurrenceCount total = sumOccurrences(violations);
  Finding finding = makeFindingAt(FindingKind::AsyncCopy,
                                  violation.access != nullptr ? *violation.access : copy, total.count, "");
  finding.participants = {formatter.makeParticipant(item, violation.access != nullptr ? "access" : "copy",
                                                    violation.access != nullptr ? *violation.access : copy)};
  addLocation(finding, copy.getLocation());
  switch (violation.error) {
  case Error::DifferentArguments:
    finding.message = fmt::format("the work-items of a group give '{}' different arguments", copy.name);
    addNote(finding, "{} passes a different {} than {}", formatter.formatItemInGroup(item),
            violation.argument, formatter.formatItem({item.group, 0}));
    if (copy.is<op::WaitEvents>()) {
      addNote(finding, "the call waits on behalf of the whole group, not of each work-item");
      addHelp(finding, "have all work-items wait for the same events, whichever copies each of them needs");
      break;
    }
    addNote(finding, "the call makes one copy for the whole group, not one for each work-item");
    addHelp(finding, "have all work-items ask for the group's whole range, with no use of 'get_local_id' or "
                     "'get_global_id'");
    break;
  case Error::NeverAwaited:
    finding.message = "the kernel ends without waiting for this copy";
    addNote(finding,
            "this happens in {}; a device may drop the copy, or make it from memory "
            "that now belongs to another group",
            formatCount(total.items.getGroupCount(), "work-group"));
    addHelp(finding, "keep the event that the call returns, and give it to 'wait_group_events'");
    break;
  case Error::AccessedInFlight:
    formatter.setElement(finding, violation.object, static_cast<std::int64_t>(violation.offset),
                         violation.access->getByteCount());
    finding.message =
        fmt::format("'{}' is used while an asynchronous copy of it may still be under way", finding.element);
    addNoteAt(finding, "the copy starts here", copy.getLocation());
    addNote(finding, formatter.describeAffectedItems(total.items));
    addHelp(finding, "call 'wait_group_events' for the copy before this");
    for (const AsyncCopyViolation* other : violations)
      addLocation(finding, other->access->getLocation());
    break;
  case Error::ZeroStride:
    finding.message = "this copy has a stride of 0, which OpenCL leaves undefined";
    addHelp(finding, "use a stride of at least 1");
    break;
  }
  return finding;
}

} // namespace clsim
