// Checks the arguments of collectives that must be equal in all participating work-items.

#include "frontend/builtin-calls/blocks.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"
#include "runtime/checks/runtime_checks.hpp"
#include "runtime/work_item.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

struct NonUniformArgument : Violation {
  Word actual;
  ItemId firstItem;
  Word expected;

  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& /*formatter*/) const {
    return {{site}, {{site->getLocation()}}};
  }
  static Finding buildFinding(const DiagnosticFormatter& formatter,
                              ViolationGroup<NonUniformArgument> violations);
};

Finding NonUniformArgument::buildFinding(const DiagnosticFormatter& formatter,
                                         ViolationGroup<NonUniformArgument> violations) {
  const NonUniformArgument& violation = *violations.front();
  const Site& site = *violation.site;
  const OccurrenceCount total = sumOccurrences(violations);
  const std::string_view argument = site.as<op::Collective>().uniformOperandName;
  Finding finding = makeFindingAt(
      violation.kind, site, total.count,
      fmt::format("the {} of '{}' differs between work-items", argument, site.name),
      fmt::format("{}{} in {}, but {} in {}", argument == "pointer" ? "byte " : "",
                  signExtend(violation.actual, 4), formatter.formatItem(violation.occurrences.example),
                  signExtend(violation.expected, 4), formatter.formatItem(violation.firstItem)));
  finding.participants = {formatter.makeParticipant(violation.occurrences.example, "call", site),
                          formatter.makeParticipant(violation.firstItem, "call", site)};
  addNote(finding, formatter.describeAffectedItems(total.items));
  addNote(finding,
          "it must be the same throughout the sub-group: a device may use any one work-item's for all");
  addHelp(finding, isBlockAccess(site.name)
                       ? "pass the start of the block; the function adds each work-item's offset within it"
                       : "use 'sub_group_shuffle', which takes an id for each work-item");
  return finding;
}

} // namespace

void checkUniformArgument(ViolationReporter& reporter, const Site& site, std::span<Lane* const> lanes) {
  const auto getUniformArgument = [](const WorkItem& item) {
    return unpackOperands<op::Collective>(item.syncOperands).uniform;
  };
  const WorkItem& firstItem = getWorkItem(*lanes.front());
  const Value expected = getUniformArgument(firstItem);
  for (const Lane* lane : lanes)
    if (const Value actual = getUniformArgument(getWorkItem(*lane));
        actual.bits != expected.bits && (actual.undefinedBits | expected.undefinedBits) == 0)
      reporter.report(getWorkItem(*lane).id, NonUniformArgument{{FindingKind::UndefinedBehaviour, &site},
                                                                actual.bits,
                                                                firstItem.id,
                                                                expected.bits});
}

} // namespace clsim
