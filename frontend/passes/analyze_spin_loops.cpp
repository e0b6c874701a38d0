// A loop polls if it waits for another work-item to change a value that it reads. To detect this, the runtime
// hashes every shared access in the loop, and blocks the work-item when an iteration repeats the previous
// one. Most loops cannot be waiting, even if they read one element twice. This pass identifies them, so that
// they are not monitored.

#include "frontend/checked_ir.hpp"
#include "frontend/lowering.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/Dominators.h>

#include <cassert>

namespace clsim {
namespace {

/// Computes the constant amount by which an integer changes in each iteration of the loop that ends in
/// `latch`.
struct StrideAnalysis {
  static constexpr unsigned kMaxVisitCount = 200;

  const llvm::BasicBlock& latch;
  /// The blocks of the loop.
  const llvm::DenseSet<const llvm::BasicBlock*>& blocks;
  unsigned visitCount = 0;

  [[nodiscard]] std::optional<Word> computeCounterStride(const llvm::PHINode& phi) const {
    if (phi.getParent() != latch.getSingleSuccessor())
      return std::nullopt;
    const auto* next = llvm::dyn_cast<llvm::BinaryOperator>(phi.getIncomingValueForBlock(&latch));
    const auto* step = next != nullptr && next->getOperand(0) == &phi
                           ? llvm::dyn_cast<llvm::ConstantInt>(next->getOperand(1))
                           : nullptr;
    if (step == nullptr ||
        (next->getOpcode() != llvm::Instruction::Add && next->getOpcode() != llvm::Instruction::Sub))
      return std::nullopt;
    return next->getOpcode() == llvm::Instruction::Add ? step->getSExtValue()
                                                       : -static_cast<Word>(step->getSExtValue());
  }

  /// Returns 0 if `value` is loop-invariant, and nullopt if its stride is unknown.
  std::optional<Word> computeStride(const llvm::Value* value) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction == nullptr || !blocks.contains(instruction->getParent()) ||
        classifyCall(*value) == CheckedCallKind::Input)
      return 0;
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(value))
      return computeCounterStride(*phi);
    if (++visitCount > kMaxVisitCount || classifyCall(*value) == CheckedCallKind::Perform)
      return std::nullopt;
    llvm::SmallVector<Word, 3> operandStrides;
    for (const llvm::Value* operand : instruction->operands()) {
      const std::optional<Word> step = computeStride(operand);
      if (!step)
        return std::nullopt;
      operandStrides.push_back(*step);
    }
    return llvm::all_of(operandStrides, [](Word step) { return step == 0; })
               ? 0
               : computeOperationStride(*instruction, operandStrides);
  }

  static std::optional<Word> computeOperationStride(const llvm::Instruction& instruction,
                                                    llvm::ArrayRef<Word> operandStrides) {
    switch (instruction.getOpcode()) {
    case llvm::Instruction::SExt:
    case llvm::Instruction::ZExt:
      return operandStrides[0];
    case llvm::Instruction::Add:
      return operandStrides[0] + operandStrides[1];
    case llvm::Instruction::Sub:
      return operandStrides[0] - operandStrides[1];
    case llvm::Instruction::Mul:
      for (unsigned side = 0; side < 2; ++side)
        if (const auto* factor = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(side)))
          return operandStrides[1 - side] * factor->getSExtValue();
      return std::nullopt;
    default:
      return std::nullopt;
    }
  }
};

class SpinLoopAnalysis {
public:
  SpinLoopAnalysis(const Lowering& lowering, const llvm::DominatorTree& dominators, LoopId id,
                   std::span<const llvm::BasicBlock* const> blocks)
      : model_(lowering.model), dominators_(dominators), id_(id), blocks_(blocks.begin(), blocks.end()),
        latch_(*blocks.back()), header_(*latch_.getSingleSuccessor()) {}

  bool cannotPoll() {
    return dominators_.dominates(&header_, &latch_) && (hasStridedLoad() || hasLocalExitCondition());
  }

private:
  /// Returns whether every iteration loads shared memory from a different address than the previous one.
  [[nodiscard]] bool hasStridedLoad() const {
    const auto isStridedLoad = [&](const llvm::Instruction& instruction) {
      const auto* load = findSite<op::Load>(instruction, model_);
      if (load == nullptr || load->loop != id_ || load->object == 0 ||
          (load->space != AddressSpace::Global && load->space != AddressSpace::Local))
        return false;
      const llvm::Value* displacement =
          getNamedOperands<op::Load>(llvm::cast<llvm::CallInst>(instruction)).displacement;
      // Only the low 32 bits are reliable, because a narrower subexpression may have wrapped.
      return static_cast<std::uint32_t>(
                 StrideAnalysis{latch_, blocks_}.computeStride(displacement).value_or(0)) != 0;
    };
    return llvm::any_of(blocks_, [&](const llvm::BasicBlock* block) {
      return dominators_.dominates(block, &latch_) && llvm::any_of(*block, isStridedLoad);
    });
  }

