// Replaces loads, stores and copies with runtime operations, and each pointer with an i64 base and offset.

#include "clsim/error.hpp"
#include "core/pointer.hpp"
#include "frontend/checked_ir.hpp"
#include "frontend/debug_info.hpp"
#include "frontend/ir_emitter.hpp"
#include "frontend/llvm_versions.hpp"
#include "frontend/lowering.hpp"
#include "frontend/module_contents.hpp"
#include "frontend/private_variable.hpp"
#include "frontend/tracing.hpp"

#include <llvm/IR/Dominators.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <fmt/core.h>
#include <llvm/Analysis/ValueTracking.h>

#include <cassert>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxPrivateBytes = std::uint64_t{4} << 20U;

/// A pointer split into the i64 that it was derived from and a byte offset. The base determines the bounds.
struct SplitPointer {
  llvm::Value* base = nullptr;
  llvm::Value* offset = nullptr;
  ObjectId object = 0; ///< 0 if the object is not known at compile time.
};

class MemoryLowering {
public:
  explicit MemoryLowering(Lowering& lowering)
      : lowering_(lowering), function_(*lowering.function), layout_(function_.getDataLayout()) {}

  void run() {
    ObjectId id = 0;
    for (const llvm::GlobalVariable* variable : collectProgramScopeGlobals(*function_.getParent()))
      lowering_.objectByPointer[variable] = ++id;
    for (llvm::GlobalVariable& variable : function_.getParent()->globals()) {
      variable.removeDeadConstantUsers();
      if (variable.getAddressSpace() == static_cast<unsigned>(AddressSpace::Local) && !variable.use_empty())
        lowering_.objectByPointer[&variable] = lowering_.addObject(describeGlobal(variable, lowering_.index));
    }
    addPrivateObjects();

    for (llvm::Instruction* instruction : collectInReversePostOrder(function_))
      if (instruction->getType()->isPointerTy() || llvm::any_of(instruction->operands(), isPointerOperand))
        lowerInstruction(*instruction);
      else if (classifyCall(*instruction) == CheckedCallKind::Perform)
        splitAtomicAddress(llvm::cast<llvm::CallInst>(*instruction));
    completePhis();
    for (llvm::Instruction* instruction : deadInstructions_)
      instruction->dropAllReferences();
    for (llvm::Instruction* instruction : deadInstructions_)
      instruction->eraseFromParent();
  }

private:
  static bool isPointerOperand(const llvm::Use& operand) {
    return operand->getType()->isPointerTy() && !llvm::isa<llvm::Function>(operand);
  }

  void addPrivateObjects() {
    const llvm::DominatorTree dominators(function_);
    KernelModel& model = lowering_.model;
    std::vector<llvm::AllocaInst*> unmarkedAllocas;
    for (llvm::AllocaInst* storage : collectInstructions<llvm::AllocaInst>(function_)) {
      MemoryObject object = describePrivate(lowering_, *storage);
      object.privateOffset = model.privateBytes;
      model.privateBytes += llvm::alignTo(object.size, 16);
      if (model.privateBytes > kMaxPrivateBytes)
        throw InputError(
            fmt::format("{}:{}: with '{}', a work-item needs {} bytes of private memory; the limit is {}",
                        object.declaration.file, object.declaration.line, object.name, model.privateBytes,
                        kMaxPrivateBytes));
      lowering_.objectByPointer[storage] = lowering_.addObject(std::move(object));
      traceObject(lowering_, *storage, lowering_.objectByPointer[storage]);
      // A temporary has no declaration, and `goto` or `switch` may jump past one.
      const auto markers = lowering_.privateVariables.lookup(storage).lifetimeMarkers;
      if (markers.empty() || !llvm::all_of(storage->uses(), [&](const llvm::Use& use) {
            return use.getUser() == markers.front() || dominators.dominates(markers.front(), use);
          }))
        unmarkedAllocas.push_back(storage);
    }
    for (llvm::AllocaInst* storage : unmarkedAllocas)
      IrEmitter(lowering_, storage->getNextNode()).CreateLifetimeStart(storage);
  }

  SplitPointer getAddress(IrEmitter& ir, const llvm::Value* pointer) {
    if (const auto cached = addresses_.find(pointer); cached != addresses_.end())
      return cached->second;
    if (const ObjectId object = lowering_.objectByPointer.lookup(pointer))
      return {ir.getInt64(makePointer(object)), ir.getInt64(0), object};
    if (llvm::isa<llvm::GlobalValue>(pointer))
      throw Unsupported("clsim does not simulate blocks or pointers to functions");
    return {ir.getInt64(0), ir.getInt64(0)};
  }

  llvm::Value* emitWord(IrEmitter& ir, llvm::Value* value) {
    if (!value->getType()->isPointerTy())
      return value;
    const SplitPointer address = getAddress(ir, value);
    return emitAdd(ir, address.base, address.offset);
  }

  static llvm::Value* emitAdd(IrEmitter& ir, llvm::Value* left, llvm::Value* right) {
    return left == ir.getInt64(0) ? right : right == ir.getInt64(0) ? left : ir.CreateAdd(left, right);
  }

