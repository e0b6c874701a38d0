// LLVM's SROA would hide bugs: it drops out-of-bounds accesses, and picks arbitrary values for uninitialized
// variables. This pass splits a variable into slices at the boundaries of its accesses, stores an opaque
// uninitialized value at its declaration, marks each load that may read that value, and then runs mem2reg.

#include "frontend/checked_calls.hpp"
#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"
#include "frontend/private_variable.hpp"
#include "frontend/tracing.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <cassert>
#include <map>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxPromotedBytes = 2048;

struct ConstantOffsetAccess {
  llvm::Instruction* instruction;
  std::uint64_t offset;
  llvm::Type* type;
  bool mayBeUninitialized = false; ///< Only for loads.
};

/// A range of at most 8 bytes of a variable, which no access boundary splits. It is promoted as one scalar.
struct Slice {
  std::uint64_t size;
  llvm::Type* type = nullptr;
  llvm::Instruction* firstStore = nullptr;
  bool mayBeReadUninitialized = false;
  llvm::AllocaInst* storage = nullptr;
};

class AllocaPromoter {
public:
  AllocaPromoter(Lowering& lowering, llvm::AllocaInst& storage)
      : lowering_(&lowering), storage_(&storage), layout_(&storage.getDataLayout()),
        size_(storage.getAllocationSize(*layout_)->getFixedValue()) {}

  /// Returns whether the variable can be promoted. Does not modify the IR, so that dominance queries stay
  /// cheap.
  bool analyze(const llvm::DominatorTree& dominators) {
    if (size_ > kMaxPromotedBytes || !collectUses(*storage_, 0))
      return false;
    splitIntoSlices();
    findUninitializedLoads(dominators);
    return true;
  }

