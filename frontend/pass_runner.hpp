#pragma once

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm

namespace clsim {

// Runs the LLVM passes that clsim uses.

void runScalarizer(llvm::Function& function);

/// Runs constant propagation, CSE, DCE and CFG simplification. Unlike InstCombine, these passes introduce no
/// instruction that checked IR lacks.
void runSimplifiers(llvm::Function& function);
/// Optimizes `function` after the runtime's fast paths have been inlined into it.
void optimizeForHost(llvm::Function& function, const llvm::TargetMachine& target);

} // namespace clsim
