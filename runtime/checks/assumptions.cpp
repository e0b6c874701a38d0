// Checks `__builtin_assume` conditions, and that `__builtin_unreachable` is never executed.

#include "frontend/ir_emitter.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include <fmt/core.h>

namespace clsim {
namespace {

enum AssumptionSubkind : std::uint8_t { Assume, Unreachable };

void insertAssumptionChecks(Lowering& lowering, const CodeCheck& check) {
  for (llvm::AssumeInst* call : collectInstructions<llvm::AssumeInst>(*lowering.function)) {
    IrEmitter ir(lowering, call);
    check.emitTest(ir, ir.CreateNot(call->getArgOperand(0)), Assume);
    call->eraseFromParent();
  }
  for (llvm::UnreachableInst* terminator : collectInstructions<llvm::UnreachableInst>(*lowering.function)) {
    IrEmitter ir(lowering, terminator);
    check.emitTest(ir, ir.getTrue(), Unreachable);
    ir.CreateRetVoid();
    terminator->eraseFromParent();
  }
}

Finding explainAssumptionViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                   const OccurrenceCount& total) {
  const bool isUnreachableCheck = violation.getCheckSite().testIndex == Unreachable;
  const std::string item = formatter.formatItem(violation.occurrences.example);
  Finding finding = violation.makeFinding(
      formatter, total, "assumption",
      isUnreachableCheck
          ? "this code is executed, but is marked as unreachable"
          : fmt::format("{} does not hold", quoteExpression(*violation.site, "this assumption")),
      isUnreachableCheck ? item + " gets here" : "false in " + item);
  addNote(finding, "a device's compiler may leave out the code for this case; clsim {}",
          isUnreachableCheck ? "ends the work-item here" : "continues as if the assumption were absent");
  addHelp(finding, "handle the case, or launch the kernel so that it cannot arise");
  return finding;
}

const CodeCheck kAssumptionCheck("assumptions", FindingKind::Assumption, insertAssumptionChecks,
                                 explainAssumptionViolation);

} // namespace
} // namespace clsim