  void rewrite(std::vector<llvm::AllocaInst*>& promotable) {
    IrEmitter entryEmitter(*lowering_, storage_);
    for (auto& [offset, slice] : slices_)
      if (slice.type != nullptr)
        promotable.push_back(slice.storage = entryEmitter.CreateAlloca(slice.type));
    if (llvm::any_of(accesses_,
                     [](const ConstantOffsetAccess& access) { return access.mayBeUninitialized; })) {
      object_ = describePrivate(*lowering_, *storage_);
      storeUninitialized(entryEmitter);
      for (llvm::Instruction* marker : lifetimeMarkers_) {
        IrEmitter ir(*lowering_, marker);
        storeUninitialized(ir);
      }
    }
    for (const ConstantOffsetAccess& access : accesses_) {
      IrEmitter ir(*lowering_, access.instruction);
      replaceAndErase(access.instruction, llvm::isa<llvm::LoadInst>(access.instruction)
                                              ? rewriteLoad(ir, access)
                                              : rewriteStore(ir, access));
    }
    for (llvm::Instruction* marker : lifetimeMarkers_)
      marker->eraseFromParent();
    for (const auto& [tracedPointer, offset] : tracedAddresses_)
      replaceAndErase(tracedPointer, entryEmitter.getInt64(getTracedAddress(*lowering_, *storage_, offset)));
    for (llvm::Instruction* address : llvm::reverse(addresses_))
      address->eraseFromParent();
    lowering_->privateVariables.erase(storage_);
    storage_->eraseFromParent();
  }

private:
  /// Records the transitive uses of `address`, which is at `offset` in the variable. Returns false if one
  /// prevents promotion.
  bool collectUses(llvm::Instruction& address, std::uint64_t offset) {
    for (llvm::Use& use : address.uses()) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      llvm::APInt elementOffset(64, 0);
      auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(user);
      if (llvm::isa<llvm::AddrSpaceCastInst>(user) ||
          (element && element->accumulateConstantOffset(*layout_, elementOffset))) {
        addresses_.push_back(user);
        if (!collectUses(*user, offset + elementOffset.getZExtValue()))
          return false;
      } else if (user->isLifetimeStartOrEnd()) {
        lifetimeMarkers_.push_back(user);
      } else if (isTracedAddress(*lowering_, *user)) {
        tracedAddresses_.emplace_back(user, offset);
      } else if (llvm::isa<llvm::LoadInst>(user) ||
                 (llvm::isa<llvm::StoreInst>(user) && use.getOperandNo() == 1)) {
        llvm::Type* type = llvm::getLoadStoreType(user);
        if (offset > size_ || layout_->getTypeStoreSize(type) > size_ - offset || type->isAggregateType() ||
            getLaneSize(type) > 8 || !llvm::isAligned(llvm::getLoadStoreAlignment(user), offset))
          return false;
        accesses_.push_back({user, offset, type});
      } else {
        return false;
      }
    }
    return true;
  }

  [[nodiscard]] std::uint64_t getLaneSize(llvm::Type* type) const {
    return layout_->getTypeStoreSize(type->getScalarType());
  }

  [[nodiscard]] auto getSlices(std::uint64_t offset, std::uint64_t size) {
    return llvm::make_range(slices_.lower_bound(offset), slices_.lower_bound(offset + size));
  }

  [[nodiscard]] auto getAccessedSlices(const ConstantOffsetAccess& access) {
    return getSlices(access.offset, layout_->getTypeStoreSize(access.type));
  }

  void splitIntoSlices() {
    std::vector<bool> isBoundary(size_ + 1);
    for (const ConstantOffsetAccess& access : accesses_)
      for (std::uint64_t laneOffset = 0; laneOffset <= layout_->getTypeStoreSize(access.type);
           laneOffset += getLaneSize(access.type))
        isBoundary[access.offset + laneOffset] = true;
    for (std::uint64_t offset = 0; offset < size_;) {
      std::uint64_t size = 1;
      while (size < 8 && offset + size < size_ && !isBoundary[offset + size])
        ++size;
      offset += slices_.try_emplace(offset, Slice{std::bit_floor(size)}).first->second.size;
    }
    for (const ConstantOffsetAccess& access : accesses_)
      for (auto& [offset, slice] : getAccessedSlices(access)) {
        const bool isFullLane = slice.size == getLaneSize(access.type);
        if (slice.type == nullptr || (isFullLane && slice.type->isIntegerTy()))
          slice.type = isFullLane ? access.type->getScalarType()
                                  : llvm::Type::getIntNTy(access.type->getContext(), 8 * slice.size);
      }
  }

  void findUninitializedLoads(const llvm::DominatorTree& dominators) {
    const auto isDominatedByMarkers = [&](const llvm::Instruction* store) {
      return llvm::all_of(lifetimeMarkers_,
                          [&](auto* marker) { return dominators.dominates(marker, store); });
    };
    for (const ConstantOffsetAccess& access : accesses_)
      if (llvm::isa<llvm::StoreInst>(access.instruction) && isDominatedByMarkers(access.instruction))
        for (auto& [offset, slice] : getAccessedSlices(access))
          if (slice.firstStore == nullptr || dominators.dominates(access.instruction, slice.firstStore))
            slice.firstStore = access.instruction;
    for (ConstantOffsetAccess& access : accesses_)
      if (llvm::isa<llvm::LoadInst>(access.instruction))
        for (auto& [offset, slice] : getAccessedSlices(access))
          if (slice.firstStore == nullptr || !dominators.dominates(slice.firstStore, access.instruction))
            access.mayBeUninitialized = slice.mayBeReadUninitialized = true;
  }

  void storeUninitialized(IrEmitter& ir) {
    const std::vector<bool> padding = computeInitializedPadding(*object_.type);
    for (auto& [offset, slice] : slices_)
      if (slice.mayBeReadUninitialized) {
        const bool isPadding = offset < padding.size() && padding[offset];
        ir.CreateStore(
            ir.fromWord(isPadding ? static_cast<llvm::Value*>(ir.getInt64(0)) : callUninitialized(ir),
                        slice.type),
            slice.storage);
      }
  }

  static llvm::Value* reinterpret(IrEmitter& ir, llvm::Value* value, llvm::Type* type) {
    return value->getType() == type ? value : ir.fromWord(ir.toWord(value), type);
  }

  llvm::Value* loadSlice(IrEmitter& ir, const ConstantOffsetAccess& access, std::uint64_t offset,
                         const Slice& slice) {
    llvm::Value* value = ir.CreateLoad(slice.type, slice.storage);
    if (!access.mayBeUninitialized || !slice.mayBeReadUninitialized)
      return value;
    auto& site = ir.addSite<op::FirstLoad>();
    site.variable = object_.name;
    site.text = object_.name + getMemberPath(*object_.type, static_cast<std::int64_t>(offset), slice.size);
    site.declaration = object_.declaration;
    return ir.fromWord(ir.emitOperation(site, {value}).front(), slice.type);
  }

  llvm::Value* rewriteLoad(IrEmitter& ir, const ConstantOffsetAccess& access) {
    const std::uint64_t laneSize = getLaneSize(access.type);
    Values lanes;
    for (std::uint64_t laneOffset = access.offset;
         laneOffset < access.offset + layout_->getTypeStoreSize(access.type); laneOffset += laneSize) {
      llvm::Value* lane = nullptr;
      for (auto& [offset, slice] : getSlices(laneOffset, laneSize)) {
        llvm::Value* part = loadSlice(ir, access, offset, slice);
        lane = lane == nullptr
                   ? part
                   : ir.CreateOr(ir.toWord(lane), ir.CreateShl(ir.toWord(part), 8 * (offset - laneOffset)));
      }
      assert(lane != nullptr && "a slice starts at every lane boundary");
      lanes.push_back(reinterpret(ir, lane, access.type->getScalarType()));
    }
    llvm::Value* value = ir.combineLanes(lanes, access.type);
    traceRegister(ir, *storage_, access.offset, value, false);
    return value;
  }

  llvm::Value* rewriteStore(IrEmitter& ir, const ConstantOffsetAccess& access) {
    const std::uint64_t laneSize = getLaneSize(access.type);
    std::uint64_t laneOffset = access.offset;
    for (llvm::Value* lane : ir.extractLanes(access.instruction->getOperand(0))) {
      for (auto& [offset, slice] : getSlices(laneOffset, laneSize)) {
        llvm::Value* part =
            offset == laneOffset ? lane : ir.CreateLShr(ir.toWord(lane), 8 * (offset - laneOffset));
        ir.CreateStore(reinterpret(ir, part, slice.type), slice.storage);
      }
      laneOffset += laneSize;
    }
    traceRegister(ir, *storage_, access.offset, access.instruction->getOperand(0), true);
    return nullptr;
  }

  Lowering* lowering_;
  llvm::AllocaInst* storage_;
  const llvm::DataLayout* layout_;
  std::uint64_t size_;
  MemoryObject object_;
  std::vector<ConstantOffsetAccess> accesses_;
  llvm::SmallVector<llvm::Instruction*, 1> lifetimeMarkers_;
  llvm::SmallVector<llvm::Instruction*> addresses_;
  std::vector<std::pair<llvm::Instruction*, std::uint64_t>> tracedAddresses_;
  std::map<std::uint64_t, Slice> slices_;
};

} // namespace

void promotePrivates(Lowering& lowering) {
  llvm::DominatorTree dominators(*lowering.function);
  // Promoting a pointer variable may expose constant-offset accesses to its pointee.
  for (bool changed = true; changed;) {
    std::vector<AllocaPromoter> promoters;
    for (llvm::AllocaInst* storage : collectInstructions<llvm::AllocaInst>(*lowering.function))
      if (AllocaPromoter promoter(lowering, *storage); promoter.analyze(dominators))
        promoters.push_back(std::move(promoter));
    std::vector<llvm::AllocaInst*> sliceAllocas;
    for (AllocaPromoter& promoter : promoters)
      promoter.rewrite(sliceAllocas);
    llvm::PromoteMemToReg(sliceAllocas, dominators);
    changed = !promoters.empty();
  }
}

} // namespace clsim
