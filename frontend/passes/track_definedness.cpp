// Each value that may be undefined gets a shadow, with a 1 for each of its uninitialized bits, as in
// MemorySanitizer (Stepanov and Serebryany, CGO 2015). In the TrackDefinedness variant it also gets an
// origin. Propagation is exact for bitwise operations, shifts, selects and equality. Addition, subtraction
// and multiplication propagate an undefined bit to all higher bits, and other operations to the entire
// result.

#include "frontend/checked_calls.hpp"
#include "frontend/lowering.hpp"

#include <cassert>

namespace clsim {
namespace {

using llvm::Instruction;

class DefinednessInstrumenter {
public:
  DefinednessInstrumenter(llvm::Function& function, const KernelModel& model, CodeVariant variant)
      : function_(function), model_(model), tracksDefinedness_(variant == CodeVariant::TrackDefinedness),
        ir_(function.getContext()) {}

  void run() {
    const std::vector<Instruction*> instructions = collectInReversePostOrder(function_);
    findMaybeUndefinedValues(instructions);
    for (Instruction* instruction : instructions) {
      ir_.SetInsertPoint(instruction);
      if (classifyCall(*instruction) == CheckedCallKind::Perform)
        rewriteOperation(llvm::cast<llvm::CallInst>(*instruction));
      else if (maybeUndefined_.contains(instruction) && !llvm::isa<llvm::ExtractValueInst>(instruction))
        propagate(*instruction);
    }
    for (Instruction* instruction : instructions)
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(instruction);
          phi != nullptr && maybeUndefined_.contains(phi))
        completePhi(*phi);
    for (const auto& [instruction, replacement] : llvm::reverse(replacements_))
      replaceAndErase(instruction, replacement);
  }

private:
  struct Shadow {
    llvm::Value* bits;
    llvm::Value* origin;
  };

  [[nodiscard]] const Site& getSite(const llvm::Value& call) const {
    return model_.sites[getSelector(llvm::cast<llvm::CallInst>(call))];
  }

  void findMaybeUndefinedValues(const std::vector<Instruction*>& instructions) {
    std::vector<const llvm::User*> worklist;
    for (const Instruction* instruction : instructions) {
      const std::optional<CheckedCallKind> call = classifyCall(*instruction);
      if (call == CheckedCallKind::Uninitialized || (tracksDefinedness_ && call == CheckedCallKind::Perform &&
                                                     !getSite(*instruction).is<op::FirstLoad>()))
        worklist.push_back(instruction);
    }
    while (!worklist.empty()) {
      const llvm::User* value = worklist.back();
      worklist.pop_back();
      if (!maybeUndefined_.insert(value).second)
        continue;
      for (const llvm::User* user : value->users())
        if (!user->getType()->isVoidTy() &&
            (classifyCall(*user) != CheckedCallKind::Perform || getSite(*user).is<op::FirstLoad>()))
          worklist.push_back(user);
    }
  }

  llvm::IntegerType* getShadowType(const llvm::Value* value) {
    return ir_.getIntNTy(value->getType()->getScalarSizeInBits());
  }

  Shadow getShadow(const llvm::Value* value) {
    const auto found = shadows_.find(value);
    return found != shadows_.end() ? found->second
                                   : Shadow{llvm::ConstantInt::get(getShadowType(value), 0), ir_.getInt64(0)};
  }

  llvm::Value* getShadowBits(const llvm::Value* value) { return getShadow(value).bits; }
  llvm::Value* emitIsUndefined(const llvm::Value* value) { return ir_.CreateIsNotNull(getShadowBits(value)); }
  llvm::Value* emitAllBitsIf(llvm::Value* condition, const llvm::Value* value) {
    return ir_.CreateSExt(condition, getShadowType(value));
  }

  llvm::Value* combineOrigins(llvm::Value* left, llvm::Value* right) {
    if (left == ir_.getInt64(0) || right == ir_.getInt64(0))
      return left == ir_.getInt64(0) ? right : left;
    return ir_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, left, right);
  }

