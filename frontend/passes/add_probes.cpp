// Inserts the probes that record executed blocks and branches for coverage, and comparison operands and
// access indices for the input search.

#include "frontend/checked_ir.hpp"
#include "frontend/debug_info.hpp"
#include "frontend/ir_emitter.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <set>

namespace clsim {
namespace {

op::Probe& addProbe(IrEmitter& ir, ProbeKind kind, llvm::Value* left, llvm::Value* right) {
  auto& site = ir.addSite<op::Probe>();
  site.kind = kind;
  ir.emitOperation(site, {left, right});
  return site;
}

class BlockInstrumenter {
public:
  explicit BlockInstrumenter(Lowering& lowering) : lowering_(lowering) {}

  void instrumentBlock(llvm::BasicBlock& block) {
    std::vector<op::Probe::Line> lines = collectLines(block);
    // A block with no source line also gets a probe, so that every loop iteration is counted.
    IrEmitter entryEmitter(lowering_, &*block.getFirstNonPHIOrDbgOrAlloca());
    addProbe(entryEmitter, ProbeKind::Block, entryEmitter.getInt64(0), entryEmitter.getInt64(0)).lines =
        std::move(lines);

    IrEmitter ir(lowering_, block.getTerminator());
    if (llvm::Value* successorIndex = ir.emitSuccessorIndex(*block.getTerminator())) {
      const llvm::SmallPtrSet<const llvm::BasicBlock*, 4> targets(llvm::succ_begin(&block),
                                                                  llvm::succ_end(&block));
      addProbe(ir, ProbeKind::Branch, successorIndex, ir.getInt64(0)).successorCount =
          std::max(targets.size(), 2U);
    }
  }

private:
  /// Returns whether `instruction` counts for line coverage. Compiler-generated code, such as the jump at a
  /// closing brace, does not.
  [[nodiscard]] bool isExecutableCode(const llvm::Instruction& instruction,
                                      const llvm::DILocation& location) const {
    if (instruction.isTerminator() && instruction.getNumSuccessors() < 2)
      return lowering_.index.find(SourceIndex::Role::Returning, toSourceRange(&location)) != nullptr;
    return !isCompilerGeneratedLoad(instruction) && !classifyCall(instruction) &&
           !llvm::isa<llvm::PHINode>(instruction);
  }

  std::vector<op::Probe::Line> collectLines(const llvm::BasicBlock& block) {
    std::vector<op::Probe::Line> lines;
    std::set<std::tuple<const llvm::DIFile*, unsigned, const llvm::DILocation*>> visitedLines;
    for (const llvm::Instruction& instruction : block) {
      const llvm::DILocation* location = instruction.getDebugLoc().get();
      if (location == nullptr || location->getLine() == 0 || !isExecutableCode(instruction, *location))
        continue;
      // An inlined call has no instructions of its own, so its line is reported with the first line of the
      // callee.
      for (bool isNewInlinedCall = true; location != nullptr && isNewInlinedCall;
           location = location->getInlinedAt()) {
        const auto [inlineIndex, isNew] =
            inlineIndices_.try_emplace(location->getInlinedAt(), inlineIndices_.size());
        if (visitedLines.emplace(location->getFile(), location->getLine(), location->getInlinedAt()).second)
          lines.push_back({{location->getFilename().str(), location->getLine(), 1}, inlineIndex->second});
        isNewInlinedCall = isNew;
      }
    }
    return lines;
  }

  Lowering& lowering_;
  /// A number for each inlined call, keyed by the location of that call.
  llvm::DenseMap<const llvm::DILocation*, std::uint32_t> inlineIndices_;
};

void addComparisonProbe(IrEmitter& ir, llvm::Value* left, llvm::Value* right, bool isSigned) {
  const llvm::Type* type = left->getType()->getScalarType();
  const unsigned bitWidth = type->getScalarSizeInBits();
  if (bitWidth < 8 || bitWidth > 64 || !std::has_single_bit(bitWidth))
    return;
  for (const auto [leftLane, rightLane] : llvm::zip(ir.extractLanes(left), ir.extractLanes(right)))
    addProbe(ir, ProbeKind::Comparison, leftLane, rightLane).type =
        type->isIntegerTy() ? getIntegerScalar(bitWidth / 8, isSigned) : toFloatScalar(*type);
}

void addComparisonProbes(Lowering& lowering) {
  for (llvm::Instruction* instruction : collectInstructions(*lowering.function)) {
    IrEmitter ir(lowering, instruction);
    if (const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(instruction))
      addComparisonProbe(ir, comparison->getOperand(0), comparison->getOperand(1), !comparison->isUnsigned());
    else if (auto* switchInst = llvm::dyn_cast<llvm::SwitchInst>(instruction))
      for (const auto& label : switchInst->cases())
        addComparisonProbe(ir, switchInst->getCondition(), label.getCaseValue(), true);
    else if (instruction->isIntDivRem() && !llvm::isa<llvm::Constant>(instruction->getOperand(1)))
      addComparisonProbe(ir, instruction->getOperand(1), llvm::Constant::getNullValue(instruction->getType()),
                         true);
  }
}

} // namespace

void addControlFlowProbes(Lowering& lowering) {
  if (lowering.instrumentation == Instrumentation::Probing)
    addComparisonProbes(lowering);
  else if (lowering.instrumentation != Instrumentation::Coverage)
    return;
  BlockInstrumenter instrumenter(lowering);
  for (llvm::BasicBlock& block : *lowering.function)
    instrumenter.instrumentBlock(block);
}

void addIndexProbes(Lowering& lowering) {
  if (lowering.instrumentation != Instrumentation::Probing)
    return;
  for (llvm::CallInst* call : collectInstructions<llvm::CallInst>(*lowering.function)) {
    const Site* site = findPerformedSite(*call, lowering.model);
    if (site == nullptr || !site->is<op::Load, op::Store, op::Atomic>())
      continue;
    // All three start with these operands.
    const auto [base, displacement] = getNamedOperands<op::Load>(*call);
    IrEmitter ir(lowering, call);
    if (!llvm::isa<llvm::Constant>(displacement) || !llvm::isa<llvm::Constant>(base))
      addProbe(ir, ProbeKind::Index, base, displacement).access = asMemorySite(*site);
  }
}

} // namespace clsim
