// Checks that a bit field lies within its integer. `cl_khr_extended_bit_ops` leaves the result undefined
// otherwise.

#include "frontend/builtin-calls/builtin_call.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

void insertBitFieldChecks(Lowering& lowering, const CodeCheck& check) {
  forEachBuiltinCall(lowering, [&](BuiltinCall& call, llvm::CallInst& /*instruction*/) {
    if (!call.name.starts_with("bitfield_") || call.arguments.size() < 3)
      return;
    IrEmitter& ir = call.ir;
    const unsigned width = 8 * getScalarInfo(call.parameters[0].shape.scalar).bytes;
    llvm::Value* offset = ir.toWord(call.arguments[call.arguments.size() - 2]);
    llvm::Value* count = ir.toWord(call.arguments.back());
    if (llvm::Value* failed = ir.CreateICmpUGT(ir.CreateAdd(offset, count), ir.getInt64(width));
        failed != ir.getFalse()) {
      op::Check& site = check.emitTest(ir, failed, 0, {offset, count});
      site.name = call.name;
      site.staticData = width;
    }
  });
}

Finding explainBitFieldViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                 const OccurrenceCount& total) {
  Finding finding = violation.makeFinding(formatter, total, "compute",
                                          fmt::format("the field of '{}' does not lie within its {} bits",
                                                      violation.site->name, violation.getData<unsigned>()),
                                          fmt::format("{} bits from bit {} in {}", violation.details[1],
                                                      violation.details[0],
                                                      formatter.formatItem(violation.occurrences.example)));
  addNote(finding, "OpenCL does not define the result, so devices may differ");
  return finding;
}

const CodeCheck kBitFieldCheck("bit fields", FindingKind::Arithmetic, insertBitFieldChecks,
                               explainBitFieldViolation);

} // namespace
} // namespace clsim
