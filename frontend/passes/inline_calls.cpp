// Validates a kernel's call graph, and inlines every call except those of built-ins.

#include "clsim/error.hpp"
#include "frontend/debug_info.hpp"
#include "frontend/lowering.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxInstructions = 4'000'000;

llvm::Function* getCallee(const llvm::CallInst& call) {
  return llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
}

class CallGraphWalker {
public:
  /// Returns the number of instructions in `function` after all calls are inlined, capped at
  /// kMaxInstructions.
  std::uint64_t visit(const llvm::Function& function) {
    callStack_.insert(&function);
    std::uint64_t size = 0;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      size = std::min(size + 1 + (call != nullptr ? computeCallSize(*call) : 0), kMaxInstructions);
    }
    callStack_.erase(&function);
    return inlinedSizes_[&function] = size;
  }

  [[nodiscard]] llvm::DenseSet<const llvm::Function*> getVisitedFunctions() const {
    const auto functions = llvm::make_first_range(inlinedSizes_);
    return {functions.begin(), functions.end()};
  }

private:
  std::uint64_t computeCallSize(const llvm::CallInst& call) {
    if (call.isInlineAsm())
      throw Unsupported(formatLocationPrefix(call) + "clsim does not simulate inline assembly, such as PTX");
    const llvm::Function* callee = getCallee(call);
    if (callee == nullptr)
      throw Unsupported(formatLocationPrefix(call) + "clsim does not simulate blocks or device-side enqueue");
    const std::string name = callee->getName().str();
    if (callee->isDeclaration() && !isProvidedByOpenCl(*callee))
      throw InputError(fmt::format("{}'{}' is called, but never defined", formatLocationPrefix(call), name));
    if (callee->isDeclaration())
      return 0;
    if (callee->getFunctionType() != call.getFunctionType())
      throw InputError(
          fmt::format("{}this call of '{}' does not match its definition", formatLocationPrefix(call), name));
    if (callStack_.contains(callee))
      throw InputError(fmt::format("{}'{}' is called from within itself, and OpenCL C forbids recursion",
                                   formatLocationPrefix(call), name));
    const auto cached = inlinedSizes_.find(callee);
    return cached != inlinedSizes_.end() ? cached->second : visit(*callee);
  }

  llvm::DenseSet<const llvm::Function*> callStack_;
  llvm::DenseMap<const llvm::Function*, std::uint64_t> inlinedSizes_;
};

} // namespace

bool isProvidedByOpenCl(const llvm::Function& declaration) {
  const llvm::StringRef name = declaration.getName();
  return declaration.isIntrinsic() || name.starts_with("_Z") || name.starts_with("__") || name == "printf";
}

llvm::DenseSet<const llvm::Function*> collectReachableFunctions(const llvm::Function& kernel) {
  CallGraphWalker walker;
  if (walker.visit(kernel) >= kMaxInstructions)
    throw Unsupported(
        fmt::format("'{}' is too large for clsim: with every call inlined, it has over {} instructions",
                    kernel.getName().str(), kMaxInstructions));
  return walker.getVisitedFunctions();
}

void inlineCalls(Lowering& lowering) {
  // Inlines the last call first, because inlining splits the block and moves the instructions after the call.
  std::vector<llvm::CallInst*> calls = collectInstructions<llvm::CallInst>(*lowering.function);
  while (!calls.empty()) {
    llvm::CallInst* call = calls.back();
    calls.pop_back();
    llvm::Function* callee = getCallee(*call);
    if (callee->isDeclaration())
      continue;
    call->setCalledFunction(callee);
    llvm::InlineFunctionInfo inlineInfo;
    if (!llvm::InlineFunction(*call, inlineInfo, false, nullptr, /*InsertLifetime=*/false).isSuccess())
      throw Unsupported(fmt::format("{}clsim cannot simulate this call", formatLocationPrefix(*call)));
    for (llvm::CallBase* nestedCall : inlineInfo.InlinedCallSites)
      calls.push_back(llvm::cast<llvm::CallInst>(nestedCall));
  }
  llvm::EliminateUnreachableBlocks(*lowering.function);
}

} // namespace clsim
