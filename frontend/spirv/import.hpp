#pragma once

// Rewrites a SPIR-V module to the form that Clang generates for OpenCL C, so that the rest of clsim handles
// both alike. The steps run in the order of their declarations.

#include "frontend/compile_unit.hpp"

namespace llvm {
class Function;
} // namespace llvm

namespace clsim::spirv {

/// The equivalent of compileUnit for a `request` whose text is a SPIR-V module. Throws InputError and
/// Unsupported.
std::unique_ptr<llvm::Module> importModule(const BuildRequest& request, llvm::LLVMContext& context,
                                           CompilerOutput& output);

/// The source language that a module declares.
struct SourceLanguage {
  bool isOpenClC = false; ///< Also true for C++ for OpenCL.
  bool isVersion1 = false;
};

/// Loads the source files that the debug information of `module` names, and indexes their expressions.
void loadSources(const llvm::Module& module, const BuildRequest& request, SourceLanguage language,
                 CompilerOutput& output);
/// Undoes the changes that the round trip through SPIR-V made to built-in calls.
void restoreBuiltinCalls(llvm::Function& function, SourceLanguage language);
/// Expands the intrinsics that only an optimizer generates.
void expandIntrinsics(llvm::Function& function);
/// Splits every struct or array SSA value into scalars and vectors.
void splitAggregates(llvm::Module& module);
/// Adds the missing debug information of each function, parameter and variable. Returns whether any function
/// had no line table, and uses a listing as its source.
bool synthesizeDebugInfo(llvm::Module& module, const std::string& fileName, CompilerOutput& output);
/// Records the padding of each struct in `index` and, if `isOptimized`, on the stores and copies.
void inferPadding(llvm::Module& module, bool isOptimized, SourceIndex& index);
/// Marks the back edges of loop statements, as Clang does.
void markLoopStatements(llvm::Function& function);
/// Extends the scope of each variable to the entire function, for code that may have been moved out of its
/// lexical block.
void flattenVariableScopes(llvm::Function& function);
/// Removes the other properties that checks may assume only of unoptimized code. For example, an optimizer
/// may speculate an addition that overflows, and then discard the result.
void dropSourceAssumptions(llvm::Function& function);

} // namespace clsim::spirv
