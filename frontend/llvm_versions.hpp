#pragma once

// Wraps every API difference between LLVM 19 and 22. No other code in clsim is conditional on the LLVM
// version.

#include <llvm/ADT/IntrusiveRefCntPtr.h>
#include <llvm/Support/Error.h>

#include <memory>
#include <string>
#include <vector>

namespace clang {
class CodeGenerator;
class CompilerInstance;
class DiagnosticOptions;
} // namespace clang

namespace llvm {
class AllocaInst;
template <class, class...>
class AnalysisManager;
class Function;
class Instruction;
class LLVMContext;
class Module;
namespace orc {
class ExecutorProcessControl;
} // namespace orc
namespace vfs {
class FileSystem;
} // namespace vfs
} // namespace llvm

namespace clsim {

/// Configures `compiler` from `clang -cc1` `arguments`. Returns false, with the reason in `log`, if they are
/// invalid.
bool parseClangArguments(clang::CompilerInstance& compiler, const std::vector<std::string>& arguments,
                         llvm::raw_ostream& log);

void setFileSystem(clang::CompilerInstance& compiler, llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files);

/// Clang 19's constructors take these options by pointer, and Clang 22's by reference.
struct DiagnosticOptionsRef {
  clang::DiagnosticOptions& options;

  // NOLINTBEGIN(google-explicit-constructor)
  operator clang::DiagnosticOptions*() const { return &options; }
  operator clang::DiagnosticOptions&() const { return options; }
  // NOLINTEND(google-explicit-constructor)
};

std::unique_ptr<clang::CodeGenerator> makeCodeGenerator(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file, llvm::LLVMContext& context);

/// Returns the generated module, or null after an error. The IR is rewritten to the forms that Clang 19
/// generates, which the passes expect.
std::unique_ptr<llvm::Module> finishModule(clang::CodeGenerator& generator);

/// Returns the alloca that the lifetime `marker` refers to. LLVM 19 has a size operand before it.
const llvm::AllocaInst* getLifetimeAlloca(const llvm::Instruction& marker);

/// Registers the analyses that only the passes of later LLVM versions require.
void registerNewerAnalyses(llvm::AnalysisManager<llvm::Function>& analyses);

/// Returns the process control that the JIT needs to load code into this process.
llvm::Expected<std::unique_ptr<llvm::orc::ExecutorProcessControl>> createProcessControl();

} // namespace clsim
