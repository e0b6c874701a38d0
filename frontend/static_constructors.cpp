#include "clsim/error.hpp"
#include "frontend/compile_unit.hpp"
#include "frontend/lowering.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/CtorUtils.h>
#include <llvm/Transforms/Utils/Evaluator.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace clsim {
namespace {

/// Inlines the calls of `constructor` and promotes its variables, because LLVM's evaluator cannot store a
/// generic pointer, such as `this`, in memory.
void inlineAndPromote(llvm::Function& constructor) {
  collectReachableFunctions(constructor); // Throws on recursion, so the inlining terminates.
  for (bool changed = true; std::exchange(changed, false);)
    for (llvm::CallInst* call : collectInstructions<llvm::CallInst>(constructor)) {
      llvm::InlineFunctionInfo unused;
      changed |= llvm::InlineFunction(*call, unused, false, nullptr, /*InsertLifetime=*/false).isSuccess();
    }
  std::vector<llvm::AllocaInst*> variables = collectInstructions<llvm::AllocaInst>(constructor);
  std::erase_if(variables, std::not_fn(llvm::isAllocaPromotable));
  llvm::DominatorTree dominators(constructor);
  llvm::PromoteMemToReg(variables, dominators);
}

bool evaluateConstructor(llvm::Function& constructor) {
  inlineAndPromote(constructor);
  llvm::Evaluator evaluator(constructor.getDataLayout(), nullptr);
  llvm::Constant* result = nullptr;
  if (!evaluator.EvaluateFunction(&constructor, result, llvm::SmallVector<llvm::Constant*>()))
    return false;
  for (const auto& [variable, value] : evaluator.getMutatedInitializers())
    variable->setInitializer(value);
  // Clang emits the constructor as a kernel, for a driver to launch.
  constructor.setCallingConv(llvm::CallingConv::SPIR_FUNC);
  return true;
}

} // namespace

void evaluateStaticConstructors(llvm::Module& module) {
  constexpr llvm::StringLiteral kConstructorList = "llvm.global_ctors";
  if (module.getNamedGlobal(kConstructorList) == nullptr)
    return;
  llvm::optimizeGlobalCtorsList(module, [](std::uint32_t /*priority*/, llvm::Function* constructor) {
    return evaluateConstructor(*constructor);
  });
  llvm::GlobalVariable* remainingConstructors = module.getNamedGlobal(kConstructorList);
  if (remainingConstructors->getValueType()->getArrayNumElements() != 0)
    throw Unsupported("clsim does not simulate a variable at program scope that has a destructor, or whose "
                      "constructor loops or calls a built-in; a 'constexpr' constructor may loop");
  remainingConstructors->eraseFromParent();
}

} // namespace clsim