  llvm::Value* computeBinaryShadow(llvm::BinaryOperator& operation) {
    llvm::Value* left = operation.getOperand(0);
    llvm::Value* right = operation.getOperand(1);
    llvm::Value* combinedBits = ir_.CreateOr(getShadowBits(left), getShadowBits(right));
    // An undefined bit of one operand propagates unless a defined bit of the other determines the result.
    const auto maskDeterminedBits = [&](llvm::Value* leftIdentityBits, llvm::Value* rightIdentityBits) {
      return ir_.CreateAnd(combinedBits,
                           ir_.CreateAnd(ir_.CreateOr(leftIdentityBits, getShadowBits(left)),
                                         ir_.CreateOr(rightIdentityBits, getShadowBits(right))));
    };
    const auto propagateCarry = [&](llvm::Value* bits) { return ir_.CreateOr(bits, ir_.CreateNeg(bits)); };
    const auto emitIsDefinedZero = [&](llvm::Value* value) {
      return ir_.CreateIsNull(ir_.CreateOr(value, getShadowBits(value)));
    };
    switch (operation.getOpcode()) {
    case Instruction::And:
      return maskDeterminedBits(left, right);
    case Instruction::Or:
      return maskDeterminedBits(ir_.CreateNot(left), ir_.CreateNot(right));
    case Instruction::Xor:
      return combinedBits;
    case Instruction::Add:
    case Instruction::Sub:
      return propagateCarry(combinedBits);
    case Instruction::Mul:
      return ir_.CreateSelect(ir_.CreateOr(emitIsDefinedZero(left), emitIsDefinedZero(right)),
                              llvm::Constant::getNullValue(combinedBits->getType()),
                              propagateCarry(combinedBits));
    case Instruction::Shl:
    case Instruction::LShr:
    case Instruction::AShr:
      return ir_.CreateOr(ir_.CreateBinOp(operation.getOpcode(), getShadowBits(left), right),
                          emitAllBitsIf(emitIsUndefined(right), left));
    default:
      return emitAllBitsIf(ir_.CreateIsNotNull(combinedBits), left);
    }
  }

  llvm::Value* computeEqualityShadow(llvm::Value* left, llvm::Value* right) {
    llvm::Value* combinedBits = ir_.CreateOr(getShadowBits(left), getShadowBits(right));
    llvm::Value* knownDifference = ir_.CreateAnd(ir_.CreateXor(left, right), ir_.CreateNot(combinedBits));
    return ir_.CreateAnd(ir_.CreateIsNotNull(combinedBits), ir_.CreateIsNull(knownDifference));
  }

  llvm::Value* computeShadowBits(Instruction& instruction) {
    llvm::Value* first = instruction.getOperand(0);
    if (auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(&instruction))
      return computeBinaryShadow(*binary);
    if (llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst, llvm::BitCastInst>(instruction))
      return ir_.CreateIntCast(getShadowBits(first), getShadowType(&instruction),
                               llvm::isa<llvm::SExtInst>(instruction));
    if (auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
        comparison != nullptr && comparison->isEquality())
      return computeEqualityShadow(first, instruction.getOperand(1));
    llvm::Value* isAnyUndefined = ir_.getFalse();
    for (const llvm::Value* operand : instruction.operands())
      if (shadows_.contains(operand))
        isAnyUndefined = ir_.CreateOr(emitIsUndefined(operand), isAnyUndefined);
    return emitAllBitsIf(isAnyUndefined, &instruction);
  }

  Shadow computeSelectShadow(llvm::SelectInst& select) {
    llvm::Value* condition = select.getCondition();
    const Shadow ifTrue = getShadow(select.getTrueValue());
    const Shadow ifFalse = getShadow(select.getFalseValue());
    return {ir_.CreateOr(ir_.CreateSelect(condition, ifTrue.bits, ifFalse.bits),
                         emitAllBitsIf(getShadowBits(condition), &select)),
            combineOrigins(ir_.CreateSelect(condition, ifTrue.origin, ifFalse.origin),
                           getShadow(condition).origin)};
  }

  Shadow computeShadow(Instruction& instruction) {
    Shadow shadow{computeShadowBits(instruction), ir_.getInt64(0)};
    if (!tracksDefinedness_)
      return shadow;
    for (const llvm::Value* operand : instruction.operands())
      if (shadows_.contains(operand))
        shadow.origin = combineOrigins(shadow.origin, getShadow(operand).origin);
    // A defined value must have no origin, or that origin could later be reported for another undefined
    // value.
    const unsigned opcode = instruction.getOpcode();
    if (instruction.isShift() || opcode == Instruction::And || opcode == Instruction::Or ||
        opcode == Instruction::Mul || opcode == Instruction::ICmp ||
        (opcode == Instruction::Trunc && !llvm::isa<llvm::ExtractValueInst>(instruction.getOperand(0))))
      shadow.origin = ir_.CreateSelect(ir_.CreateIsNull(shadow.bits), ir_.getInt64(0), shadow.origin);
    return shadow;
  }

