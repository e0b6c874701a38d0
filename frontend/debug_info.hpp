#pragma once

// Converts LLVM's debug information to clsim's data types and source locations.

#include "core/data_type.hpp"
#include "core/operations.hpp"
#include "frontend/source_index.hpp"

#include <initializer_list>

namespace llvm {
class DILocation;
class DIType;
class DIVariable;
class Instruction;
} // namespace llvm

namespace clsim {

/// Converts a debug type. A null `type` means `void`.
TypeRef toDataType(const llvm::DIType* type);
/// Returns the type that `pointer` points to.
TypeRef getPointeeType(const llvm::DIType* pointer);
/// Returns whether `pointer` has the qualifier with the DWARF `tag`, as OpenCL reports it: `restrict` applies
/// to the pointer, and the other qualifiers to the pointee.
bool hasQualifier(const llvm::DIType* pointer, unsigned tag);

/// Returns the file, line and column of `location`, or an empty range if it is null.
SourceRange toSourceRange(const llvm::DILocation* location);
/// Returns the range of the name in the declaration of `variable`, or the start of its line if `index` lacks
/// it.
SourceRange findDeclaration(const llvm::DIVariable& variable, const SourceIndex& index);

/// Sets the call stack and text of `site` from the expression at `location` that has the first matching role
/// in `roles`.
void setSiteLocation(Site& site, const llvm::DILocation* location, const SourceIndex& index,
                     std::initializer_list<SourceIndex::Role> roles);

/// Returns "file:line:column: " for an error message, or an empty string if `instruction` has no location.
std::string formatLocationPrefix(const llvm::Instruction& instruction);

/// Throws Unsupported for `feature`, with `location` in the message if it is known.
[[noreturn]] void throwUnsupported(const llvm::DILocation* location, std::string_view feature);

} // namespace clsim
