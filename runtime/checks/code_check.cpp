#include "runtime/checks/code_check.hpp"

#include "frontend/ir_emitter.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <algorithm>

namespace clsim {
namespace {

std::vector<const CodeCheck*>& getRegistry() {
  static std::vector<const CodeCheck*> checks;
  return checks;
}

} // namespace

CodeCheck::CodeCheck(std::string_view uniqueName, FindingKind findingKind, InsertFunction inserter,
                     ExplainFunction explainer, CheckStage insertionStage)
    : name(uniqueName), kind(findingKind), insert(inserter), explain(explainer), stage(insertionStage) {
  // Sorted by name, so that site ids do not depend on the link order.
  getRegistry().insert(std::ranges::upper_bound(getRegistry(), name, {}, &CodeCheck::name), this);
}

op::Check& CodeCheck::emitTest(IrEmitter& ir, llvm::Value* failed, std::uint8_t subkind,
                               std::initializer_list<llvm::Value*> details) const {
  auto& site = ir.addSite<op::Check>();
  site.check = this;
  site.testIndex = subkind;
  op::Check::Operands<llvm::Value*> operands{.failed = failed};
  assert(details.size() <= operands.details.size());
  operands.details.fill(ir.getInt64(0));
  std::ranges::copy(details, operands.details.begin());
  ir.emitOperation(site, operands);
  return site;
}

std::vector<CheckPass> getCodeCheckPasses() {
  std::vector<CheckPass> passes;
  for (const CodeCheck* check : getRegistry())
    passes.emplace_back([check](Lowering& lowering) {
      if (check->stage == lowering.stage)
        check->insert(lowering, *check);
    });
  return passes;
}

void performCheck(ViolationReporter& reporter, ItemId item, const op::Check& site,
                  const op::Check::Operands<Value>& operands) {
  // A condition that depends on an uninitialized value is ignored.
  if (operands.failed.undefinedBits == 0 && operands.failed.bits != 0)
    reporter.report(
        item, FailedCheck{{site.check->kind, &site}, {operands.details[0].bits, operands.details[1].bits}},
        {site.reportsOtherSite ? operands.details[0].bits : 0});
}

const Site& FailedCheck::getReportedSite(const DiagnosticFormatter& formatter) const {
  return getCheckSite().reportsOtherSite ? formatter.launch.kernel.sites[static_cast<SiteId>(details[0])]
                                         : *site;
}

Finding FailedCheck::makeFinding(const DiagnosticFormatter& formatter, const OccurrenceCount& total,
                                 std::string action, std::string message, std::string label) const {
  Finding finding =
      makeFindingAt(kind, getReportedSite(formatter), total.count, std::move(message), std::move(label));
  finding.participants = {
      formatter.makeParticipant(occurrences.example, std::move(action), getReportedSite(formatter))};
  addNote(finding, formatter.describeAffectedItems(total.items));
  return finding;
}

DedupKey FailedCheck::getDedupKey(const DiagnosticFormatter& formatter) const {
  return {{site, &getReportedSite(formatter)},
          {{getReportedSite(formatter).getLocation(), std::string(getCheckSite().check->name),
            getCheckSite().testIndex}}};
}

Finding FailedCheck::buildFinding(const DiagnosticFormatter& formatter,
                                  ViolationGroup<FailedCheck> violations) {
  const FailedCheck& example = *violations.front();
  return example.getCheckSite().check->explain(formatter, example, sumOccurrences(violations));
}

} // namespace clsim
