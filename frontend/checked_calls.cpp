#include "frontend/checked_calls.hpp"

#include <llvm/IR/Module.h>

namespace clsim {
namespace {

enum class CallEffects : std::uint8_t { None, RuntimeState };

llvm::CallInst* createCheckedCall(llvm::IRBuilder<>& ir, const std::string& name, llvm::Type* resultType,
                                  CallEffects effects, llvm::Value* firstArgument,
                                  llvm::ArrayRef<llvm::Value*> otherArguments = {}) {
  llvm::Module& module = *ir.GetInsertBlock()->getModule();
  llvm::Function* callee = module.getFunction(name);
  if (callee == nullptr) {
    callee = llvm::Function::Create(llvm::FunctionType::get(resultType, {firstArgument->getType()}, true),
                                    llvm::GlobalValue::ExternalLinkage, name, module);
    callee->setDoesNotThrow();
    if (effects == CallEffects::None) {
      callee->setDoesNotAccessMemory();
      callee->setWillReturn();
      callee->setSpeculatable();
    } else {
      callee->addFnAttr(llvm::Attribute::NoMerge);
    }
  }
  llvm::SmallVector<llvm::Value*, 8> arguments{firstArgument};
  arguments.append(otherArguments.begin(), otherArguments.end());
  return ir.CreateCall(callee, arguments);
}

} // namespace

llvm::CallInst* callInput(llvm::IRBuilder<>& ir, unsigned index) {
  return createCheckedCall(ir, "clsim.input", ir.getInt64Ty(), CallEffects::None, ir.getInt32(index));
}

llvm::CallInst* callPure(llvm::IRBuilder<>& ir, unsigned functionIndex,
                         llvm::ArrayRef<llvm::Value*> operands) {
  return createCheckedCall(ir, "clsim.pure", ir.getInt64Ty(), CallEffects::None, ir.getInt32(functionIndex),
                           operands);
}

llvm::CallInst* callCanonical(llvm::IRBuilder<>& ir, llvm::Value* value) {
  return createCheckedCall(ir, value->getType()->isFloatTy() ? "clsim.canonical.f32" : "clsim.canonical.f64",
                           value->getType(), CallEffects::None, value);
}

llvm::CallInst* callPerform(llvm::IRBuilder<>& ir, SiteId site, llvm::ArrayRef<llvm::Value*> operands,
                            unsigned resultCount) {
  return createCheckedCall(ir, "clsim.perform." + std::to_string(resultCount),
                           llvm::ArrayType::get(ir.getInt64Ty(), resultCount), CallEffects::RuntimeState,
                           ir.getInt32(site), operands);
}

llvm::CallInst* callUninitialized(llvm::IRBuilder<>& ir) {
  return createCheckedCall(ir, "clsim.uninitialized", ir.getInt64Ty(), CallEffects::None, ir.getInt32(0));
}

} // namespace clsim
