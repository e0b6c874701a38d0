#include "frontend/spirv/debug_types.hpp"

#include "core/scalar.hpp"
#include "frontend/module_contents.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/Module.h>

#include <fmt/core.h>

namespace clsim::spirv {

namespace {

namespace dwarf = llvm::dwarf;

std::string formatMemberName(unsigned index) {
  return fmt::format("field{}", index);
}

} // namespace

llvm::DIType* DebugTypeBuilder::getType(llvm::Type* type, bool isUnsigned) {
  if (auto* record = llvm::dyn_cast<llvm::StructType>(type); record != nullptr && record->isSized())
    return getStructType(*record);
  const std::uint64_t bits = type->isSized() ? module_.getDataLayout().getTypeAllocSizeInBits(type) : 8;
  const auto getSubranges = [&](std::uint64_t count) {
    return builder_.getOrCreateArray({builder_.getOrCreateSubrange(0, static_cast<std::int64_t>(count))});
  };
  if (type->isArrayTy())
    return builder_.createArrayType(bits, 0, getType(type->getArrayElementType()),
                                    getSubranges(type->getArrayNumElements()));
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type))
    return builder_.createVectorType(bits, 0, getType(vector->getElementType(), isUnsigned),
                                     getSubranges(vector->getNumElements()));
  if (type->isPointerTy())
    return builder_.createPointerType(nullptr, bits);
  return builder_.createBasicType("", bits,
                                  type->isFloatingPointTy() ? dwarf::DW_ATE_float
                                  : isUnsigned              ? dwarf::DW_ATE_unsigned
                                                            : dwarf::DW_ATE_signed);
}

llvm::DIType* DebugTypeBuilder::getStructType(llvm::StructType& type) {
  if (llvm::DIType* cached = structTypes_.lookup(&type))
    return cached;
  const llvm::DataLayout& layout = module_.getDataLayout();
  llvm::SmallVector<llvm::Metadata*> members;
  for (unsigned i = 0; i < type.getNumElements(); ++i)
    members.push_back(builder_.createMemberType(nullptr, formatMemberName(i), nullptr, 0,
                                                layout.getTypeAllocSizeInBits(type.getElementType(i)), 0,
                                                layout.getStructLayout(&type)->getElementOffsetInBits(i),
                                                llvm::DINode::FlagZero, getType(type.getElementType(i))));
  const llvm::StringRef fullName = type.hasName() ? type.getName() : "";
  const llvm::StringRef name = fullName.contains('.') ? fullName.split('.').second : fullName;
  const std::uint64_t bits = layout.getTypeAllocSizeInBits(&type);
  const llvm::DINodeArray memberArray = builder_.getOrCreateArray(members);
  return structTypes_[&type] = fullName.starts_with("union.")
                                   ? builder_.createUnionType(nullptr, name, nullptr, 0, bits, 0,
                                                              llvm::DINode::FlagZero, memberArray)
                                   : builder_.createStructType(nullptr, name, nullptr, 0, bits, 0,
                                                               llvm::DINode::FlagZero, nullptr, memberArray);
}

bool DebugTypeBuilder::isSynthesized(const DataType& record) {
  return record.fields.front().name == formatMemberName(0);
}

llvm::DIType* DebugTypeBuilder::getTypeByName(llvm::StringRef name) {
  llvm::LLVMContext& context = module_.getContext();
  std::string llvmName = name.str();
  std::ranges::replace(llvmName, ' ', '.');
  if (llvm::StructType* record = llvm::StructType::getTypeByName(context, llvmName))
    return getType(record);
  const llvm::StringRef element = name.rtrim("0123456789");
  for (const ScalarInfo& row : kScalars) {
    if (element != llvm::StringRef(row.name))
      continue;
    llvm::Type* type = !row.isFloat     ? llvm::Type::getIntNTy(context, 8 * row.bytes)
                       : row.bytes == 2 ? llvm::Type::getHalfTy(context)
                       : row.bytes == 4 ? llvm::Type::getFloatTy(context)
                                        : llvm::Type::getDoubleTy(context);
    if (unsigned lanes = 0; !name.substr(element.size()).getAsInteger(10, lanes) && lanes > 1 && lanes <= 16)
      type = llvm::FixedVectorType::get(type, lanes);
    return getType(type, !row.isSigned);
  }
  return getType(llvm::Type::getInt8Ty(context), true);
}

llvm::DIType* DebugTypeBuilder::getParameterType(const llvm::Argument& argument) {
  if (argument.hasByValAttr())
    return getType(argument.getParamByValType());
  llvm::StringRef name = getArgumentInfo(argument, "kernel_arg_base_type");
  if (!argument.getType()->isPointerTy())
    return getType(argument.getType(), argument.hasZExtAttr() || name.starts_with("u"));
  llvm::DIType* pointee = name.consume_back("*") ? getTypeByName(name) : nullptr;
  if (argument.onlyReadsMemory())
    pointee = builder_.createQualifiedType(dwarf::DW_TAG_const_type, pointee);
  llvm::DIType* pointer = builder_.createPointerType(pointee, 64);
  return argument.hasNoAliasAttr() ? builder_.createQualifiedType(dwarf::DW_TAG_restrict_type, pointer)
                                   : pointer;
}

} // namespace clsim::spirv
