#include "runtime/checks/restrict_checker.hpp"

#include "runtime/checks/diagnostic_formatter.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

using Role = op::RestrictCheck::Role;

/// `site` is the write, and `other` is the conflicting access.
struct RestrictViolation : Violation {
  const op::RestrictCheck* other;

  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& /*formatter*/) const {
    return {{site, other}, {{site->getLocation()}}};
  }
  static Finding buildFinding(const DiagnosticFormatter& formatter,
                              ViolationGroup<RestrictViolation> violations);
};

Finding RestrictViolation::buildFinding(const DiagnosticFormatter& formatter,
                                        ViolationGroup<RestrictViolation> violations) {
  const RestrictViolation& violation = *violations.front();
  const op::RestrictCheck& scope = *violation.other->scopeSite;
  OccurrenceCount total = sumOccurrences(violations);
  // One write is counted once for each `restrict` parameter involved, so take the maximum.
  total.count = std::ranges::max(violations, {}, [](const Violation* violationAtSite) {
                  return violationAtSite->occurrences.count;
                })->occurrences.count;
  Finding finding = makeFindingAt(
      FindingKind::Aliasing, *violation.site, total.count,
      fmt::format("{} is written, but the same memory is {} {}, although '{}' is 'restrict'",
                  quoteExpression(*violation.site, "this"), violation.other->isWrite ? "written" : "read",
                  violation.other->text.empty() ? "through another pointer"
                                                : "as " + quoteExpression(*violation.other, ""),
                  scope.text));
  finding.variable = scope.text;
  finding.participants = {
      formatter.makeParticipant(violation.occurrences.example, "access", *violation.site)};
  addLocation(finding, violation.other->getLocation());
  addNoteAt(finding, "this is the other access", violation.other->getLocation());
  addNote(finding, formatter.describeAffectedItems(total.items));
  addNoteAt(
      finding,
      fmt::format("'restrict' promises that what changes is reached through '{}' alone, or not through it at "
                  "all; a device's compiler may reorder or cache the accesses",
                  scope.text),
      scope.getLocation());
  addHelp(finding, "pass {} that do not overlap, or remove 'restrict'",
          scope.isKernelParameter ? "buffers" : "pointers to memory");
  return finding;
}

} // namespace

RestrictChecker::History& RestrictChecker::getHistory(const WorkItem& item, const op::RestrictCheck& scope) {
  return scope.isKernelParameter ? histories_[{scope.id}]
                                 : histories_[{scope.id, item.group->slot, item.id.local}];
}

bool RestrictChecker::isAliased(const Binding& binding) const {
  for (std::size_t id = binding.owner + 1; id < objects_.size(); ++id)
    if (objects_[static_cast<ObjectId>(id)].owner == binding.owner)
      return true;
  return false;
}

void RestrictChecker::checkAccess(const WorkItem& item, const op::RestrictCheck& site, Word pointer,
                                  Word bytes) {
  if (!reporter_.isEnabled(FindingKind::Aliasing) || getObjectId(pointer) >= objects_.size())
    return;
  if (site.role == Role::EnterScope)
    return getHistory(item, site).clear();
  // Shared virtual memory (object 0) is keyed by host address.
  if (getObjectId(pointer) != 0) {
    const Binding& binding = objects_[getObjectId(pointer)];
    if (site.scopeSite->isKernelParameter && !isAliased(binding))
      return;
    pointer = makePointer(binding.owner, binding.start + getObjectOffset(pointer));
  }

  History& history = getHistory(item, *site.scopeSite);
  const std::size_t roleIndex = site.role == Role::BasedAccess ? 0 : 1;
  const op::RestrictCheck* other = nullptr;
  for (Word byteAddress = pointer; byteAddress - pointer < bytes;) {
    Block& block = history[byteAddress / kBlockBytes];
    do {
      auto& accesses = block[byteAddress % kBlockBytes];
      if (const op::RestrictCheck* earlier = accesses[1 - roleIndex];
          earlier != nullptr && (site.isWrite || earlier->isWrite))
        other = earlier;
      if (accesses[roleIndex] == nullptr || site.isWrite)
        accesses[roleIndex] = &site;
      ++byteAddress;
    } while (byteAddress - pointer < bytes && byteAddress % kBlockBytes != 0);
  }
  if (other != nullptr)
    reporter_.report(item.id, site.isWrite ? RestrictViolation{{FindingKind::Aliasing, &site}, other}
                                           : RestrictViolation{{FindingKind::Aliasing, other}, &site});
}

} // namespace clsim
