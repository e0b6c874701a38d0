#include "frontend/lowering.hpp"

#include "clsim/error.hpp"
#include "frontend/debug_info.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Verifier.h>

#include <limits>

namespace clsim {

constexpr llvm::StringLiteral kPaddingMetadata = "clsim.padding";

void setPaddingMetadata(llvm::Instruction& write, const std::vector<bool>& padding) {
  llvm::Metadata* bytes =
      llvm::MDString::get(write.getContext(), std::string(padding.begin(), padding.end()));
  write.setMetadata(kPaddingMetadata, llvm::MDNode::get(write.getContext(), bytes));
}

std::vector<bool> getPaddingMetadata(const llvm::Instruction& write) {
  const llvm::MDNode* node = write.getMetadata(kPaddingMetadata);
  const llvm::StringRef bytes =
      node != nullptr ? llvm::cast<llvm::MDString>(node->getOperand(0))->getString() : "";
  std::vector<bool> padding(bytes.begin(), bytes.end());
  return padding;
}

ObjectId Lowering::addObject(MemoryObject object) {
  if (model.objects.size() >= std::numeric_limits<ObjectId>::max())
    throw Unsupported("clsim cannot simulate a kernel with more than 65,534 buffers and arrays");
  model.objects.push_back(std::move(object));
  return static_cast<ObjectId>(model.objects.size() - 1);
}

std::vector<bool> Lowering::getCopyPadding(const llvm::MemIntrinsic& copy) const {
  if (std::vector<bool> markedPattern = getPaddingMetadata(copy); !markedPattern.empty())
    return markedPattern;
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(copy.getLength());
  if (size == nullptr)
    return {};
  // Clang's `tbaa.struct` metadata lists the members of a copied struct as (offset, size, type) triples.
  std::vector<SourceIndex::Member> members;
  if (const llvm::MDNode* memberList = copy.getMetadata(llvm::LLVMContext::MD_tbaa_struct)) {
    const auto getInteger = [&](unsigned i) {
      return llvm::mdconst::extract<llvm::ConstantInt>(memberList->getOperand(i))->getZExtValue();
    };
    for (unsigned i = 0; i < memberList->getNumOperands(); i += 3)
      members.push_back({getInteger(i), getInteger(i + 1)});
  }
  return index.findPadding(toSourceRange(copy.getDebugLoc()), size->getZExtValue(), members);
}

std::vector<llvm::Instruction*> collectInReversePostOrder(llvm::Function& function) {
  std::vector<llvm::Instruction*> instructions;
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function))
    llvm::append_range(instructions, llvm::make_pointer_range(*block));
  return instructions;
}

void runCheckPasses(Lowering& lowering) {
  for (const CheckPass& check : lowering.checks)
    check(lowering);
  lowering.stage = CheckStage::Accesses;
}

void lowerKernel(Lowering& lowering) {
  for (const auto pass :
       {inlineCalls,         rejectUnsupportedTypes, bindArguments,        narrowComponentAccesses,
        structureLoops,      countOperations,        addControlFlowProbes, markStatements,
        checkArithmetic,     runCheckPasses,         lowerBuiltins,        runCheckPasses,
        expandSmallCopies,   addTracePoints,         promotePrivates,      expandConstants,
        lowerMemory,         addIndexProbes,         scalarizeVectors,     legalizeArithmetic,
        finalizeControlFlow, analyzeSpinLoops})
    pass(lowering);
  llvm::stripDebugInfo(*lowering.function);

  std::string verifierErrors;
  llvm::raw_string_ostream stream(verifierErrors);
  if (llvm::verifyFunction(*lowering.function, &stream))
    throw Unsupported("internal error: clsim lowered this kernel to invalid IR\n" + verifierErrors);
}

} // namespace clsim
