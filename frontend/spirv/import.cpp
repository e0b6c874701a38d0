#include "frontend/spirv/import.hpp"

#include "clsim/error.hpp"
#include "frontend/language.hpp"
#include "frontend/lowering.hpp"
#include "frontend/spirv/translator.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <fmt/core.h>

namespace clsim::spirv {
namespace {

/// Returns the first two integers of the named metadata `name`, in which the translator records module-level
/// instructions. Missing ones are 0.
std::vector<std::uint64_t> readModuleMetadata(const llvm::Module& module, llvm::StringRef name) {
  std::vector<std::uint64_t> numbers;
  if (const llvm::NamedMDNode* node = module.getNamedMetadata(name))
    for (const llvm::MDOperand& operand : node->getOperand(0)->operands())
      if (const auto* number = llvm::mdconst::dyn_extract<llvm::ConstantInt>(operand))
        numbers.push_back(number->getZExtValue());
  numbers.resize(2);
  return numbers;
}

SourceLanguage getSourceLanguage(const llvm::Module& module) {
  constexpr std::uint64_t kOpenClC = 3;
  constexpr std::uint64_t kCxxForOpenCl = 6;
  constexpr std::uint64_t kVersion2 = 200000;
  const std::vector<std::uint64_t> source = readModuleMetadata(module, "spirv.Source");
  return {.isOpenClC = source[0] == kOpenClC || source[0] == kCxxForOpenCl,
          .isVersion1 = source[0] == kOpenClC && source[1] < kVersion2};
}

/// Materializes one function at a time, because LLVM aborts if an eagerly loaded module is invalid.
std::unique_ptr<llvm::Module> loadBitcode(const std::string& bitcode, const std::string& name,
                                          llvm::LLVMContext& context) {
  const auto throwOnError = [&](llvm::Error error) {
    if (error)
      throw Unsupported(fmt::format("clsim cannot read the SPIR-V translator's output for '{}': {}", name,
                                    llvm::toString(std::move(error))));
  };
  auto module = llvm::getOwningLazyBitcodeModule(llvm::MemoryBuffer::getMemBufferCopy(bitcode), context);
  throwOnError(module.takeError());
  for (llvm::Function& function : **module)
    throwOnError(function.materialize());
  bool hasBrokenDebugInfo = false;
  if (llvm::verifyModule(**module, nullptr, &hasBrokenDebugInfo))
    throw UnreadableModuleError(fmt::format("'{}' is damaged: its code is not valid", name));
  if (hasBrokenDebugInfo)
    llvm::StripDebugInfo(**module);
  throwOnError((*module)->materializeAll());
  return std::move(*module);
}

void rejectUnsupportedModule(const llvm::Module& module, const std::string& name) {
  constexpr std::uint64_t kPhysical32 = 1;
  constexpr std::uint64_t kPhysical64 = 2;
  if (const std::uint64_t addressing = readModuleMetadata(module, "spirv.MemoryModel")[0];
      addressing != kPhysical64)
    throw Unsupported(addressing == kPhysical32
                          ? fmt::format("'{}' has 32-bit addresses; compile it for spir64 or spirv64", name)
                          : fmt::format("'{}' is SPIR-V for Vulkan or OpenGL, not for OpenCL", name));
  for (const llvm::GlobalVariable& variable : module.globals())
    if (variable.getAddressSpace() == static_cast<unsigned>(AddressSpace::Local) &&
        variable.hasInitializer() && !llvm::isa<llvm::UndefValue>(variable.getInitializer()))
      throw Unsupported("clsim does not simulate local memory that has an initial value");
}

/// Returns whether an optimizer has run on `function`. Unoptimized code starts by storing each parameter in a
/// variable, and any optimizer removes those stores.
bool isOptimized(const llvm::Function& function) {
  if (const llvm::DISubprogram* subprogram = function.getSubprogram();
      subprogram != nullptr && subprogram->isOptimized())
    return true;
  return llvm::any_of(function.args(), [](const llvm::Argument& argument) {
    const auto* store =
        argument.hasOneUse() ? llvm::dyn_cast<llvm::StoreInst>(argument.user_back()) : nullptr;
    return !argument.hasPointeeInMemoryValueAttr() && !argument.getType()->isIntegerTy(1) &&
           (store == nullptr ||
            !llvm::isa<llvm::AllocaInst>(store->getPointerOperand()->stripPointerCasts()));
  });
}

bool hasInlinedCalls(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    return instruction.getDebugLoc() && instruction.getDebugLoc().getInlinedAt() != nullptr;
  });
}

/// Clang loads the vector that `v.zyxw = a` overwrites entirely. Without a debug location, that load is
/// indistinguishable from a real read.
bool mayBeSpuriousLoad(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::LoadInst>(instruction) && instruction.getType()->isVectorTy() &&
         instruction.use_empty() && !instruction.getDebugLoc();
}

