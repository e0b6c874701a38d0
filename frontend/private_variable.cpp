#include "frontend/private_variable.hpp"

#include "frontend/debug_info.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

namespace clsim {
namespace {

/// Returns whether `type` is a struct, a 3-vector or an array of them. Sets `hasUnion` if it contains a
/// union, whose padding may be data.
bool mayHavePadding(const DataType& type, bool& hasUnion) {
  hasUnion = hasUnion || type.kind == DataType::Kind::Union;
  for (const DataType::Field& field : type.fields)
    mayHavePadding(*field.type, hasUnion);
  if (type.element)
    return mayHavePadding(*type.element, hasUnion);
  return type.kind == DataType::Kind::Struct || (type.kind == DataType::Kind::Vector && type.count == 3);
}

} // namespace

MemoryObject describePrivate(const Lowering& lowering, const llvm::AllocaInst& storage) {
  MemoryObject object{.size = storage.getAllocationSize(storage.getDataLayout())->getFixedValue()};
  if (const llvm::DILocalVariable* debugVariable = lowering.privateVariables.lookup(&storage).debugVariable) {
    object.name = debugVariable->getName();
    object.type = toDataType(debugVariable->getType());
    object.declaration = findDeclaration(*debugVariable, lowering.index);
  } else {
    object.name = "a temporary";
    object.type = std::make_shared<DataType>(DataType{.kind = DataType::Kind::Opaque, .size = object.size});
  }
  return object;
}

std::vector<bool> computeInitializedPadding(const DataType& type) {
  bool hasUnion = false;
  if (!mayHavePadding(type, hasUnion) || hasUnion)
    return {};
  std::vector<bool> padding = computePaddingMask(type);
  return llvm::is_contained(padding, true) ? padding : std::vector<bool>{};
}

} // namespace clsim
