#include "runtime/checks/infinite_loops.hpp"

#include "runtime/checks/diagnostic_formatter.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

/// Returns the work-items in state `kind` at `site`. A null `site` is set to the site of the first such
/// work-item.
ItemSet findItemsInState(const InfiniteLoop& loop, ItemPosition::Kind kind, const Site*& site) {
  ItemSet items;
  for (const ItemPosition& position : loop.groupPositions)
    if (position.kind == kind && (site == nullptr || position.site == site)) {
      site = position.site;
      items.insert(position.item);
    }
  return items;
}

void explainCause(const DiagnosticFormatter& formatter, const InfiniteLoop& loop, Finding& finding) {
  const Site* maskedAt = nullptr;
  const ItemSet masked = findItemsInState(loop, ItemPosition::Kind::Masked, maskedAt);
  if (loop.awaited.site == nullptr) {
    addNote(finding, "each iteration leaves every variable as it was, and reads nothing that another "
                     "work-item could change");
    addHelp(finding, "change what the loop's condition tests, somewhere in its body");
  } else if (loop.awaited.isStale) {
    addNote(finding, "the value has changed, but a non-atomic read may keep returning the value that the "
                     "group cached first");
    addHelp(finding, "read and write it with atomic functions");
  } else if (maskedAt != nullptr) {
    addNoteAt(
        finding,
        fmt::format("{} cannot continue from here: in lock-step, a warp of {} leaves a loop only when all "
                    "of its lanes do",
                    formatter.formatItems(masked), formatter.launch.device.warpSize),
        maskedAt->getLocation());
    addHelp(finding, "never wait for a work-item of the same group in a loop: use a barrier, or let one "
                     "work-item of each group do the waiting");
  } else if (const std::uint64_t unstartedCount = loop.unstartedGroupCount; unstartedCount != 0) {
    addNote(finding,
            "{} cannot start until another ends: the device holds only {} at a time ('--resident-groups')",
            formatCount(unstartedCount, "more work-group"), formatter.launch.device.residentGroups);
    addHelp(finding, "OpenCL does not promise that work-groups run at the same time; end the kernel here, "
                     "and continue in a second launch");
  } else {
    addNote(finding,
            "no work-item is left that could change it: all the others have ended, or are waiting too");
    addHelp(finding,
            "make sure that some work-item writes the awaited value before it waits for anything itself");
  }
}

} // namespace

Finding InfiniteLoop::buildFinding(const DiagnosticFormatter& formatter,
                                   ViolationGroup<InfiniteLoop> violations) {
  const InfiniteLoop& loop = **std::ranges::min_element(
      violations, {}, [](const InfiniteLoop* candidate) { return candidate->occurrences.example; });
  const OccurrenceCount total = sumOccurrences(violations);
  const AwaitedRead& awaited = loop.awaited;
  Finding finding = makeFindingAt(FindingKind::Deadlock, *loop.site, total.count, "this loop never ends");
  finding.participants = {formatter.makeParticipant(loop.occurrences.example, "spin", *loop.site)};
  if (awaited.site != nullptr) {
    formatter.setElement(finding, awaited.object, static_cast<std::int64_t>(awaited.offset), awaited.size);
    finding.message = fmt::format("this loop waits for '{}' to change, and it never will", finding.element);
    addLocation(finding, awaited.site->getLocation());
    const std::string text = fmt::format("{} reads the same value every time",
                                         formatter.formatItemInGroup(loop.occurrences.example));
    if (isOnSameLine(awaited.site->getLocation(), loop.site->getLocation()))
      finding.labels.push_back({awaited.site->getLocation(), text});
    else
      addNoteAt(finding, text, awaited.site->getLocation());
  }
  addNote(finding, formatter.describeAffectedItems(total.items));
  const Site* barrier = nullptr;
  if (const ItemSet waiting = findItemsInState(loop, ItemPosition::Kind::Waiting, barrier);
      barrier != nullptr)
    addNote(finding, "meanwhile the {} on line {} holds {}", getSyncPointName(*barrier),
            barrier->getLocation().line, formatter.formatItems(waiting));
  explainCause(formatter, loop, finding);
  return finding;
}

Finding StepLimitViolation::buildFinding(const DiagnosticFormatter& formatter,
                                         ViolationGroup<StepLimitViolation> violations) {
  const StepLimitViolation& violation = *violations.front();
  const std::string itemName = formatter.formatItemInGroup(violation.occurrences.example);
  Finding finding = makeFindingAt(
      FindingKind::StepLimit, *violation.site, 1,
      violation.isCombinedLimit
          ? fmt::format("the work-items have run {} loop iterations in total since one of them last ended",
                        violation.stepLimit)
          : fmt::format("{} has run {} loop iterations, and has not ended", itemName, violation.stepLimit),
      violation.isCombinedLimit ? itemName + " is in this loop" : "it is in this loop");
  finding.participants = {formatter.makeParticipant(violation.occurrences.example, "loop", *violation.site)};
  for (LoopId loop = formatter.launch.kernel.loops[violation.site->loop].parent; loop != kNoLoop;
       loop = formatter.launch.kernel.loops[loop].parent)
    addLocation(finding,
                formatter.launch.kernel.sites[formatter.launch.kernel.loops[loop].latch].getLocation());
  addNote(finding, "the loop keeps changing something, so clsim cannot tell whether it would ever end");
  addHelp(finding,
          "check its condition; if the kernel really needs this many iterations, set '--max-steps' higher");
  return finding;
}

} // namespace clsim
