// Decodes checked IR into virtual instructions. Every value gets its own virtual register, except that a
// no-op cast shares its operand's.

#include "clsim/error.hpp"
#include "frontend/checked_ir.hpp"
#include "interpreter/arithmetic_handlers.hpp"
#include "interpreter/assembler.hpp"
#include "interpreter/interpreter.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

namespace clsim {
namespace {

[[noreturn]] void throwUnsupported(const llvm::Value& value) {
  std::string text;
  llvm::raw_string_ostream(text) << value;
  throw Unsupported("clsim cannot simulate an operation that this kernel needs: " + text);
}

ValueType getValueType(const llvm::Value& value) {
  const llvm::Type& type = *value.getType();
  const unsigned bits = type.getScalarSizeInBits();
  if (type.isFloatTy() || type.isDoubleTy())
    return type.isFloatTy() ? ValueType::F32 : ValueType::F64;
  if (bits == 1)
    return ValueType::I8;
  if (type.isVectorTy() || bits < 8 || bits > 64 || !std::has_single_bit(bits))
    throwUnsupported(value);
  return static_cast<ValueType>(std::countr_zero(bits / 8));
}

bool isBoolean(const llvm::Value& value) {
  return value.getType()->isIntegerTy(1);
}

class Decoder {
public:
  Decoder(const KernelModel& kernel, RegisterCode& code) : kernel_(kernel), code_(code) {}

  void decodeFunction(const llvm::Function& function) {
    const llvm::ReversePostOrderTraversal<const llvm::Function*> order(&function);
    const std::vector<const llvm::BasicBlock*> blocks(order.begin(), order.end());
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      labels_[blocks[i]] = startBlock();
      for (const llvm::Instruction& instruction : *blocks[i])
        if (instruction.isTerminator())
          decodeTerminator(instruction, i + 1 < blocks.size() ? blocks[i + 1] : nullptr);
        else if (!registers_.contains(&instruction))
          decodeValue(instruction);
    }
    for (const auto& [instIndex, targetIndex, block] : jumpFixups_)
      virtualInsts_[instIndex].targets[targetIndex] = labels_.at(block);
    assemble(std::move(virtualInsts_), fixedRegisters_, nextRegister_, kernel_, code_);
  }

private:
  std::uint32_t startBlock() {
    ++blockId_;
    return static_cast<std::uint32_t>(virtualInsts_.size());
  }

  Register getConstantRegister(Word bits) {
    const auto [entry, isNew] = constants_.try_emplace(bits, nextRegister_);
    if (isNew)
      fixedRegisters_.constants.emplace_back(nextRegister_++, bits);
    return entry->second;
  }

  Register getRegister(const llvm::Value* value) {
    if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(value))
      return getConstantRegister(integer->getValue().zextOrTrunc(64).getZExtValue());
    if (const auto* floatConstant = llvm::dyn_cast<llvm::ConstantFP>(value))
      return getConstantRegister(floatConstant->getValue().bitcastToAPInt().getZExtValue());
    if (llvm::isa<llvm::UndefValue>(value))
      return getConstantRegister(0);
    if (const auto entry = registers_.find(value); entry != registers_.end())
      return entry->second;
    if (!llvm::isa<llvm::PHINode>(value))
      throwUnsupported(*value);
    return registers_[value] = nextRegister_++;
  }

  VirtualInstruction& emitInstruction(Handler handler, std::vector<Register> operands,
                                      std::uint32_t resultCount = 0) {
    VirtualInstruction& virtualInst =
        virtualInsts_.emplace_back(VirtualInstruction{.handler = handler,
                                                      .block = blockId_,
                                                      .operands = std::move(operands),
                                                      .result = nextRegister_,
                                                      .resultCount = resultCount});
    nextRegister_ += resultCount;
    return virtualInst;
  }

  Register emitComputation(const llvm::Value& original, Handler handler, std::vector<Register> operands) {
    if (handler == nullptr)
      throwUnsupported(original);
    return emitInstruction(handler, std::move(operands), 1).result;
  }

  std::vector<Register> getRegisters(llvm::User::const_op_range values) {
    std::vector<Register> registers;
    for (const llvm::Value* value : values)
      registers.push_back(getRegister(value));
    return registers;
  }

  Register emitLowestBit(const llvm::Value& original, Register word) {
    return emitComputation(original, findArithmeticHandler("and", ValueType::I64),
                           {word, getConstantRegister(1)});
  }

