#include "jit/jit.hpp"

#include "frontend/disk_cache.hpp"
#include "jit/binding.hpp"
#include "jit/machine_code.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <cassert>

extern "C" const char kInlineOperations[], kInlineOperationsEnd[]; // NOLINT(modernize-avoid-c-arrays)

namespace clsim {
namespace {

constexpr llvm::StringLiteral kEntryName = "clsim-kernel";

/// The properties of a kernel's machine code that the runtime needs.
struct CodeLayout {
  CodegenMode mode;
  std::size_t maxOperationWords = 0;
  // Per work-item, with group loops:
  std::size_t frameBytes = 0;
  std::size_t privateBytes = 0;
};

class CompiledCode final : public KernelCode {
public:
  CompiledCode(llvm::StringRef bytes, std::vector<const void*> addressTable, const CodeLayout& layout)
      : code_(bytes, kEntryName, std::move(addressTable)), entry_(reinterpret_cast<Entry>(code_.getEntry())),
        layout_(layout) {}

  [[nodiscard]] CodeVariant getVariant() const override { return layout_.mode.variant; }
  [[nodiscard]] bool usesGroupLoops() const override { return layout_.mode.usesGroupLoops; }
  [[nodiscard]] std::size_t getBytesAcrossBarriers() const override {
    return layout_.frameBytes + layout_.privateBytes;
  }
  [[nodiscard]] std::size_t getFrameBytes() const override { return 0; }
  /// The runtime's slow paths allocate a Value on the stack for each operand and result.
  [[nodiscard]] std::size_t getStackBytes() const override {
    return code_.getStackBytes() + layout_.maxOperationWords * sizeof(Value);
  }

  void prepareFrame(Word* /*frame*/, std::span<const Word> /*inputs*/) const override {}

  void run(WorkItem& item, Word* frame) const override {
    auto* frames = reinterpret_cast<std::byte*>(frame);
    if (layout_.privateBytes == 0)
      return entry_(item, item.regions, item.privateData, frames);
    const Word* size = &item.inputs[input::kLocalSize];
    entry_(item, item.regions, frames + size[0] * size[1] * size[2] * layout_.frameBytes, frames);
  }

private:
  /// See KernelParameter.
  using Entry = void (*)(WorkItem&, const Region*, std::byte*, std::byte*);

  MachineCode code_;
  Entry entry_;
  CodeLayout layout_;
};

std::unique_ptr<llvm::Module> parseBitcode(llvm::StringRef bitcode, llvm::LLVMContext& context) {
  return checkLlvmResult(llvm::parseBitcodeFile({bitcode, "bitcode"}, context));
}

std::string writeBitcode(const llvm::Module& module) {
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(module, stream);
  return bitcode;
}

/// A copy of a kernel's checked IR, in its own LLVM context, with every call bound to the runtime. The module
/// contains everything that the machine code depends on, so it serves as the disk cache key.
class BoundKernel {
public:
  BoundKernel(const llvm::Function& function, const KernelModel& kernel, CodegenMode mode) : layout_{mode} {
    context_.setDiscardValueNames(true);
    cloneFunction(function);
    addParameterAttributes(kernel);
    RuntimeCalls calls(*entry_);
    BindingContext binding{calls, kernel, mode.variant, std::nullopt};
    if (mode.usesGroupLoops) {
      assert(canUseGroupLoops(kernel) && "group loops support only work-group barriers");
      const GroupLoops& loops = binding.loops.emplace(buildGroupLoops(calls, kernel, mode.variant));
      layout_.frameBytes = loops.frameBytes;
      layout_.privateBytes = loops.privateBytes;
    }
    layout_.maxOperationWords = bindOperations(binding);
    addressTable_ = calls.getAddressTable();
  }

  [[nodiscard]] CacheKey computeCacheKey() const {
    return CacheKey("machine code").add(describeProcessor()).add(writeBitcode(*module_));
  }

  std::string generateCode() {
    linkInlineOperations();
    std::vector<llvm::CallInst*> inlinedCalls;
    for (llvm::Instruction& instruction : llvm::instructions(*entry_))
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
          call != nullptr && call->getCalledFunction() != nullptr &&
          !call->getCalledFunction()->isDeclaration())
        inlinedCalls.push_back(call);
    // Splitting a block moves the instructions after the split, so reverse order keeps the total time linear.
    for (llvm::CallInst* call : llvm::reverse(inlinedCalls)) {
      llvm::InlineFunctionInfo unused;
      llvm::InlineFunction(*call, unused);
    }
    removeUnusedGlobals();
    return generateMachineCode(*entry_);
  }