  void propagate(Instruction& instruction) {
    Shadow shadow{};
    if (classifyCall(instruction) == CheckedCallKind::Uninitialized) {
      shadow = {ir_.getInt64(~Word{0}), ir_.getInt64(origin::kNotYetRead)};
      replacements_.emplace_back(&instruction, ir_.getInt64(0));
    } else if (llvm::isa<llvm::PHINode>(instruction)) {
      shadow = {ir_.CreatePHI(getShadowType(&instruction), 2), ir_.CreatePHI(ir_.getInt64Ty(), 2)};
    } else if (auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
      shadow = computeSelectShadow(*select);
    } else {
      shadow = computeShadow(instruction);
    }
    shadows_[&instruction] = shadow;
  }

  void completePhi(llvm::PHINode& phi) {
    const Shadow shadow = getShadow(&phi);
    for (unsigned i = 0; i < phi.getNumIncomingValues(); ++i) {
      const Shadow incoming = getShadow(phi.getIncomingValue(i));
      llvm::cast<llvm::PHINode>(shadow.bits)->addIncoming(incoming.bits, phi.getIncomingBlock(i));
      llvm::cast<llvm::PHINode>(shadow.origin)->addIncoming(incoming.origin, phi.getIncomingBlock(i));
    }
  }

  void assignLoadOrigin(llvm::CallInst& call, const Site& site) {
    llvm::Value* value = getNamedOperands<op::FirstLoad>(call).value;
    Shadow shadow = getShadow(value);
    shadow.origin = ir_.CreateSelect(ir_.CreateICmpEQ(shadow.origin, ir_.getInt64(origin::kNotYetRead)),
                                     ir_.getInt64(origin::makeOrigin(site.id, 0, 0, true)), shadow.origin);
    replacements_.emplace_back(&call, nullptr);
    for (llvm::User* result : call.users()) {
      shadows_[result] = shadow;
      replacements_.emplace_back(llvm::cast<Instruction>(result), value);
    }
  }

  void addShadowOperands(llvm::CallInst& call, const Site& site) {
    llvm::SmallVector<llvm::Value*> operands;
    for (llvm::Value* operand : llvm::drop_begin(call.args())) {
      // The latch's operand is computed by clsim, so it is not a use of the loop state by the kernel.
      const Shadow shadow = getShadow(site.is<op::LoopLatch>() ? ir_.getInt64(0) : operand);
      operands.append({operand, shadow.bits, shadow.origin});
    }
    llvm::Value* results = callPerform(ir_, site.id, operands, 3 * call.getType()->getArrayNumElements());
    replacements_.emplace_back(&call, nullptr);
    for (llvm::User* user : call.users()) {
      auto* result = llvm::cast<llvm::ExtractValueInst>(user);
      const unsigned first = 3 * result->getIndices().front();
      shadows_[result] = {ir_.CreateExtractValue(results, first + 1),
                          ir_.CreateExtractValue(results, first + 2)};
      replacements_.emplace_back(result, ir_.CreateExtractValue(results, first));
    }
  }

  void rewriteOperation(llvm::CallInst& call) {
    const Site& site = getSite(call);
    if (site.is<op::FirstLoad>())
      return assignLoadOrigin(call, site);
    if (tracksDefinedness_)
      return addShadowOperands(call, site);
    if (!site.is<op::LoopLatch>())
      for (const llvm::Value* operand : call.args())
        if (shadows_.contains(operand))
          callPerform(ir_, model_.guardSite, {getShadowBits(operand)}, 0);
    if (site.is<op::CheckDefined>())
      replacements_.emplace_back(&call, nullptr);
  }

  llvm::Function& function_;
  const KernelModel& model_;
  bool tracksDefinedness_;
  llvm::IRBuilder<> ir_;
  llvm::DenseSet<const llvm::Value*> maybeUndefined_;
  llvm::DenseMap<const llvm::Value*, Shadow> shadows_;
  /// Applied in reverse order, so that a replacement that is itself replaced still exists.
  std::vector<std::pair<Instruction*, llvm::Value*>> replacements_;
};

} // namespace

void trackDefinedness(llvm::Function& function, const KernelModel& model, CodeVariant variant) {
  assert(model.sites[model.guardSite].is<op::GuardDefined>() && "finalizeControlFlow must run first");
  DefinednessInstrumenter(function, model, variant).run();
}

} // namespace clsim
