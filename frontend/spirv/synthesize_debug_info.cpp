// clsim takes every name, type and source location from debug information. A module may have none, or only
// line tables, so this synthesizes what is missing.

#include "frontend/debug_info.hpp"
#include "frontend/lowering.hpp"
#include "frontend/module_contents.hpp"
#include "frontend/spirv/debug_types.hpp"
#include "frontend/spirv/import.hpp"
#include "frontend/spirv/listing.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

#include <fmt/core.h>

namespace clsim::spirv {
namespace {

namespace dwarf = llvm::dwarf;

/// Returns whether the parameter types of `subprogram` match those of `function`, which differ if the
/// compiler changed how they are passed.
bool matchesParameters(const llvm::DISubprogram& subprogram, const llvm::Function& function) {
  if (subprogram.getType() == nullptr ||
      subprogram.getType()->getTypeArray().size() != function.arg_size() + 1)
    return false;
  return llvm::all_of(function.args(), [&](const llvm::Argument& argument) {
    llvm::Type* passedType = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    return toDataType(subprogram.getType()->getTypeArray()[argument.getArgNo() + 1])->size ==
           function.getDataLayout().getTypeAllocSize(passedType);
  });
}

/// Returns whether `storage` is the unnamed variable in which Clang stores a function's result. The
/// missing-return check identifies it by its lack of debug information.
bool isReturnValueSlot(const llvm::AllocaInst& storage) {
  return &storage == &storage.getParent()->front() &&
         llvm::any_of(storage.users(), [](const llvm::User* user) {
           return llvm::isa<llvm::LoadInst>(user) && user->hasOneUse() &&
                  llvm::isa<llvm::ReturnInst>(user->user_back());
         });
}

const llvm::Argument* findStoredParameter(const llvm::AllocaInst& storage) {
  for (const llvm::Argument& argument : storage.getFunction()->args())
    if (const auto* store =
            argument.hasOneUse() ? llvm::dyn_cast<llvm::StoreInst>(argument.user_back()) : nullptr;
        store != nullptr && store->getPointerOperand() == &storage && store->getParent()->isEntryBlock() &&
        storage.getAllocatedType() == argument.getType())
      return &argument;
  return nullptr;
}

class DebugInfoSynthesizer {
public:
  DebugInfoSynthesizer(llvm::Module& module, const std::string& fileName, CompilerOutput& output)
      : module_(module), output_(output), moduleName_(llvm::sys::path::filename(fileName)), builder_(module),
        types_(builder_, module) {
    existingDebugInfo_.processModule(module);
    if (llvm::getDebugMetadataVersionFromModule(module) == 0)
      module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
    builder_.createCompileUnit(dwarf::DW_LANG_OpenCL, builder_.createFile(moduleName_, ""), "", false, "", 0);
  }

  bool run() {
    addStructTypes();
    for (llvm::GlobalVariable& variable : module_.globals())
      addDebugInfo(variable);
    bool hasListing = false;
    for (llvm::Function& function : module_) {
      if (function.empty())
        continue;
      assignValueNames(function);
      if (function.getSubprogram() == nullptr) {
        addListing(function);
        hasListing = hasListing || existingDebugInfo_.subprogram_count() == 0;
      }
      addDebugInfo(function);
    }
    builder_.finalize();
    return hasListing;
  }

private:
  /// Adds a debug type for each struct if the module has none, because a struct that is only accessed through
  /// pointers would not appear in the type of any variable.
  void addStructTypes() {
    if (llvm::none_of(existingDebugInfo_.types(),
                      [](const llvm::DIType* type) { return llvm::isa<llvm::DICompositeType>(type); }))
      for (llvm::StructType* type : module_.getIdentifiedStructTypes())
        builder_.retainType(types_.getType(type));
  }

  void addDebugInfo(llvm::GlobalVariable& variable) {
    if (!variable.hasName())
      variable.setName(fmt::format("variable{}", unnamedGlobalCount_++));
    // Clang names a string literal ".str", and a kernel-scope variable "kernel.variable".
    const auto [scope, name] = variable.getName().split('.');
    if (!variable.hasMetadata(llvm::LLVMContext::MD_dbg) && !scope.empty())
      variable.addDebugInfo(builder_.createGlobalVariableExpression(
          nullptr, module_.getFunction(scope) != nullptr ? name : variable.getName(), "", nullptr, 0,
          types_.getType(variable.getValueType()), true));
  }

  /// Uses a listing of `function` as its source file, which is named like an archive member:
  /// "sum.spv(helper)".
  void addListing(llvm::Function& function) {
    const std::string name = getDemangledName(function);
    std::string fileName = fmt::format("{}({})", moduleName_, name);
    for (unsigned overload = 2; output_.sources.contains(fileName); ++overload)
      fileName = fmt::format("{}({} {})", moduleName_, name, overload);
    llvm::DIFile* file = builder_.createFile(fileName, "");
    function.setSubprogram(builder_.createFunction(file, name, "", file, 1, createFunctionType(function), 1,
                                                   llvm::DINode::FlagArtificial,
                                                   llvm::DISubprogram::SPFlagDefinition));
    output_.sources[fileName] = generateListing(function, *function.getSubprogram());
  }

