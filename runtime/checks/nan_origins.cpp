// Finds the operation that first produced a NaN that is later stored to global memory or to an image.
//
// Under Instrumentation::NanOrigins, an operation that produces a NaN from non-NaN operands writes its tag
// into the payload, and other operations propagate an operand's tag. The tag therefore follows the value
// without a shadow. It changes the bits of NaNs, so this code is used only in an InstrumentedRun.

#include "frontend/builtin-calls/builtin_call.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <llvm/IR/IntrinsicInst.h>

#include <fmt/core.h>

namespace clsim {
namespace {

/// A tagged NaN is `marker | tag`, with either sign. Tags start at 1.
struct NanEncoding {
  Word marker;
  Word tagMask;
};

NanEncoding getNanEncoding(const llvm::Type& type) {
  return type.isHalfTy()    ? NanEncoding{0x7E00, 0x1FF}
         : type.isFloatTy() ? NanEncoding{0x7FE00000, 0xFFFFF}
                            : NanEncoding{0x7FFC000000000000, 0xFFFFF};
}

/// Emits the tag of `lane`, which is 0 for a non-NaN value and for a NaN from the kernel's inputs.
llvm::Value* emitNanTag(IrEmitter& ir, llvm::Value* lane) {
  const auto [marker, tagMask] = getNanEncoding(*lane->getType());
  const Word magnitude = makeByteMask(lane->getType()->getScalarSizeInBits() / 8) >> 1U;
  llvm::Value* payload = ir.CreateXor(ir.CreateAnd(ir.toWord(lane), magnitude), marker);
  return ir.CreateSelect(ir.CreateICmpULE(payload, ir.getInt64(tagMask)), payload, ir.getInt64(0));
}

llvm::Value* emitTaggedNan(IrEmitter& ir, llvm::Value* tag, llvm::Type* type) {
  const auto [marker, tagMask] = getNanEncoding(*type);
  llvm::Value* encodableTag =
      ir.CreateSelect(ir.CreateICmpULE(tag, ir.getInt64(tagMask)), tag, ir.getInt64(0));
  return ir.fromWord(ir.CreateOr(encodableTag, marker), type);
}

bool isFloating(const llvm::Value* value) {
  return value->getType()->isFPOrFPVectorTy();
}

/// Returns whether `builtin` only selects or moves values, without changing their bits.
bool preservesBits(llvm::StringRef builtin) {
  return builtin.ends_with("select") || builtin.starts_with("shuffle") || builtin.contains("group_") ||
         builtin.starts_with("atom");
}

/// Whether any of a set of operands is a NaN, and their largest tag.
struct OperandNanState {
  llvm::Value* hasNan;
  llvm::Value* tag;

