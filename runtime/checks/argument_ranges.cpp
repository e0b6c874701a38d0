// Checks for arguments that make a built-in's result undefined: the factors of `mul24` and `mad24`, and the
// bounds of `clamp`.

#include "builtins/floating_point.hpp"
#include "builtins/wide_integer.hpp"
#include "frontend/builtin-calls/builtin_call.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

enum ArgumentRangeSubkind : std::uint8_t { Factors, Bounds };

constexpr std::uint32_t kFactorLimit = 1U << 24U;

/// Emits whether `left` or `right` does not fit in 24 bits.
llvm::Value* emitHasWideFactor(IrEmitter& ir, Scalar type, llvm::Value* left, llvm::Value* right) {
  const auto removeBias = [&](llvm::Value* factor) {
    return getScalarInfo(type).isSigned ? ir.CreateAdd(factor, ir.getInt32(kFactorLimit / 2)) : factor;
  };
  llvm::Value* first = removeBias(left);
  return ir.CreateICmpUGE(ir.CreateOr(first, removeBias(right)), ir.getInt32(kFactorLimit));
}

llvm::Value* emitAreBoundsReversed(IrEmitter& ir, Scalar type, llvm::Value* lower, llvm::Value* upper) {
  return ir.CreateCmp(getScalarInfo(type).isFloat    ? llvm::CmpInst::FCMP_OGT
                      : getScalarInfo(type).isSigned ? llvm::CmpInst::ICMP_SGT
                                                     : llvm::CmpInst::ICMP_UGT,
                      lower, upper);
}

void insertArgumentRangeChecks(Lowering& lowering, const CodeCheck& check) {
  forEachBuiltinCall(lowering, [&](BuiltinCall& call, llvm::CallInst& /*instruction*/) {
    const bool isClamp = call.name == "clamp";
    if (!isClamp && call.name != "mul24" && call.name != "mad24")
      return;
    IrEmitter& ir = call.ir;
    const Scalar type = call.parameters[0].shape.scalar;
    const Values first = ir.extractLanes(call.arguments[isClamp ? 1 : 0]);
    const Values second = ir.extractLanes(call.arguments[isClamp ? 2 : 1]);
    for (const auto [left, right] : llvm::zip(first, second)) {
      llvm::Value* failed = (isClamp ? emitAreBoundsReversed : emitHasWideFactor)(ir, type, left, right);
      if (failed == ir.getFalse())
        continue;
      op::Check& site = check.emitTest(ir, failed, isClamp ? Bounds : Factors, {left, right});
      site.name = call.name;
      site.staticData = type;
    }
  });
}

Finding explainArgumentRangeViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                      const OccurrenceCount& total) {
  const ScalarInfo& type = getScalarInfo(violation.getData<Scalar>());
  const auto formatValue = [&](Word bits) {
    return type.isFloat ? fmt::format("{:g}", decodeFloat(type.scalar, bits))
                        : fmt::format("{}", decodeInteger(type.scalar, bits));
  };
  const bool isClamp = violation.getCheckSite().testIndex == Bounds;
  Finding finding = violation.makeFinding(
      formatter, total, "compute",
      isClamp ? "the lower bound of 'clamp' is above its upper bound"
              : fmt::format("a factor of '{}' does not fit in 24 bits", violation.site->name),
      fmt::format("{} {} {} in {}", formatValue(violation.details[0]), isClamp ? ">" : "*",
                  formatValue(violation.details[1]), formatter.formatItem(violation.occurrences.example)));
  addNote(finding, isClamp ? "OpenCL does not define the result, so devices may differ"
                           : "some devices then use only its low 24 bits, and others all 32");
  addHelp(finding, isClamp ? "use 'min' and 'max', and apply the bound that takes precedence last"
                           : "multiply with '*'");
  return finding;
}

const CodeCheck kArgumentRangeCheck("argument ranges", FindingKind::Arithmetic, insertArgumentRangeChecks,
                                    explainArgumentRangeViolation);

} // namespace
} // namespace clsim