  /// Returns the register of `value`. A boolean is first sign-extended to 8 bits.
  Register getSignedOperand(const llvm::Value* value) {
    return isBoolean(*value) ? emitComputation(*value, findArithmeticHandler("sub", ValueType::I8),
                                               {getConstantRegister(0), getRegister(value)})
                             : getRegister(value);
  }

  /// Returns whether all bits of `value` above the lowest `bits` are known to be zero.
  bool isAlreadyTruncated(const llvm::Value* value, unsigned bits) const {
    const auto* result = llvm::dyn_cast<llvm::ExtractValueInst>(value);
    if (result == nullptr)
      return false;
    const Site& site = kernel_.sites[getSelector(*llvm::cast<llvm::CallInst>(result->getAggregateOperand()))];
    return (site.is<op::Load>() || site.is<op::Atomic>()) &&
           8 * getScalarInfo(asMemorySite(site)->type).bytes <= bits;
  }

  Register decodeCast(const llvm::CastInst& cast) {
    const llvm::Value* operand = cast.getOperand(0);
    const bool isTruncation = llvm::isa<llvm::TruncInst>(cast);
    if (llvm::isa<llvm::ZExtInst, llvm::BitCastInst>(cast) ||
        (isTruncation && isAlreadyTruncated(operand, cast.getType()->getScalarSizeInBits())))
      return getRegister(operand);
    if (isTruncation && isBoolean(cast))
      return emitLowestBit(cast, getRegister(operand));
    return emitComputation(
        cast, findConversionHandler(cast.getOpcodeName(), getValueType(*operand), getValueType(cast)),
        {llvm::isa<llvm::SExtInst, llvm::SIToFPInst>(cast) ? getSignedOperand(operand)
                                                           : getRegister(operand)});
  }

  Register decodeIntrinsic(const llvm::IntrinsicInst& call) {
    const std::string_view name = call.getCalledFunction()->getName().split('.').second.split('.').first;
    const Handler conversion =
        findConversionHandler(name, getValueType(*call.getArgOperand(0)), getValueType(call));
    return emitComputation(
        call, conversion != nullptr ? conversion : findArithmeticHandler(name, getValueType(call)),
        getRegisters(call.args()));
  }

  VirtualInstruction& emitCall(const llvm::CallInst& call, Handler handler, std::uint32_t resultCount) {
    VirtualInstruction& virtualInst =
        emitInstruction(handler, getRegisters(llvm::drop_begin(call.args())), resultCount);
    virtualInst.hasDetails = true;
    return virtualInst;
  }

  /// Fuses an overflow check with the addition, subtraction or multiplication that it guards.
  void decodeCheckedArithmetic(const llvm::CallInst& check, const op::CheckArithmetic& site,
                               Handler handler) {
    VirtualInstruction& virtualInst = emitCall(check, handler, 1);
    virtualInst.site = &site;
    const auto isInRegister = [&](const llvm::Value* value, Register expected) {
      return (llvm::isa<llvm::Constant>(value) || registers_.contains(value)) &&
             getRegister(value) == expected;
    };
    const unsigned opcode = std::array{llvm::Instruction::Add, llvm::Instruction::Sub,
                                       llvm::Instruction::Mul}[static_cast<std::size_t>(site.check)];
    const llvm::Instruction* next = check.getNextNode();
    const auto [left, right] = unpackOperands<op::CheckArithmetic>(virtualInst.operands);
    if (next->getOpcode() == opcode && next->getType()->isIntegerTy(8 * getScalarInfo(site.type).bytes) &&
        isInRegister(next->getOperand(0), left) && isInRegister(next->getOperand(1), right))
      registers_[next] = virtualInst.result;
  }

  void decodeOperation(const llvm::CallInst& call) {
    using namespace llvm::PatternMatch;
    const Site& site = kernel_.sites[getSelector(call)];
    if (site.is<op::CheckArithmetic>() && code_.decodedVariant == CodeVariant::AssumeDefined)
      if (const Handler handler = findCheckedArithmeticHandler(site.as<op::CheckArithmetic>()))
        return decodeCheckedArithmetic(call, site.as<op::CheckArithmetic>(), handler);
    VirtualInstruction& virtualInst = emitCall(call, nullptr, call.getType()->getArrayNumElements());
    virtualInst.site = &site;
    registers_[&call] = virtualInst.result;
    if (!acceptsIndexing(site, code_.decodedVariant))
      return;
    // The assembler removes the instructions that computed the offset, if they have no other use.
    llvm::Value* index = getNamedOperands<op::Load>(call).displacement;
    llvm::Value* inner = nullptr;
    if (const llvm::APInt* scale = nullptr;
        match(index, m_Mul(m_Value(inner), m_APInt(scale))) && scale->isIntN(32)) {
      virtualInst.indexing.scale = static_cast<std::uint32_t>(scale->getZExtValue());
      index = inner;
    }
    if (match(index, m_SExt(m_Value(inner))) && inner->getType()->isIntegerTy(32)) {
      virtualInst.indexing.isSignedInt = true;
      index = inner;
    }
    virtualInst.operands[kOperandIndices<op::Load>.displacement] = getRegister(index);
  }

