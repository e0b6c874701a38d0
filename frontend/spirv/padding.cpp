// A kernel may copy a struct whose padding is uninitialized. If the exact padding is unknown, every byte that
// may be padding is conservatively treated as padding.

#include "frontend/debug_info.hpp"
#include "frontend/lowering.hpp"
#include "frontend/spirv/debug_types.hpp"
#include "frontend/spirv/import.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <numeric>

namespace clsim::spirv {
namespace {

using Padding = std::vector<bool>;

/// Marks the byte arrays and unions of `type`, which is at `offset`, in `padding`. LLVM types represent some
/// padding as a byte array, and a union as one of its members.
void markPossiblePadding(const DataType& type, std::uint64_t offset, Padding& padding) {
  const bool isByteArray = type.element && type.element->size == 1;
  if (isByteArray || type.kind == DataType::Kind::Union)
    std::fill_n(padding.begin() + static_cast<std::ptrdiff_t>(offset), type.size, true);
  for (std::uint64_t i = 0; type.element && !isByteArray && type.size != 0 && i < type.count; ++i)
    markPossiblePadding(*type.element, offset + i * type.element->size, padding);
  for (const DataType::Field& field : type.fields)
    markPossiblePadding(*field.type, offset + field.offset, padding);
}

/// Returns the padding mask of `type`, or an empty mask if it is not a struct or is too large.
Padding computeStructPadding(const DataType& type) {
  if (type.fields.empty() || type.size > SourceIndex::kMaxStructBytes)
    return {};
  Padding padding = computePaddingMask(type);
  if (DebugTypeBuilder::isSynthesized(type))
    markPossiblePadding(type, 0, padding);
  return padding;
}

/// The address `base + offset + n * stride`, for an unknown n.
struct StridedAddress {
  const llvm::Value* base;
  std::uint64_t offset = 0;
  std::uint64_t stride = 0;
};

StridedAddress decomposeAddress(const llvm::Value* address, const llvm::DataLayout& layout) {
  StridedAddress decomposed{address->stripPointerCasts()};
  while (const auto* element = llvm::dyn_cast<llvm::GEPOperator>(decomposed.base)) {
    for (auto step = llvm::gep_type_begin(element); step != llvm::gep_type_end(element); ++step) {
      const auto* index = llvm::dyn_cast<llvm::ConstantInt>(step.getOperand());
      if (llvm::StructType* record = step.getStructTypeOrNull())
        decomposed.offset += layout.getStructLayout(record)->getElementOffset(index->getZExtValue());
      else if (index != nullptr && !index->isNegative())
        decomposed.offset += index->getZExtValue() * step.getSequentialElementStride(layout);
      else
        decomposed.stride =
            std::gcd(decomposed.stride, step.getSequentialElementStride(layout).getFixedValue());
    }
    decomposed.base = element->getPointerOperand()->stripPointerCasts();
  }
  return decomposed;
}

/// Records on `write` which of its `size` bytes may be padding: that of the pointee type if `address` derives
/// from a kernel parameter, and otherwise that of any of `structPaddings`.
void markWritePadding(llvm::Instruction& write, const llvm::Value* address, llvm::Align alignment,
                      std::uint64_t size, const std::set<Padding>& structPaddings) {
  StridedAddress decomposed = decomposeAddress(address, write.getDataLayout());
  if (llvm::isa<llvm::AllocaInst>(decomposed.base))
    return;
  std::set<Padding> parameterPadding;
  const auto* parameter = llvm::dyn_cast<llvm::Argument>(decomposed.base);
  const bool isKernelParameter =
      parameter != nullptr && parameter->getParent()->getCallingConv() == llvm::CallingConv::SPIR_KERNEL;
  if (isKernelParameter)
    parameterPadding = {computeStructPadding(*getPointeeType(
        parameter->getParent()->getSubprogram()->getType()->getTypeArray()[parameter->getArgNo() + 1]))};
  else
    decomposed = {nullptr, 0, alignment.value()};

  Padding padding(std::min(size, SourceIndex::kMaxStructBytes));
  for (const Padding& candidate : isKernelParameter ? parameterPadding : structPaddings) {
    const std::uint64_t period = std::gcd(decomposed.stride, candidate.size());
    Padding folded(candidate.empty() ? 0 : period);
    for (std::size_t byte = 0; byte < candidate.size(); ++byte)
      folded[byte % period] = folded[byte % period] || candidate[byte];
    for (std::size_t byte = 0; byte < padding.size() && !folded.empty(); ++byte)
      padding[byte] = padding[byte] || folded[(decomposed.offset + byte) % period];
  }
  if (llvm::is_contained(padding, true))
    setPaddingMetadata(write, padding);
}

} // namespace

void inferPadding(llvm::Module& module, bool isOptimized, SourceIndex& index) {
  llvm::DebugInfoFinder finder;
  finder.processModule(module);
  std::set<Padding> structPaddings;
  for (const llvm::DIType* type : finder.types())
    if (llvm::isa<llvm::DICompositeType>(type))
      structPaddings.insert(computeStructPadding(*toDataType(type)));
  structPaddings.erase(Padding());
  for (const Padding& padding : structPaddings)
    index.addPadding(padding);
  if (!isOptimized)
    return;

  // An optimizer may split a struct copy or turn it into one integer store, so only the destination
  // identifies the struct.
  for (llvm::Function& function : module) {
    for (llvm::StoreInst* store : collectInstructions<llvm::StoreInst>(function))
      markWritePadding(*store, store->getPointerOperand(), store->getAlign(),
                       module.getDataLayout().getTypeStoreSize(store->getValueOperand()->getType()),
                       structPaddings);
    for (llvm::MemTransferInst* copy : collectInstructions<llvm::MemTransferInst>(function)) {
      const auto* size = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
      markWritePadding(*copy, copy->getRawDest(), copy->getDestAlign().valueOrOne(),
                       size != nullptr ? size->getZExtValue() : SourceIndex::kMaxStructBytes, structPaddings);
    }
  }
}

} // namespace clsim::spirv
