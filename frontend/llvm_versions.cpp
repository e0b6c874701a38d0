#include "frontend/llvm_versions.hpp"

#include "core/signature.hpp"
#include "frontend/lowering.hpp"

#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PassManager.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/VirtualFileSystem.h>

#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Analysis/LastRunTrackingAnalysis.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#else
#include <llvm/ExecutionEngine/Orc/ExecutorProcessControl.h>
#endif

namespace clsim {
namespace {

// The rewrites below undo the differences in Clang 22's IR. They have no effect on Clang 19's.

/// Clang 22 moves a kernel's body to an ordinary function, which the kernel and all other callers call. That
/// would add a frame to every stack, and a copy of every argument.
void mergeKernelStubs(llvm::Module& module) {
  std::vector<std::pair<llvm::Function*, std::string>> bodies;
  for (llvm::Function& function : module)
    if (llvm::StringRef name = function.getName(); name.consume_front("__clang_ocl_kern_imp_"))
      bodies.emplace_back(&function, name);
  for (const auto& [body, name] : bodies) {
    if (llvm::Function* kernel = module.getFunction(name)) {
      body->setAttributes(kernel->getAttributes());
      body->setLinkage(kernel->getLinkage());
      module.getFunctionList().splice(kernel->getIterator(), module.getFunctionList(), body);
      kernel->replaceAllUsesWith(body);
      kernel->eraseFromParent();
    }
    body->setName(name);
    body->setCallingConv(llvm::CallingConv::SPIR_KERNEL);
    for (llvm::User* user : body->users())
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(user))
        call->setCallingConv(llvm::CallingConv::SPIR_KERNEL);
  }
}

/// As C23 requires, Clang 22 makes `union U u = {x}` zero the rest of the union, and likewise the padding of
/// a struct. OpenCL C does not guarantee that, so it would hide reads of uninitialized memory.
void removePaddingInitialization(llvm::Function& function) {
  using namespace llvm::PatternMatch;
  for (llvm::MemSetInst* fill : collectInstructions<llvm::MemSetInst>(function)) {
    // Every address that the source computes is `inbounds`, unless it starts from a constant null.
    auto* destination = llvm::dyn_cast<llvm::GetElementPtrInst>(fill->getRawDest());
    if (destination != nullptr && !destination->isInBounds() && destination->hasOneUse() &&
        destination->hasAllConstantIndices() && destination->getSourceElementType()->isIntegerTy(8) &&
        match(fill->getValue(), m_Zero())) {
      fill->eraseFromParent();
      destination->eraseFromParent();
    }
  }
}

/// Replaces Clang 22's address space casts of the generic null pointer with the null pointer of each address
/// space.
void canonicalizeNullPointers(llvm::LLVMContext& context) {
  const auto getNull = [&](AddressSpace space) {
    return llvm::ConstantPointerNull::get(llvm::PointerType::get(context, static_cast<unsigned>(space)));
  };
  using enum AddressSpace;
  for (const AddressSpace space : {Private, Global, Constant, Local})
    llvm::ConstantExpr::getAddrSpaceCast(getNull(Generic), getNull(space)->getType())
        ->replaceAllUsesWith(getNull(space));
}

} // namespace

bool parseClangArguments(clang::CompilerInstance& compiler, const std::vector<std::string>& arguments,
                         llvm::raw_ostream& log) {
  std::vector<const char*> argv;
  argv.reserve(arguments.size());
  for (const std::string& argument : arguments)
    argv.push_back(argument.c_str());
#if LLVM_VERSION_MAJOR >= 22
  clang::DiagnosticOptions options;
  auto* const printer = new clang::TextDiagnosticPrinter(log, options);
#else
  const auto options = llvm::makeIntrusiveRefCnt<clang::DiagnosticOptions>();
  auto* const printer = new clang::TextDiagnosticPrinter(log, options.get());
#endif
  clang::DiagnosticsEngine diagnostics(new clang::DiagnosticIDs, options, printer);
  if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), argv, diagnostics))
    return false;
  // Without PreserveVec3Type, an access to a 3-element vector would touch a fourth lane.
#if LLVM_VERSION_MAJOR >= 22
  compiler.getLangOpts().PreserveVec3Type = true;
  // Clang 19's header defines the macros of these features in OpenCL C 2.0, regardless of `-cl-ext`.
  std::vector<std::string>& features = compiler.getTargetOpts().OpenCLExtensionsAsWritten;
  if (compiler.getLangOpts().getOpenCLCompatibleVersion() == 200)
    features.insert(features.end(), {"+__opencl_c_pipes", "+__opencl_c_device_enqueue"});
#else
  compiler.getCodeGenOpts().PreserveVec3Type = 1;
#endif
  return true;
}

void setFileSystem(clang::CompilerInstance& compiler, llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files) {
#if LLVM_VERSION_MAJOR >= 22
  compiler.setVirtualFileSystem(std::move(files));
  compiler.createFileManager();
#else
  compiler.createFileManager(std::move(files));
#endif
}

std::unique_ptr<clang::CodeGenerator> makeCodeGenerator(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file, llvm::LLVMContext& context) {
  return std::unique_ptr<clang::CodeGenerator>(clang::CreateLLVMCodeGen(
      compiler.getDiagnostics(), file, &compiler.getVirtualFileSystem(), compiler.getHeaderSearchOpts(),
      compiler.getPreprocessorOpts(), compiler.getCodeGenOpts(), context));
}

std::unique_ptr<llvm::Module> finishModule(clang::CodeGenerator& generator) {
  std::unique_ptr<llvm::Module> module(generator.ReleaseModule());
  if (!module)
    return nullptr;
  mergeKernelStubs(*module);
  canonicalizeNullPointers(module->getContext());
  for (llvm::Function& function : *module)
    removePaddingInitialization(function);
  return module;
}

const llvm::AllocaInst* getLifetimeAlloca(const llvm::Instruction& marker) {
  const auto& call = llvm::cast<llvm::CallInst>(marker);
  return llvm::cast<llvm::AllocaInst>(call.getArgOperand(call.arg_size() - 1));
}

void registerNewerAnalyses([[maybe_unused]] llvm::FunctionAnalysisManager& analyses) {
#if LLVM_VERSION_MAJOR >= 22
  analyses.registerPass([] { return llvm::LastRunTrackingAnalysis(); });
#endif
}

llvm::Expected<std::unique_ptr<llvm::orc::ExecutorProcessControl>> createProcessControl() {
  return llvm::orc::SelfExecutorProcessControl::Create();
}

} // namespace clsim