void normalizeInstructions(llvm::Function& function) {
  llvm::EliminateUnreachableBlocks(function);
  for (llvm::Instruction* instruction : collectInstructions(function)) {
    if (instruction->isLifetimeStartOrEnd() || mayBeSpuriousLoad(*instruction)) {
      instruction->eraseFromParent();
    } else if (llvm::isa<llvm::FreezeInst>(instruction) ||
               (llvm::isa<llvm::BitCastInst>(instruction) && instruction->getType()->isPointerTy())) {
      replaceAndErase(instruction, instruction->getOperand(0));
    } else if (instruction->isShift() && !llvm::isa<llvm::ConstantInt>(instruction->getOperand(1))) {
      // SPIR-V leaves a shift by the bit width or more undefined, and both engines must produce the same
      // result.
      llvm::Value* shiftAmount = instruction->getOperand(1);
      instruction->setOperand(1,
                              llvm::IRBuilder(instruction)
                                  .CreateAnd(shiftAmount, shiftAmount->getType()->getScalarSizeInBits() - 1));
    }
  }
}

/// Gives each instruction with no debug location that of the next one. When the translator expands one
/// instruction into several, only the last has a location.
void propagateDebugLocations(llvm::Function& function) {
  for (llvm::BasicBlock& block : function)
    for (llvm::Instruction& instruction : llvm::drop_begin(llvm::reverse(block)))
      if (!instruction.getDebugLoc() && !llvm::isa<llvm::AllocaInst>(instruction))
        instruction.setDebugLoc(instruction.getNextNode()->getDebugLoc());
}

/// Demotes the phis of loop headers to variables, because the passes expect loop-carried state to be in
/// memory.
void demoteLoopPhis(llvm::Function& function) {
  llvm::SmallPtrSet<const llvm::BasicBlock*, 32> precedingBlocks;
  std::vector<llvm::PHINode*> loopPhis;
  for (llvm::BasicBlock& block : function) {
    if (llvm::any_of(llvm::predecessors(&block),
                     [&](auto* predecessor) { return !precedingBlocks.contains(predecessor); }))
      llvm::append_range(loopPhis, llvm::make_pointer_range(block.phis()));
    precedingBlocks.insert(&block);
  }
  for (llvm::PHINode* phi : loopPhis)
    llvm::DemotePHIToStack(phi);
}

std::unique_ptr<llvm::Module> translateAndLoad(BuildRequest& request, llvm::LLVMContext& context) {
  std::map<std::uint32_t, Specialization> values;
  std::erase_if(request.options, [&](const std::string& option) {
    const std::optional<Specialization> value = Specialization::fromOption(option);
    if (value)
      values[value->id] = *value;
    return value.has_value();
  });
  buildClangArguments(request); // Validates the other options, which do not affect the code.
  return loadBitcode(translate(request.text, request.fileName, values), request.fileName, context);
}

} // namespace

std::unique_ptr<llvm::Module> importModule(const BuildRequest& request, llvm::LLVMContext& context,
                                           CompilerOutput& output) {
  const bool wasDiscardingNames = context.shouldDiscardValueNames();
  context.setDiscardValueNames(false);
  BuildRequest unit = request;
  std::unique_ptr<llvm::Module> module = translateAndLoad(unit, context);
  rejectUnsupportedModule(*module, unit.fileName);
  evaluateStaticConstructors(*module);
  const SourceLanguage language = getSourceLanguage(*module);
  loadSources(*module, unit, language, output);

  const bool wasOptimized = llvm::any_of(*module, [](const llvm::Function& function) {
    // Skips the helper functions that the translator adds.
    return !function.empty() && !function.getName().starts_with("__translate_") && isOptimized(function);
  });
  const bool isUniform = llvm::is_contained(unit.options, "-cl-uniform-work-group-size");
  for (llvm::Function& function : *module) {
    if (function.empty())
      continue;
    function.addFnAttr("uniform-work-group-size", isUniform ? "true" : "false");
    normalizeInstructions(function);
    propagateDebugLocations(function);
    demoteLoopPhis(function);
    restoreBuiltinCalls(function, language);
    expandIntrinsics(function);
  }
  splitAggregates(*module);
  const bool hasListing = synthesizeDebugInfo(*module, unit.fileName, output);
  inferPadding(*module, wasOptimized, output.index);
  for (llvm::Function& function : *module) {
    if (wasOptimized || !language.isOpenClC || hasInlinedCalls(function))
      flattenVariableScopes(function);
    (wasOptimized ? dropSourceAssumptions : markLoopStatements)(function);
  }
  context.setDiscardValueNames(wasDiscardingNames);

  if (wasOptimized)
    output.caveats.push_back(
        fmt::format("findings are about '{}' as it was optimized, which may have removed or moved a bug; "
                    "compile it with -O0 to check the source",
                    unit.fileName));
  if (hasListing)
    output.caveats.push_back(
        fmt::format("'{}' has no source lines, so findings show its functions' instructions; "
                    "compile it with -g to see the source",
                    unit.fileName));
  return module;
}

} // namespace clsim::spirv
