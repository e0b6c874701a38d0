#pragma once

// Generates a readable listing of a function, which findings quote when a module has no line tables.

#include <string>

namespace llvm {
class DISubprogram;
class Function;
} // namespace llvm

namespace clsim::spirv {

/// Returns the source-level name of `function`, without its parameter list.
std::string getDemangledName(const llvm::Function& function);

/// Names each unnamed value by its number, as `%7`, and each unnamed parameter by its index, as `arg0`.
void assignValueNames(llvm::Function& function);

/// Returns a listing of `function`, for use as its source text: the name and parameters on line 1, and then
/// one line per block and instruction. Sets the debug location of each instruction to its line in `scope`.
std::string generateListing(llvm::Function& function, llvm::DISubprogram& scope);

} // namespace clsim::spirv