  void add(IrEmitter& ir, llvm::Value* lane) {
    hasNan = ir.CreateOr(ir.CreateFCmpUNO(lane, lane), hasNan);
    tag = ir.CreateBinaryIntrinsic(llvm::Intrinsic::umax, emitNanTag(ir, lane), tag);
  }
};

/// Replaces each NaN lane of the result of `operation` with a tagged NaN. The tag is that of a NaN operand,
/// or else `operationTag`.
void tagResult(Lowering& lowering, llvm::Instruction& operation, Word operationTag) {
  const llvm::SmallVector<llvm::Use*> uses(llvm::make_pointer_range(operation.uses()));
  IrEmitter ir(lowering, operation.getNextNode());
  Values results = ir.extractLanes(&operation);
  // A built-in such as `normalize` or `dot` propagates a NaN from any lane.
  OperandNanState anyLaneState{ir.getFalse(), ir.getInt64(0)};
  std::vector<OperandNanState> laneStates(results.size(), anyLaneState);
  for (llvm::Value* operand : llvm::make_filter_range(operation.operand_values(), isFloating))
    for (const auto [index, lane] : llvm::enumerate(ir.extractLanes(operand))) {
      if (llvm::isa<llvm::CallInst>(operation) && !llvm::isa<llvm::IntrinsicInst>(operation))
        anyLaneState.add(ir, lane);
      laneStates[index % results.size()].add(ir, lane);
    }
  for (const auto [result, laneState] : llvm::zip(results, laneStates)) {
    llvm::Value* tag =
        ir.CreateSelect(laneState.hasNan, laneState.tag,
                        ir.CreateSelect(anyLaneState.hasNan, anyLaneState.tag, ir.getInt64(operationTag)));
    llvm::Value* tagged = emitTaggedNan(ir, tag, result->getType());
    result = ir.CreateSelect(ir.CreateFCmpUNO(result, result), tagged, result);
  }
  llvm::Value* replacement = ir.combineLanes(results, operation.getType());
  for (llvm::Use* use : uses)
    use->set(replacement);
}

/// An instruction that stores its operand `operandIndex`. `pointer` is null for an image write.
struct OutputStore {
  llvm::Instruction* instruction;
  unsigned operandIndex;
  llvm::Value* pointer;
};

/// Emits whether `pointer` refers to global memory. A null `pointer` denotes an image, which does.
llvm::Value* emitIsOutput(IrEmitter& ir, llvm::Value* pointer) {
  const auto space = pointer != nullptr
                         ? static_cast<AddressSpace>(pointer->getType()->getPointerAddressSpace())
                         : AddressSpace::Global;
  if (space != AddressSpace::Generic)
    return ir.getInt1(space == AddressSpace::Global);
  return ir.CreateICmpEQ(ir.emitOperation(ir.addSite<op::PointerSpace>(), {pointer}).front(),
                         ir.getInt64(static_cast<unsigned>(AddressSpace::Global)));
}

void insertNanOriginChecks(Lowering& lowering, const CodeCheck& check) {
  if (lowering.instrumentation != Instrumentation::NanOrigins)
    return;
  std::vector<llvm::Instruction*> producers;
  std::vector<OutputStore> outputs;
  for (llvm::Instruction* instruction : collectInstructions(*lowering.function))
    if (isFloating(instruction) &&
        llvm::isa<llvm::BinaryOperator, llvm::FPExtInst, llvm::FPTruncInst, llvm::IntrinsicInst>(instruction))
      producers.push_back(instruction);
    else if (llvm::isa<llvm::StoreInst>(instruction))
      outputs.push_back({instruction, 0, instruction->getOperand(1)});
  forEachBuiltinCall(lowering, [&](const BuiltinCall& call, llvm::CallInst& instruction) {
    if (call.name.starts_with("vstore"))
      outputs.push_back({&instruction, 0, call.arguments.back()});
    else if (call.name.starts_with("write_image"))
      outputs.push_back({&instruction, instruction.arg_size() - 1, nullptr});
    else if (isFloating(&instruction) && llvm::any_of(call.arguments, isFloating) &&
             !preservesBits(call.name))
      producers.push_back(&instruction);
  });

  // Each producer gets a site that is never executed, and only provides its source location.
  const SiteId siteIdBase = lowering.model.sites.size() - 1;
  for (llvm::Instruction* producer : producers) {
    IrEmitter ir(lowering, producer);
    auto& site = ir.addSite<op::Check>();
    ir.setSourceExpression(site, {SourceIndex::Role::Computed, SourceIndex::Role::Called});
    tagResult(lowering, *producer, site.id - siteIdBase);
  }
  for (const auto& [instruction, operandIndex, pointer] : outputs) {
    IrEmitter ir(lowering, instruction);
    llvm::Value* isOutput =
        isFloating(instruction->getOperand(operandIndex)) ? emitIsOutput(ir, pointer) : ir.getFalse();
    if (isOutput == ir.getFalse())
      continue;
    for (llvm::Value* lane : ir.extractLanes(instruction->getOperand(operandIndex))) {
      llvm::Value* producerIndex = ir.CreateSub(emitNanTag(ir, lane), ir.getInt64(1));
      llvm::Value* failed =
          ir.CreateAnd(ir.CreateICmpULT(producerIndex, ir.getInt64(producers.size())), isOutput);
      op::Check& site =
          check.emitTest(ir, failed, 0, {ir.CreateAdd(producerIndex, ir.getInt64(SiteId{siteIdBase + 1}))});
      ir.setAccessExpression(site, true);
      site.reportsOtherSite = true;
    }
  }
}

Finding explainNanOriginViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                  const OccurrenceCount& total) {
  Finding finding = violation.makeFinding(
      formatter, total, "compute",
      fmt::format("{} makes a NaN, which is then stored",
                  quoteExpression(violation.getReportedSite(formatter), "this operation")),
      "none of its operands is a NaN");
  addLocation(finding, violation.site->getLocation());
  addNoteAt(finding,
            fmt::format("{} stores it, or something computed from it",
                        formatter.formatItem(violation.occurrences.example)),
            violation.site->getLocation());
  addHelp(finding,
          "keep the operands where the operation has a result, or choose another value where it has none");
  return finding;
}

const CodeCheck kNanOriginCheck("NaN origins", FindingKind::NotANumber, insertNanOriginChecks,
                                explainNanOriginViolation);

} // namespace
} // namespace clsim