  /// lowerBuiltins passes the full pointer of an atomic as its base. This splits it into base and
  /// displacement.
  void splitAtomicAddress(llvm::CallInst& call) {
    Site& site = *findPerformedSite(call, lowering_.model);
    if (!site.is<op::Atomic>())
      return;
    if (const auto found = addressByWord_.find(getNamedOperands<op::Atomic>(call).base);
        found != addressByWord_.end()) {
      site.as<op::Atomic>().object = found->second.object;
      setOperand(call, kOperandIndices<op::Atomic>.base, found->second.base);
      setOperand(call, kOperandIndices<op::Atomic>.displacement, found->second.offset);
    }
  }

  /// Returns the address of the object that all operands of `phiOrSelect` point into, if there is one. The
  /// instruction then selects among offsets, and otherwise among full pointers.
  std::optional<SplitPointer> findCommonObject(IrEmitter& ir, llvm::Instruction& phiOrSelect) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(&phiOrSelect, objects, nullptr, 0);
    if (objects.size() != 1 || lowering_.objectByPointer.lookup(objects.front()) == 0)
      return std::nullopt;
    return getAddress(ir, objects.front());
  }

  llvm::Value* emitSelectedOperand(IrEmitter& ir, llvm::Value* pointer, bool isOffset) {
    return isOffset ? getAddress(ir, pointer).offset : emitWord(ir, pointer);
  }

  SplitPointer lowerPhiOrSelect(IrEmitter& ir, llvm::Instruction& phiOrSelect) {
    const std::optional<SplitPointer> common = findCommonObject(ir, phiOrSelect);
    llvm::Value* selected = nullptr;
    if (llvm::isa<llvm::PHINode>(phiOrSelect))
      selected = ir.CreatePHI(ir.getInt64Ty(), phiOrSelect.getNumOperands());
    else
      selected = ir.CreateSelect(phiOrSelect.getOperand(0),
                                 emitSelectedOperand(ir, phiOrSelect.getOperand(1), common.has_value()),
                                 emitSelectedOperand(ir, phiOrSelect.getOperand(2), common.has_value()));
    return common ? SplitPointer{common->base, selected, common->object}
                  : SplitPointer{selected, ir.getInt64(0)};
  }

  SplitPointer deriveAddress(IrEmitter& ir, llvm::Instruction& pointer) {
    if (pointer.getOpcode() == llvm::Instruction::IntToPtr)
      return {ir.toWord(pointer.getOperand(0)), ir.getInt64(0), lowering_.objectByPointer.lookup(&pointer)};
    if (llvm::isa<llvm::PHINode, llvm::SelectInst>(pointer))
      return lowerPhiOrSelect(ir, pointer);
    SplitPointer address = getAddress(ir, pointer.getOperand(0));
    if (auto* element = llvm::dyn_cast<llvm::GEPOperator>(&pointer))
      for (auto step = llvm::gep_type_begin(element); step != llvm::gep_type_end(element); ++step)
        address.offset = emitAdd(ir, address.offset, emitStepOffset(ir, step));
    return address;
  }

  llvm::Value* emitStepOffset(IrEmitter& ir, const llvm::gep_type_iterator& step) {
    if (llvm::StructType* record = step.getStructTypeOrNull())
      return ir.getInt64(layout_.getStructLayout(record)->getElementOffset(
          llvm::cast<llvm::ConstantInt>(step.getOperand())->getZExtValue()));
    llvm::Value* index = ir.CreateSExtOrTrunc(step.getOperand(), ir.getInt64Ty());
    const std::uint64_t stride = step.getSequentialElementStride(layout_);
    return stride == 1 ? index : ir.CreateMul(index, ir.getInt64(stride));
  }

  template <class Op>
  Op& addMemorySite(IrEmitter& ir, llvm::Value* pointer) {
    Op& site = ir.addSite<Op>();
    site.object = getAddress(ir, pointer).object;
    site.space = site.object != 0 ? lowering_.model.objects[site.object].space
                                  : static_cast<AddressSpace>(pointer->getType()->getPointerAddressSpace());
    return site;
  }

  template <class Op>
  Op& addLoadOrStore(IrEmitter& ir, llvm::Instruction& access) {
    llvm::Type* type = llvm::getLoadStoreType(&access);
    const std::uint64_t laneBytes = layout_.getTypeStoreSize(type->getScalarType());
    if (type->isAggregateType() || !std::has_single_bit(laneBytes) || laneBytes > 8 || access.isAtomic())
      throwUnsupported(access.getDebugLoc(), "complex numbers, '_BitInt', or Clang's own atomic built-ins");
    Op& site = addMemorySite<Op>(ir, llvm::getLoadStorePointerOperand(&access));
    site.type = getIntegerScalar(laneBytes, false);
    site.laneCount = static_cast<std::uint16_t>(layout_.getTypeStoreSize(type) / laneBytes);
    site.alignment = llvm::getLoadStoreAlignment(&access).value();
    site.isVolatile = access.isVolatile();
    return site;
  }

  void lowerLoad(IrEmitter& ir, llvm::LoadInst& load) {
    const auto& site = addLoadOrStore<op::Load>(ir, load);
    const SplitPointer address = getAddress(ir, load.getPointerOperand());
    Values lanes = ir.emitOperation(site, {address.base, address.offset});
    if (load.getType()->isPointerTy()) {
      addresses_[&load] = {lanes.front(), ir.getInt64(0)};
      return;
    }
    for (llvm::Value*& lane : lanes)
      lane = ir.fromWord(lane, load.getType()->getScalarType());
    load.replaceAllUsesWith(ir.combineLanes(lanes, load.getType()));
  }

  void lowerStore(IrEmitter& ir, llvm::StoreInst& store) {
    auto& site = addLoadOrStore<op::Store>(ir, store);
    site.padding = getPaddingMetadata(store);
    const SplitPointer address = getAddress(ir, store.getPointerOperand());
    ir.emitOperation(site, {address.base, address.offset},
                     ir.extractLanes(emitWord(ir, store.getValueOperand())));
  }

  template <class Op>
  void lowerCopyOrFill(IrEmitter& ir, llvm::MemIntrinsic& call) {
    Op& site = addMemorySite<Op>(ir, call.getRawDest());
    site.alignment = call.getDestAlign().valueOrOne().value();
    site.isVolatile = call.isVolatile();
    site.padding = lowering_.getCopyPadding(call);
    llvm::Value* sourceOrByte = call.getArgOperand(1);
    if constexpr (std::is_same_v<Op, op::Copy>)
      site.sourceLoad = &addMemorySite<op::Load>(ir, sourceOrByte);
    ir.emitOperation(site, {emitWord(ir, call.getRawDest()), emitWord(ir, sourceOrByte), call.getLength()});
  }

  void lowerInstruction(llvm::Instruction& instruction) {
    IrEmitter ir(lowering_, &instruction);
    deadInstructions_.push_back(&instruction);
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      lowerLoad(ir, *load);
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      lowerStore(ir, *store);
    } else if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
      lowerCopyOrFill<op::Copy>(ir, *copy);
    } else if (auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&instruction)) {
      lowerCopyOrFill<op::Fill>(ir, *fill);
    } else if (instruction.isLifetimeStartOrEnd()) {
      auto& site = ir.addSite<op::Declare>();
      site.object = getAddress(ir, getLifetimeAlloca(instruction)).object;
      assert(site.object != 0 && "every alloca has an object");
      site.paddingMask = computeInitializedPadding(*lowering_.model.objects[site.object].type);
      ir.emitOperation(site);
    } else if (auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction)) {
      instruction.replaceAllUsesWith(ir.CreateICmp(comparison->getPredicate(),
                                                   emitWord(ir, comparison->getOperand(0)),
                                                   emitWord(ir, comparison->getOperand(1))));
    } else if (llvm::isa<llvm::PtrToIntInst>(instruction)) {
      llvm::Value* word = emitWord(ir, instruction.getOperand(0));
      addressByWord_[word] = getAddress(ir, instruction.getOperand(0));
      instruction.replaceAllUsesWith(ir.CreateZExtOrTrunc(word, instruction.getType()));
    } else if (llvm::isa<llvm::GetElementPtrInst, llvm::CastInst, llvm::SelectInst, llvm::PHINode>(
                   instruction)) {
      addresses_.insert_or_assign(&instruction, deriveAddress(ir, instruction));
    } else if (!llvm::isa<llvm::AllocaInst>(instruction)) {
      throwUnsupported(instruction.getDebugLoc(),
                       fmt::format("the operation '{}'", instruction.getOpcodeName()));
    }
  }

  void completePhis() {
    for (llvm::Instruction* instruction : deadInstructions_)
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction)) {
        const bool isOffset = addresses_[phi].object != 0;
        auto* word = llvm::cast<llvm::PHINode>(isOffset ? addresses_[phi].offset : addresses_[phi].base);
        for (llvm::BasicBlock* predecessor : phi->blocks()) {
          IrEmitter ir(lowering_, predecessor->getTerminator());
          const int existingIndex = word->getBasicBlockIndex(predecessor);
          word->addIncoming(
              existingIndex >= 0
                  ? word->getIncomingValue(existingIndex)
                  : emitSelectedOperand(ir, phi->getIncomingValueForBlock(predecessor), isOffset),
              predecessor);
        }
      }
  }

  Lowering& lowering_;
  llvm::Function& function_;
  const llvm::DataLayout& layout_;
  llvm::DenseMap<const llvm::Value*, SplitPointer> addresses_;
  llvm::DenseMap<const llvm::Value*, SplitPointer> addressByWord_;
  std::vector<llvm::Instruction*> deadInstructions_;
};

} // namespace

void lowerMemory(Lowering& lowering) {
  assert(lowering.function->arg_empty() && "bindArguments must run first");
  MemoryLowering(lowering).run();
}

} // namespace clsim