  std::unique_ptr<KernelCode> loadCode(llvm::StringRef bytes) {
    return std::make_unique<CompiledCode>(bytes, addressTable_, layout_);
  }

private:
  void cloneFunction(const llvm::Function& function) {
    llvm::ValueToValueMapTy valueMap;
    module_ = parseBitcode(writeBitcode(*llvm::CloneModule(
                               *function.getParent(), valueMap,
                               [&](const llvm::GlobalValue* global) { return global == &function; })),
                           context_);
    llvm::Function* original = module_->getFunction(function.getName());
    llvm::Type* pointer = llvm::PointerType::get(context_, 0);
    entry_ = llvm::Function::Create(
        llvm::FunctionType::get(llvm::Type::getVoidTy(context_), {pointer, pointer, pointer, pointer}, false),
        llvm::GlobalValue::ExternalLinkage, kEntryName, *module_);
    entry_->setDoesNotThrow();
    entry_->splice(entry_->end(), original);
    original->eraseFromParent();
    // Replace undef and poison with 0, as the interpreter does.
    for (llvm::Instruction& instruction : llvm::instructions(*entry_))
      for (llvm::Use& operand : instruction.operands())
        if (llvm::isa<llvm::UndefValue>(operand))
          operand.set(llvm::Constant::getNullValue(operand->getType()));
    for (llvm::NamedMDNode& node : llvm::make_early_inc_range(module_->named_metadata()))
      node.eraseFromParent();
    module_->setSourceFileName("");
    module_->setDataLayout("");
    removeUnusedGlobals();
  }

  void addParameterAttributes(const KernelModel& kernel) {
    const auto getIndex = [](KernelParameter parameter) { return static_cast<unsigned>(parameter); };
    entry_->addParamAttr(getIndex(KernelParameter::Frames), llvm::Attribute::NoAlias);
    entry_->addParamAttr(getIndex(KernelParameter::PrivateData), llvm::Attribute::NonNull);
    // In the AssumeDefined variant a region can only grow, so values already loaded from it remain valid.
    if (layout_.mode.variant == CodeVariant::AssumeDefined) {
      entry_->addParamAttr(getIndex(KernelParameter::Regions), llvm::Attribute::NoAlias);
      entry_->addParamAttr(getIndex(KernelParameter::Regions),
                           llvm::Attribute::getWithAlignment(context_, llvm::Align::Of<Region>()));
      entry_->addDereferenceableParamAttr(getIndex(KernelParameter::Regions),
                                          kernel.objects.size() * sizeof(Region));
    }
  }

  void linkInlineOperations() {
    std::unique_ptr<llvm::Module> operations = parseBitcode(
        {kInlineOperations, static_cast<std::size_t>(kInlineOperationsEnd - kInlineOperations)}, context_);
    // Clang has already used these assumptions, and they would now only keep dead code alive.
    for (llvm::Function& function : *operations)
      for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
        if (llvm::isa<llvm::AssumeInst>(instruction))
          instruction.eraseFromParent();
    module_->setTargetTriple(operations->getTargetTriple());
    module_->setDataLayout(operations->getDataLayout());
    llvm::Linker::linkModules(*module_, std::move(operations), llvm::Linker::LinkOnlyNeeded);
  }

  void removeUnusedGlobals() {
    for (llvm::Function& function : llvm::make_early_inc_range(*module_))
      if (&function != entry_ && function.use_empty())
        function.eraseFromParent();
    for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module_->globals())) {
      variable.removeDeadConstantUsers();
      if (variable.use_empty())
        variable.eraseFromParent();
    }
  }

  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
  llvm::Function* entry_ = nullptr;
  CodeLayout layout_;
  std::vector<const void*> addressTable_;
};

} // namespace

bool canUseGroupLoops(const KernelModel& kernel) {
  return llvm::none_of(kernel.sites, [](const Site& site) {
    return site.isSyncPoint() && !(site.is<op::Barrier>() && site.syncScope == SyncScope::WorkGroup);
  });
}

std::unique_ptr<KernelCode> compileForHost(const llvm::Function& function, const KernelModel& kernel,
                                           CodegenMode mode) {
  BoundKernel boundKernel(function, kernel, mode);
  const DiskCache cache = DiskCache::fromEnvironment();
  if (!cache.isEnabled())
    return boundKernel.loadCode(boundKernel.generateCode());
  const CacheKey key = boundKernel.computeCacheKey();
  std::optional<std::string> bytes = cache.find(key);
  if (!bytes)
    cache.store(key, bytes.emplace(boundKernel.generateCode()));
  return boundKernel.loadCode(*bytes);
}

std::unique_ptr<KernelCode> findCachedCode(const llvm::Function& function, const KernelModel& kernel,
                                           CodegenMode mode) {
  const DiskCache cache = DiskCache::fromEnvironment();
  if (!cache.isEnabled())
    return nullptr;
  BoundKernel boundKernel(function, kernel, mode);
  const std::optional<std::string> bytes = cache.find(boundKernel.computeCacheKey());
  return bytes ? boundKernel.loadCode(*bytes) : nullptr;
}

CompileTimes estimateCompileTimes(const llvm::Function& function, const KernelModel& kernel,
                                  CodegenMode mode) {
  using namespace std::chrono_literals;
  const std::size_t instructionCount = function.getInstructionCount();
  // Some of LLVM's passes take quadratic time.
  constexpr std::size_t kQuadraticCostThreshold = 20'000;
  return {.compileTime =
              5ms +
              60us * (instructionCount + instructionCount * instructionCount / kQuadraticCostThreshold) +
              2ms * selectInlinedAccesses(function, kernel, mode.usesGroupLoops).size(),
          .lookupTime = 1ms + 5us * instructionCount};
}

} // namespace clsim
