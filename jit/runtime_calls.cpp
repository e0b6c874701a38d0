#include "jit/runtime_calls.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace clsim {

RuntimeCalls::RuntimeCalls(llvm::Function& function)
    : ir(&function.getEntryBlock().front()), function_(function), scratch_(ir.CreateAlloca(ir.getInt64Ty())) {
}

llvm::Value* RuntimeCalls::loadHostAddress(const void* address) {
  const auto [entry, isNew] = tableIndices_.try_emplace(address, addressTable_.size());
  if (isNew)
    addressTable_.push_back(address);
  // The table is declared with length 0, so that LLVM cannot hoist a load out of the rare path that needs it.
  llvm::Constant* table =
      function_.getParent()->getOrInsertGlobal(kTableName, llvm::ArrayType::get(ir.getPtrTy(), 0));
  return ir.CreateLoad(ir.getPtrTy(), ir.CreateConstGEP1_64(ir.getPtrTy(), table, entry->second));
}

llvm::Value* RuntimeCalls::getScratchAddress(std::size_t index) {
  if (index >= scratchWordCount_) {
    scratchWordCount_ = index + 1;
    scratch_->setOperand(0, ir.getInt32(scratchWordCount_));
  }
  return ir.CreateConstGEP1_64(ir.getInt64Ty(), scratch_, index);
}

llvm::Value* RuntimeCalls::spillWords(const Words& words) {
  for (std::size_t i = 0; i < words.size(); ++i)
    ir.CreateStore(words[i], getScratchAddress(i));
  return scratch_;
}

Words RuntimeCalls::reloadWords(std::size_t first, std::size_t count) {
  Words words;
  for (std::size_t i = 0; i < count; ++i)
    words.push_back(ir.CreateLoad(ir.getInt64Ty(), getScratchAddress(first + i)));
  return words;
}

void RuntimeCalls::emitUnlikelyBranch(llvm::Value* condition, bool isNoReturn) {
  ir.SetInsertPoint(
      llvm::SplitBlockAndInsertIfThen(condition, ir.GetInsertPoint(), isNoReturn,
                                      llvm::MDBuilder(ir.getContext()).createUnlikelyBranchWeights()));
}

void RuntimeCalls::bailOutIf(llvm::Value* condition, void (*handler)(WorkItem&)) {
  llvm::Instruction* next = &*ir.GetInsertPoint();
  emitUnlikelyBranch(condition, true);
  callHost(handler, getItem());
  ir.SetInsertPoint(next);
}

} // namespace clsim
