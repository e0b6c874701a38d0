#pragma once

// Compiles OpenCL C and SPIR-V translation units to LLVM IR, and links them into one module.

#include "core/build_request.hpp"
#include "frontend/file_dependencies.hpp"
#include "frontend/source_index.hpp"

#include <clang/AST/ASTConsumer.h>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace clang {
class Preprocessor;
} // namespace clang

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace clsim {

/// The results of compiling a program, other than its IR.
struct CompilerOutput {
  std::string log;
  std::vector<std::string> caveats; ///< Limitations of the findings. They also appear in the log, as notes.
  SourceFiles sources;
  SourceIndex index;
  FileDependencies dependencies;
};

/// Compiles and links `units`, or loads the result from the disk cache. Throws CompileError, InputError and
/// Unsupported.
std::unique_ptr<llvm::Module> compileAndLink(std::span<const BuildRequest> units, llvm::LLVMContext& context,
                                             CompilerOutput& output);

/// Runs Clang in this process, and returns unoptimized IR with debug information. `extraConsumer`, if not
/// null, also receives the AST. Throws CompileError, InputError and Unsupported.
std::unique_ptr<llvm::Module> compileUnit(const BuildRequest& request, llvm::LLVMContext& context,
                                          CompilerOutput& output,
                                          std::unique_ptr<clang::ASTConsumer> extraConsumer = nullptr);

/// Makes `#pragma OPENCL EXTENSION` enable vendor extensions, and accept the sub-group extensions in every
/// language version.
void addExtensionPragmaHandler(clang::Preprocessor& preprocessor);

/// Evaluates the constructors of program-scope C++ variables, and stores the results as their initializers.
/// Throws Unsupported for a constructor that LLVM cannot evaluate, such as one with a loop.
void evaluateStaticConstructors(llvm::Module& module);

} // namespace clsim
