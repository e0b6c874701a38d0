#include "frontend/debug_info.hpp"

#include "clsim/error.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <fmt/core.h>

namespace clsim {
namespace {

namespace dwarf = llvm::dwarf;

// Debug information from SPIR-V may be corrupt, so a type may be cyclic, or smaller than its members.
constexpr unsigned kMaxTypeDepth = 256;
constexpr std::uint64_t kMaxTypeSize = std::uint64_t{1} << 61U;

void requireValidType(bool isValid) {
  if (!isValid)
    throw InputError(
        "the program's debug information has a type that is corrupt, or nested over 256 levels deep");
}

/// Strips qualifiers and typedefs from `type`. Sets `typedefName` to the name of the innermost typedef.
const llvm::DIType* stripQualifiers(const llvm::DIType* type, llvm::StringRef& typedefName) {
  for (unsigned depth = 0; const auto* derived = llvm::dyn_cast_or_null<llvm::DIDerivedType>(type); ++depth) {
    requireValidType(depth < kMaxTypeDepth);
    if (llvm::is_contained(
            {dwarf::DW_TAG_pointer_type, dwarf::DW_TAG_reference_type, dwarf::DW_TAG_rvalue_reference_type},
            derived->getTag()))
      break;
    if (derived->getTag() == dwarf::DW_TAG_typedef)
      typedefName = derived->getName();
    type = derived->getBaseType();
  }
  return type;
}

TypeRef convertType(const llvm::DIType* type, unsigned depth);

TypeRef convertBasicType(const llvm::DIBasicType& type) {
  const unsigned encoding = type.getEncoding();
  const bool isFloat = encoding == dwarf::DW_ATE_float;
  const bool isSigned = isFloat || encoding == dwarf::DW_ATE_signed || encoding == dwarf::DW_ATE_signed_char;
  for (const ScalarInfo& row : kScalars)
    if (row.bytes == type.getSizeInBits() / 8 && row.isFloat == isFloat && row.isSigned == isSigned)
      return makeScalarType(row.scalar);
  return std::make_shared<DataType>(DataType{
      .kind = DataType::Kind::Opaque, .name = type.getName().str(), .size = type.getSizeInBits() / 8});
}

TypeRef convertArrayType(const llvm::DICompositeType& type, unsigned depth) {
  TypeRef result = convertType(type.getBaseType(), depth);
  const llvm::DINodeArray extents = type.getElements();
  for (unsigned i = extents.size(); i-- > 0;) {
    const auto* extent = llvm::dyn_cast_or_null<llvm::DISubrange>(extents[i]);
    const auto* count = extent != nullptr ? extent->getCount().dyn_cast<llvm::ConstantInt*>() : nullptr;
    const auto length =
        static_cast<std::uint64_t>(std::max<std::int64_t>(count ? count->getSExtValue() : 0, 0));
    requireValidType(llvm::SaturatingMultiply(length, result->size) <= kMaxTypeSize &&
                     (!type.isVector() || (length > 0 && length < 1U << 16U)));
    result = type.isVector() ? makeVectorType(result->scalar, length) : makeArrayType(result, length);
  }
  return result;
}

TypeRef convertRecordType(const llvm::DICompositeType& type, llvm::StringRef typedefName, unsigned depth) {
  const bool isUnion = type.getTag() == dwarf::DW_TAG_union_type;
  DataType record{.kind = isUnion ? DataType::Kind::Union : DataType::Kind::Struct,
                  .name = typedefName.empty() ? (isUnion ? "union " : "struct ") + type.getName().str()
                                              : typedefName.str(),
                  .size = type.getSizeInBits() / 8};
  if (type.isForwardDecl())
    return std::make_shared<DataType>(DataType{.name = record.name});
  for (const llvm::DINode* element : type.getElements()) {
    const auto* member = llvm::dyn_cast_or_null<llvm::DIDerivedType>(element);
    if (member == nullptr || member->isStaticMember() || member->getTag() == dwarf::DW_TAG_friend)
      continue;
    DataType::Field field{member->getName().str(), member->getOffsetInBits() / 8,
                          convertType(member->getBaseType(), depth)};
    if (field.offset + field.type->size <= record.size) // The type of a bit-field may extend past the record.
      record.fields.push_back(std::move(field));
  }
  return std::make_shared<DataType>(std::move(record));
}

TypeRef convertType(const llvm::DIType* type, unsigned depth) {
  requireValidType(++depth <= kMaxTypeDepth);
  llvm::StringRef typedefName;
  type = stripQualifiers(type, typedefName);
  if (type == nullptr)
    return std::make_shared<DataType>();
  if (const auto* basic = llvm::dyn_cast<llvm::DIBasicType>(type))
    return convertBasicType(*basic);
  const auto* composite = llvm::dyn_cast<llvm::DICompositeType>(type);
  if (composite == nullptr) // The pointee is omitted, because a struct may point to itself.
    return std::make_shared<DataType>(
        DataType{.kind = DataType::Kind::Pointer, .name = "pointer", .size = 8, .scalar = Scalar::ULong});
  if (composite->getTag() == dwarf::DW_TAG_array_type)
    return convertArrayType(*composite, depth);
  if (composite->getTag() == dwarf::DW_TAG_enumeration_type)
    return convertType(composite->getBaseType(), depth);
  return convertRecordType(*composite, typedefName, depth);
}

} // namespace

TypeRef toDataType(const llvm::DIType* type) {
  return convertType(type, 0);
}

TypeRef getPointeeType(const llvm::DIType* pointer) {
  llvm::StringRef typedefName;
  const auto* derived = llvm::dyn_cast_or_null<llvm::DIDerivedType>(stripQualifiers(pointer, typedefName));
  return toDataType(derived != nullptr ? derived->getBaseType() : nullptr);
}

bool hasQualifier(const llvm::DIType* pointer, unsigned tag) {
  unsigned depth = 0;
  while (const auto* derived = llvm::dyn_cast_or_null<llvm::DIDerivedType>(pointer)) {
    depth += derived->getTag() == dwarf::DW_TAG_pointer_type ? 1 : 0;
    if (derived->getTag() == tag && depth == (tag == dwarf::DW_TAG_restrict_type ? 0 : 1))
      return true;
    pointer = depth > 1 ? nullptr : derived->getBaseType();
  }
  return false;
}

SourceRange toSourceRange(const llvm::DILocation* location) {
  if (location == nullptr)
    return {};
  return {location->getFilename().str(), location->getLine(), location->getColumn()};
}

SourceRange findDeclaration(const llvm::DIVariable& variable, const SourceIndex& index) {
  const SourceRange line{variable.getFilename().str(), variable.getLine(), 1};
  const SourceIndex::Entry* entry = index.find(SourceIndex::Role::Declared, line, variable.getName().str());
  return entry != nullptr ? entry->range : line;
}

void setSiteLocation(Site& site, const llvm::DILocation* location, const SourceIndex& index,
                     std::initializer_list<SourceIndex::Role> roles) {
  site.stack.clear();
  for (const llvm::DILocation* frame = location; frame != nullptr; frame = frame->getInlinedAt()) {
    const SourceRange position = toSourceRange(frame);
    const SourceIndex::Entry* entry = nullptr;
    if (frame != location)
      entry = index.find(SourceIndex::Role::Called, position);
    for (const auto* role = roles.begin(); frame == location && entry == nullptr && role != roles.end();
         ++role)
      entry = index.find(*role, position);
    if (frame == location && entry != nullptr)
      site.text = entry->text;
    site.stack.push_back(
        {frame->getScope()->getSubprogram()->getName().str(), entry ? entry->range : position});
  }
}

std::string formatLocationPrefix(const llvm::Instruction& instruction) {
  const llvm::DILocation* position = instruction.getDebugLoc().get();
  return position == nullptr ? ""
                             : fmt::format("{}:{}:{}: ", position->getFilename().str(), position->getLine(),
                                           position->getColumn());
}

void throwUnsupported(const llvm::DILocation* location, std::string_view feature) {
  const SourceRange position = toSourceRange(location);
  throw Unsupported(fmt::format(
      "{}clsim does not simulate {}",
      position.line != 0 ? fmt::format("{}:{}:{}: ", position.file, position.line, position.column) : "",
      feature));
}

} // namespace clsim
