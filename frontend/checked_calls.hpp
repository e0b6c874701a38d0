#pragma once

#include "frontend/checked_ir.hpp"

#include <llvm/IR/IRBuilder.h>

namespace clsim {

// Builders for the calls that checked_ir.hpp describes. All `operands` are i64 values.

llvm::CallInst* callInput(llvm::IRBuilder<>& ir, unsigned index);
llvm::CallInst* callPure(llvm::IRBuilder<>& ir, unsigned functionIndex,
                         llvm::ArrayRef<llvm::Value*> operands);
llvm::CallInst* callCanonical(llvm::IRBuilder<>& ir, llvm::Value* value);
llvm::CallInst* callPerform(llvm::IRBuilder<>& ir, SiteId site, llvm::ArrayRef<llvm::Value*> operands,
                            unsigned resultCount);
llvm::CallInst* callUninitialized(llvm::IRBuilder<>& ir);

} // namespace clsim