  /// Returns whether the loop's exit depends on its induction variables, and on no value that another
  /// work-item can change.
  bool hasLocalExitCondition() {
    for (const llvm::BasicBlock* block : blocks_)
      if (!llvm::all_of(llvm::successors(block), [&](const auto* next) { return blocks_.contains(next); })) {
        addDependency(block->getTerminator());
        if (!dominators_.dominates(block, &latch_))
          addBranchDependencies(header_, *block);
      }
    bool hasCounter = false;
    while (!worklist_.empty()) {
      const llvm::Instruction& dependency = *worklist_.pop_back_val();
      if (const Site* site = findPerformedSite(dependency, model_);
          site != nullptr && !isIndependentOfOtherItems(*site))
        return false;
      for (const llvm::Value* operand : dependency.operands())
        addDependency(operand);
      const llvm::BasicBlock* block = dependency.getParent();
      if (llvm::isa<llvm::PHINode>(dependency) && block == &header_)
        hasCounter = true;
      else if (llvm::isa<llvm::PHINode>(dependency))
        addBranchDependencies(*dominators_.getNode(block)->getIDom()->getBlock(), *block);
    }
    return hasCounter;
  }

  /// Returns whether no other work-item can affect the result of `site`.
  static bool isIndependentOfOtherItems(const Site& site) {
    return site.is<op::FirstLoad, op::ImageQuery>() ||
           (site.is<op::Load>() && site.as<op::Load>().space == AddressSpace::Constant);
  }

  void addDependency(const llvm::Value* value) {
    const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (instruction != nullptr && blocks_.contains(instruction->getParent()) &&
        visited_.insert(instruction).second)
      worklist_.push_back(instruction);
  }

  /// Adds the terminators of the blocks on any path from `first` to `last`.
  void addBranchDependencies(const llvm::BasicBlock& first, const llvm::BasicBlock& last) {
    llvm::SmallPtrSet<const llvm::BasicBlock*, 8> visitedBlocks;
    llvm::SmallVector<const llvm::BasicBlock*> blockWorklist(llvm::predecessors(&last));
    while (!blockWorklist.empty())
      if (const llvm::BasicBlock* block = blockWorklist.pop_back_val(); visitedBlocks.insert(block).second) {
        addDependency(block->getTerminator());
        if (block != &first)
          llvm::append_range(blockWorklist, llvm::predecessors(block));
      }
  }

  const KernelModel& model_;
  const llvm::DominatorTree& dominators_;
  LoopId id_;
  llvm::DenseSet<const llvm::BasicBlock*> blocks_;
  const llvm::BasicBlock& latch_;
  const llvm::BasicBlock& header_;
  llvm::DenseSet<const llvm::Instruction*> visited_;
  llvm::SmallVector<const llvm::Instruction*> worklist_;
};

} // namespace

void analyzeSpinLoops(Lowering& lowering) {
  KernelModel& model = lowering.model;
  const llvm::DominatorTree dominators(*lowering.function);
  // The latch is the last block of each loop.
  std::vector<std::vector<const llvm::BasicBlock*>> blocksByLoop(model.loops.size());
  for (const llvm::BasicBlock& block : *lowering.function)
    if (dominators.isReachableFromEntry(&block))
      for (LoopId loop = lowering.loopByBlock.at(&block); loop != kNoLoop; loop = model.loops[loop].parent)
        blocksByLoop[loop].push_back(&block);
  for (const llvm::CallInst* call : collectInstructions<llvm::CallInst>(*lowering.function))
    if (const Site* site = findSite<op::LoopLatch>(*call, model)) {
      assert(site->loop != kNoLoop && "finalizeControlFlow must run first");
      const auto& blocks = blocksByLoop[site->loop];
      bool& mayPoll = model.loops[site->loop].mayPoll;
      if (mayPoll && !blocks.empty() && blocks.back() == call->getParent())
        mayPoll = !SpinLoopAnalysis(lowering, dominators, site->loop, blocks).cannotPoll();
    }
  for (Site& site : model.sites)
    if (MemorySite* access = asMemorySite(site))
      for (LoopId loop = site.loop; loop != kNoLoop; loop = model.loops[loop].parent)
        access->mayPoll = access->mayPoll || model.loops[loop].mayPoll;
}

} // namespace clsim
