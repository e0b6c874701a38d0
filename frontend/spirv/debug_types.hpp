#pragma once

#include "core/data_type.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/DIBuilder.h>

namespace clsim::spirv {

/// Synthesizes debug types from LLVM types, which have no member names and no signedness.
class DebugTypeBuilder {
public:
  DebugTypeBuilder(llvm::DIBuilder& builder, const llvm::Module& module)
      : builder_(builder), module_(module) {}

  llvm::DIType* getType(llvm::Type* type, bool isUnsigned = false);
  /// The pointee type of a pointer is known only for a kernel parameter.
  llvm::DIType* getParameterType(const llvm::Argument& argument);
  /// Returns whether `record`, which must have members, has the member names that this class generates.
  static bool isSynthesized(const DataType& record);

private:
  llvm::DIType* getStructType(llvm::StructType& type);
  /// Returns the type called `name`, such as "uint4" or "struct Entry", or uchar if the module has no such
  /// type.
  llvm::DIType* getTypeByName(llvm::StringRef name);

  llvm::DIBuilder& builder_;
  const llvm::Module& module_;
  llvm::DenseMap<const llvm::Type*, llvm::DIType*> structTypes_;
};

} // namespace clsim::spirv
