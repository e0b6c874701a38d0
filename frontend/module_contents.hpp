#pragma once

// Extracts kernel signatures and program-scope variables from a module.

#include "core/kernel_model.hpp"
#include "frontend/source_index.hpp"

#include <llvm/ADT/StringRef.h>

#include <vector>

namespace llvm {
class Argument;
class Function;
class GlobalVariable;
class Instruction;
class Module;
} // namespace llvm

namespace clsim {

/// Returns the entry for `argument` in the kernel metadata `kind`, such as "kernel_arg_type". Returns an
/// empty string if the function has no such metadata.
llvm::StringRef getArgumentInfo(const llvm::Argument& argument, llvm::StringRef kind);
KernelSignature buildKernelSignature(const llvm::Function& kernel, const SourceIndex& index);

/// Returns the variables that all work-groups share, ordered by object id, starting at id 1.
std::vector<llvm::GlobalVariable*> collectProgramScopeGlobals(llvm::Module& module);
std::vector<ProgramVariable> buildProgramVariables(llvm::Module& module, const SourceIndex& index);

/// Returns an instruction that references `variable`, directly or through the initializers of other
/// variables, or null.
const llvm::Instruction* findFirstUseInCode(const llvm::GlobalVariable& variable);
/// Throws InputError if the code of `module` references an `extern` variable that has no definition.
void requireVariablesDefined(const llvm::Module& module);

/// Returns the name, type, address space and size of the program-scope or local `variable`.
MemoryObject describeGlobal(const llvm::GlobalVariable& variable, const SourceIndex& index);

} // namespace clsim
