// Checks Intel's sub-group block reads and writes, which require a full sub-group and a stricter alignment
// than their element type.

#include "frontend/builtin-calls/blocks.hpp"

#include "frontend/builtin-calls/work_items.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

/// Returns the alignment in bytes that the block access `call` requires, or 1 if it needs no check.
unsigned getRequiredAlignment(const BuiltinCall& call) {
  const bool writes = call.resultType->isVoidTy();
  const BuiltinParameter& target = call.parameters[0];
  if (!target.opaqueType.empty())
    return writes ? 4 : 1;
  if (writes || target.space == AddressSpace::Local)
    return 16;
  // Wider elements need only their natural alignment, which every load already checks.
  return getScalarInfo(target.shape.scalar).bytes < 4 ? 4 : 1;
}

void insertBlockAlignmentChecks(Lowering& lowering, const CodeCheck& check) {
  forEachBuiltinCall(lowering, [&](BuiltinCall& call, llvm::CallInst& /*instruction*/) {
    const unsigned alignment = isBlockAccess(call.name) ? getRequiredAlignment(call) : 1;
    if (alignment == 1)
      return;
    IrEmitter& ir = call.ir;
    llvm::Value* start =
        call.parameters[0].opaqueType.empty() ? call.arguments[0] : ir.extractLanes(call.arguments[1])[0];
    llvm::Value* misalignment = ir.CreateAnd(ir.toWord(start), alignment - 1);
    op::Check& site = check.emitTest(ir, ir.CreateIsNotNull(misalignment), 0, {misalignment});
    site.name = call.name;
    site.staticData = alignment;
  });
}

std::string getBlockAction(const FailedCheck& violation) {
  return violation.site->name.find("_write") != std::string::npos ? "write" : "read";
}

Finding explainBlockAlignment(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                              const OccurrenceCount& total) {
  return violation.makeFinding(formatter, total, getBlockAction(violation),
                               fmt::format("the block of '{}' is not aligned to {} bytes",
                                           violation.site->name, violation.getData<unsigned>()),
                               fmt::format("misaligned by {} in {}",
                                           formatCount(violation.details[0], "byte"),
                                           formatter.formatItem(violation.occurrences.example)));
}

void insertFullSubGroupChecks(Lowering& lowering, const CodeCheck& check) {
  forEachBuiltinCall(lowering, [&](BuiltinCall& call, llvm::CallInst& /*instruction*/) {
    if (!isBlockAccess(call.name))
      return;
    llvm::Value* size = emitSubGroupSize(call.ir);
    llvm::Value* maxSize = emitMaxSubGroupSize(call.ir);
    check.emitTest(call.ir, call.ir.CreateICmpNE(size, maxSize), 0, {size, maxSize}).name = call.name;
  });
}

Finding explainPartialSubGroup(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                               const OccurrenceCount& total) {
  Finding finding = violation.makeFinding(
      formatter, total, getBlockAction(violation),
      fmt::format("'{}' is undefined in a sub-group that is not full", violation.site->name),
      fmt::format("the sub-group of {} has {} of {} work-items",
                  formatter.formatItem(violation.occurrences.example), violation.details[0],
                  violation.details[1]));
  addHelp(finding, "make the work-group's size a multiple of {}", violation.details[1]);
  return finding;
}

const CodeCheck kBlockAlignmentCheck("block alignment", FindingKind::Misaligned, insertBlockAlignmentChecks,
                                     explainBlockAlignment);
const CodeCheck kFullSubGroupCheck("blocks of partial sub-groups", FindingKind::UndefinedBehaviour,
                                   insertFullSubGroupChecks, explainPartialSubGroup);

} // namespace
} // namespace clsim