  Register decodeInput(unsigned index) {
    if (index >= input::kFirstLaunchInput) {
      fixedRegisters_.launchInputs.emplace_back(nextRegister_, index);
      return nextRegister_++;
    }
    VirtualInstruction& virtualInst = emitInstruction(handlers::handleInput, {}, 1);
    virtualInst.immediate = index;
    return virtualInst.result;
  }

  Register decodeCall(const llvm::CallInst& call) {
    const std::optional<CheckedCallKind> kind = classifyCall(call);
    if (kind == CheckedCallKind::Input)
      return decodeInput(getSelector(call));
    if (kind == CheckedCallKind::Canonical)
      return emitComputation(call, findArithmeticHandler("canonical", getValueType(call)),
                             getRegisters(call.args()));
    if (kind == CheckedCallKind::Pure) {
      VirtualInstruction& virtualInst = emitCall(call, handlers::handlePureCall, 1);
      virtualInst.immediate = std::bit_cast<Word>(kernel_.pureFunctions[getSelector(call)]);
      return virtualInst.result;
    }
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call);
    if (intrinsic == nullptr)
      throwUnsupported(call);
    return decodeIntrinsic(*intrinsic);
  }

  VirtualInstruction& emitComparison(const llvm::CmpInst& comparison, bool isBranch) {
    const bool isGreater = llvm::CmpInst::getPredicateName(comparison.getPredicate()).contains('g');
    const llvm::StringRef predicate = llvm::CmpInst::getPredicateName(
        isGreater ? comparison.getSwappedPredicate() : comparison.getPredicate());
    const Handler handler =
        findComparisonHandler(predicate, getValueType(*comparison.getOperand(0)), isBranch);
    if (handler == nullptr)
      throwUnsupported(comparison);
    const auto operand = [&](unsigned i) {
      return comparison.isSigned() ? getSignedOperand(comparison.getOperand(i))
                                   : getRegister(comparison.getOperand(i));
    };
    return emitInstruction(handler, {operand(isGreater ? 1 : 0), operand(isGreater ? 0 : 1)},
                           isBranch ? 0 : 1);
  }

  Register decodeComputation(const llvm::Instruction& instruction) {
    if (const auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction))
      return decodeCast(*cast);
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
      return decodeCall(*call);
    if (const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(&instruction))
      return emitComparison(*comparison, false).result;
    if (const auto* result = llvm::dyn_cast<llvm::ExtractValueInst>(&instruction))
      return getRegister(result->getAggregateOperand()) + result->getIndices().front();
    if (llvm::isa<llvm::FreezeInst>(instruction))
      return getRegister(instruction.getOperand(0));
    if (llvm::isa<llvm::PHINode>(instruction))
      return getRegister(&instruction);
    const bool isSelect = llvm::isa<llvm::SelectInst>(instruction);
    const Register result =
        emitComputation(instruction,
                        findArithmeticHandler(instruction.getOpcodeName(),
                                              isSelect ? ValueType::I64 : getValueType(instruction)),
                        getRegisters(instruction.operands()));
    const bool mayCarry = isBoolean(instruction) && !isSelect && !instruction.isBitwiseLogicOp();
    return mayCarry ? emitLowestBit(instruction, result) : result;
  }

  void decodeValue(const llvm::Instruction& instruction) {
    if (classifyCall(instruction) == CheckedCallKind::Perform)
      return decodeOperation(llvm::cast<llvm::CallInst>(instruction));
    const Register result = decodeComputation(instruction);
    registers_[&instruction] = result;
  }

  /// Emits the parallel moves to the phis of `to`, and a jump unless `to` is the `next` block.
  void emitEdge(const llvm::BasicBlock* from, const llvm::BasicBlock* to, const llvm::BasicBlock* next) {
    std::vector<std::pair<Register, Register>> moves;
    for (const llvm::PHINode& phi : to->phis())
      if (const Register source = getRegister(phi.getIncomingValueForBlock(from));
          source != getRegister(&phi))
        moves.emplace_back(getRegister(&phi), source);
    const Handler move = findArithmeticHandler("move", ValueType::I64);
    llvm::DenseSet<Register> overwritten;
    for (auto& [target, source] : moves) {
      if (overwritten.contains(source))
        source = emitInstruction(move, {source}, 1).result;
      overwritten.insert(target);
    }
    for (const auto& [target, source] : moves) {
      VirtualInstruction& virtualInst = emitInstruction(move, {source});
      virtualInst.result = target;
      virtualInst.resultCount = 1;
      virtualInst.isPhiMove = true;
    }
    if (to != next) {
      jumpFixups_.emplace_back(virtualInsts_.size(), 0, to);
      emitInstruction(handlers::handleJump, {}).isJump = true;
    }
  }

  /// Points a jump of instruction `instIndex` at `to`. If `to` has phis, the edge is split by a block of
  /// moves.
  void setJumpTarget(std::size_t instIndex, std::size_t targetIndex, const llvm::BasicBlock* from,
                     const llvm::BasicBlock* to) {
    virtualInsts_[instIndex].isJump = true;
    if (to->phis().empty()) {
      jumpFixups_.emplace_back(instIndex, targetIndex, to);
    } else {
      virtualInsts_[instIndex].targets[targetIndex] = startBlock();
      emitEdge(from, to, nullptr);
    }
  }

  void decodeSwitch(const llvm::SwitchInst& switchInst) {
    std::map<Word, const llvm::BasicBlock*> cases;
    for (const auto& entry : switchInst.cases())
      cases[entry.getCaseValue()->getZExtValue()] = entry.getCaseSuccessor();
    std::vector<Register> operands;
    std::vector<const llvm::BasicBlock*> targets;
    for (const auto& [value, target] : cases) {
      operands.push_back(getConstantRegister(value));
      targets.push_back(target);
    }
    operands.push_back(getRegister(switchInst.getCondition()));
    targets.push_back(switchInst.getDefaultDest());
    emitInstruction(handlers::handleSwitch, std::move(operands)).hasDetails = true;
    const std::size_t first = virtualInsts_.size();
    for (std::size_t i = 0; i < targets.size(); ++i)
      emitInstruction(handlers::handleJump, {});
    for (std::size_t i = 0; i < targets.size(); ++i)
      setJumpTarget(first + i, 0, switchInst.getParent(), targets[i]);
  }

  void decodeTerminator(const llvm::Instruction& terminator, const llvm::BasicBlock* next) {
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(&terminator);
    if (const auto* switchInst = llvm::dyn_cast<llvm::SwitchInst>(&terminator)) {
      decodeSwitch(*switchInst);
    } else if (branch == nullptr) {
      emitInstruction(handlers::handleReturn, {});
    } else if (branch->isUnconditional()) {
      emitEdge(terminator.getParent(), branch->getSuccessor(0), next);
    } else {
      const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(branch->getCondition());
      if (comparison != nullptr && comparison->getParent() == terminator.getParent())
        emitComparison(*comparison, true);
      else
        emitInstruction(handlers::handleBranch, {getRegister(branch->getCondition())});
      const std::size_t instIndex = virtualInsts_.size() - 1;
      for (unsigned targetIndex = 0; targetIndex < 2; ++targetIndex)
        setJumpTarget(instIndex, targetIndex, terminator.getParent(), branch->getSuccessor(targetIndex));
    }
  }

  const KernelModel& kernel_;
  RegisterCode& code_;
  std::vector<VirtualInstruction> virtualInsts_;
  FixedRegisters fixedRegisters_;
  llvm::DenseMap<const llvm::Value*, Register> registers_;
  llvm::DenseMap<const llvm::BasicBlock*, std::uint32_t> labels_;
  /// The instruction index, target index and destination of each unresolved jump.
  std::vector<std::tuple<std::size_t, std::size_t, const llvm::BasicBlock*>> jumpFixups_;
  std::map<Word, Register> constants_;
  Register nextRegister_ = 0;
  std::uint32_t blockId_ = 0;
};

} // namespace

std::unique_ptr<KernelCode> decodeForInterpreter(const llvm::Function& function, const KernelModel& kernel,
                                                 CodeVariant variant) {
  auto code = std::make_unique<RegisterCode>();
  code->decodedVariant = variant;
  Decoder(kernel, *code).decodeFunction(function);
  return code;
}

} // namespace clsim