  llvm::DISubroutineType* createFunctionType(const llvm::Function& function) {
    llvm::SmallVector<llvm::Metadata*> types{nullptr};
    for (const llvm::Argument& argument : function.args())
      types.push_back(types_.getParameterType(argument));
    return builder_.createSubroutineType(builder_.getOrCreateTypeArray(types));
  }

  void addDebugInfo(llvm::Function& function) {
    llvm::DISubprogram& subprogram = *function.getSubprogram();
    const bool isKernel = function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL;
    if (subprogram.getType() == nullptr || (isKernel && !matchesParameters(subprogram, function)))
      subprogram.replaceType(createFunctionType(function));
    for (llvm::CallInst* call : collectInstructions<llvm::CallInst>(function))
      if (!call->getDebugLoc())
        call->setDebugLoc(llvm::DILocation::get(function.getContext(), 0, 0, &subprogram));
    if (isKernel)
      addKernelArgumentInfo(function);
    if (llvm::none_of(llvm::instructions(function), std::mem_fn(&llvm::Instruction::hasDbgRecords)))
      for (llvm::AllocaInst* storage : collectInstructions<llvm::AllocaInst>(function))
        if (storage->isStaticAlloca() && !isReturnValueSlot(*storage))
          declareVariable(*storage);
  }

  void declareVariable(llvm::AllocaInst& storage) {
    llvm::DISubprogram* scope = storage.getFunction()->getSubprogram();
    const unsigned line = storage.getDebugLoc() ? storage.getDebugLoc().getLine() : scope->getLine();
    const llvm::Argument* parameter = findStoredParameter(storage);
    llvm::DILocalVariable* variable =
        parameter != nullptr
            ? builder_.createParameterVariable(scope, parameter->getName(), parameter->getArgNo() + 1,
                                               scope->getFile(), line, types_.getParameterType(*parameter))
            : builder_.createAutoVariable(scope, storage.getName(), scope->getFile(), line,
                                          types_.getType(storage.getAllocatedType()));
    llvm::BasicBlock& entry = *storage.getParent();
    auto insertPoint = std::next(storage.getIterator());
    while (llvm::isa<llvm::AllocaInst>(insertPoint))
      ++insertPoint;
    entry.insertDbgRecordBefore(
        llvm::DbgVariableRecord::createDVRDeclare(&storage, variable, builder_.createExpression(),
                                                  llvm::DILocation::get(scope->getContext(), line, 0, scope)),
        insertPoint);
  }

  /// Adds the metadata that Clang's `-cl-kernel-arg-info` generates.
  static void addKernelArgumentInfo(llvm::Function& kernel) {
    const llvm::DISubprogram& subprogram = *kernel.getSubprogram();
    std::map<std::string, llvm::SmallVector<llvm::Metadata*>> lists;
    for (const llvm::Argument& argument : kernel.args()) {
      const auto addEntry = [&](const char* kind, llvm::StringRef text) {
        lists[kind].push_back(llvm::MDString::get(kernel.getContext(), text));
      };
      llvm::StringRef name = argument.getName();
      for (const llvm::DINode* node : subprogram.getRetainedNodes())
        if (const auto* variable = llvm::dyn_cast<llvm::DILocalVariable>(node);
            variable != nullptr && variable->getArg() == argument.getArgNo() + 1 &&
            !variable->getName().empty())
          name = variable->getName();
      addEntry("kernel_arg_name", name);

      const llvm::DIType* type = subprogram.getType()->getTypeArray()[argument.getArgNo() + 1];
      const llvm::StringRef baseTypeName = getArgumentInfo(argument, "kernel_arg_base_type");
      const bool isPointer = baseTypeName.ends_with("*");
      addEntry("kernel_arg_type", isPointer ? getPointeeType(type)->name + "*"
                                  : toDataType(type)->kind == DataType::Kind::Pointer
                                      ? baseTypeName.str()
                                      : toDataType(type)->name);
      std::string qualifiers;
      for (const auto& [tag, qualifier] : {std::pair(dwarf::DW_TAG_const_type, "const "),
                                           {dwarf::DW_TAG_restrict_type, "restrict "},
                                           {dwarf::DW_TAG_volatile_type, "volatile "}})
        if (isPointer && hasQualifier(type, tag))
          qualifiers += qualifier;
      addEntry("kernel_arg_type_qual", qualifiers);
    }
    for (const auto& [kind, entries] : lists)
      kernel.setMetadata(kind, llvm::MDNode::get(kernel.getContext(), entries));
  }

  llvm::Module& module_;
  CompilerOutput& output_;
  std::string moduleName_;
  llvm::DebugInfoFinder existingDebugInfo_;
  llvm::DIBuilder builder_;
  DebugTypeBuilder types_;
  unsigned unnamedGlobalCount_ = 0;
};

} // namespace

bool synthesizeDebugInfo(llvm::Module& module, const std::string& fileName, CompilerOutput& output) {
  return DebugInfoSynthesizer(module, fileName, output).run();
}

} // namespace clsim::spirv
