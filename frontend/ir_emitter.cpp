#include "frontend/ir_emitter.hpp"

#include "clsim/error.hpp"
#include "core/pointer.hpp"
#include "frontend/checked_calls.hpp"
#include "frontend/debug_info.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <cassert>

namespace clsim {
namespace {

/// Returns the location of `instruction`. Compiler-generated code has no line, and uses that of the next
/// instruction that has one, or else the kernel's.
llvm::DebugLoc findNearestLocation(const llvm::Instruction* instruction) {
  constexpr unsigned kMaxLookahead = 64;
  const llvm::Instruction* next = instruction;
  for (unsigned step = 0; next != nullptr && step < kMaxLookahead; next = next->getNextNode(), ++step)
    if (next->getDebugLoc() && next->getDebugLoc().getLine() != 0)
      return next->getDebugLoc();
  llvm::DISubprogram* kernel = instruction->getFunction()->getSubprogram();
  return llvm::DILocation::get(kernel->getContext(), kernel->getLine(), 1, kernel);
}

} // namespace

IrEmitter::IrEmitter(Lowering& lowering, llvm::Instruction* insertBefore)
    : IRBuilder(insertBefore), lowering_(lowering) {
  assert(insertBefore->getFunction() == lowering.function &&
         "an emitter adds sites to the model of its own kernel");
  SetCurrentDebugLocation(findNearestLocation(insertBefore));
}

Values IrEmitter::extractLanes(llvm::Value* value) {
  if (!value->getType()->isVectorTy())
    return {value};
  Values lanes;
  for (unsigned lane = 0; lane < countVectorLanes(value->getType()); ++lane)
    lanes.push_back(CreateExtractElement(value, lane));
  return lanes;
}

llvm::Value* IrEmitter::combineLanes(llvm::ArrayRef<llvm::Value*> lanes, llvm::Type* type) {
  if (!type->isVectorTy())
    return lanes.front();
  llvm::Value* vector = llvm::Constant::getNullValue(type);
  for (unsigned lane = 0; lane < lanes.size(); ++lane)
    vector = CreateInsertElement(vector, lanes[lane], lane);
  return vector;
}

llvm::Type* IrEmitter::getLlvmType(Scalar scalar) {
  if (!getScalarInfo(scalar).isFloat)
    return getIntNTy(8 * getScalarInfo(scalar).bytes);
  return scalar == Scalar::Half ? getHalfTy() : scalar == Scalar::Float ? getFloatTy() : getDoubleTy();
}

llvm::Value* IrEmitter::toWord(llvm::Value* scalar) {
  llvm::Type* type = scalar->getType();
  if (type->isPointerTy())
    return CreatePtrToInt(scalar, getInt64Ty());
  return CreateZExtOrTrunc(CreateBitCast(scalar, getIntNTy(type->getScalarSizeInBits())), getInt64Ty());
}

llvm::Value* IrEmitter::fromWord(llvm::Value* word, llvm::Type* type) {
  if (type->isPointerTy())
    return CreateIntToPtr(word, type);
  return CreateBitCast(CreateZExtOrTrunc(word, getIntNTy(type->getScalarSizeInBits())), type);
}

llvm::Value* IrEmitter::emitSameObjectTest(llvm::Value* left, llvm::Value* right) {
  llvm::Value* first = toWord(left);
  return CreateIsNull(CreateLShr(CreateXor(first, toWord(right)), kObjectShift));
}

llvm::Value* IrEmitter::callPure(PureFunction function, llvm::ArrayRef<llvm::Value*> operands,
                                 llvm::Type* resultType) {
  const Values words = llvm::map_to_vector<8>(operands, [&](llvm::Value* value) { return toWord(value); });
  std::vector<PureFunction>& pureFunctions = lowering_.model.pureFunctions;
  const auto functionIndex =
      static_cast<unsigned>(llvm::find(pureFunctions, function) - pureFunctions.begin());
  if (functionIndex == pureFunctions.size())
    pureFunctions.push_back(function);
  return fromWord(clsim::callPure(*this, functionIndex, words), resultType);
}

void IrEmitter::setSourceExpression(Site& site, std::initializer_list<SourceIndex::Role> roles) {
  site.text.clear();
  setSiteLocation(site, getCurrentDebugLocation().get(), lowering_.index, roles);
}

void IrEmitter::setAccessExpression(Site& site, bool isWrite) {
  using enum SourceIndex::Role;
  if (isWrite)
    setSourceExpression(site, {Written, Called, Read});
  else
    setSourceExpression(site, {Read, Written, Called});
}

void IrEmitter::initializeSite(Site& site) {
  if (site.id >= origin::kMaxSites)
    throw Unsupported("clsim cannot simulate a kernel with more than a million accesses and checks");
  using enum SourceIndex::Role;
  switch (site.operation) {
  case Operation::Load:
  case Operation::FirstLoad:
  case Operation::Copy:
  case Operation::Store:
    setAccessExpression(site, site.is<op::Store>());
    break;
  case Operation::CheckArithmetic:
  case Operation::CheckDefined:
  case Operation::Probe:
    setSourceExpression(site, {Computed, Called, Read});
    break;
  default:
    setSourceExpression(site, {Called, Returning});
  }
}

Values IrEmitter::emitPerformCall(const Site& site, llvm::ArrayRef<llvm::Value*> operands,
                                  unsigned resultCount) {
  Values words = llvm::map_to_vector<8>(operands, [&](llvm::Value* value) { return toWord(value); });
  llvm::Value* call = callPerform(*this, site.id, words, resultCount);
  words.clear();
  for (unsigned i = 0; i < resultCount; ++i)
    words.push_back(CreateExtractValue(call, i));
  return words;
}

void IrEmitter::makeConditional(llvm::Value* condition, llvm::Instruction& instruction) {
  assert(condition->getType()->isIntegerTy(1) && "the condition of a branch must be an i1");
  const LoopId loop = lowering_.loopByBlock.at(GetInsertBlock());
  llvm::Instruction* next = &*GetInsertPoint();
  llvm::Instruction* end = llvm::SplitBlockAndInsertIfThen(condition, next, /*Unreachable=*/false);
  instruction.moveBefore(*end->getParent(), end->getIterator());
  lowering_.loopByBlock[instruction.getParent()] = loop;
  lowering_.loopByBlock[next->getParent()] = loop;
  SetInsertPoint(next->getParent(), next->getIterator());
}

bool isCompilerGeneratedLoad(const llvm::Value& value) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value);
  return load != nullptr && llvm::isa<llvm::AllocaInst>(load->getPointerOperand()) &&
         llvm::findDVRDeclares(load->getOperand(0)).empty();
}

llvm::Value* IrEmitter::emitSuccessorIndex(llvm::Instruction& terminator) {
  if (auto* branch = llvm::dyn_cast<llvm::BranchInst>(&terminator))
    return branch->isConditional() ? CreateNot(branch->getCondition()) : nullptr;
  // Clang implements a `break` or `return` out of a scope as a switch on a compiler-generated variable.
  auto* switchInst = llvm::dyn_cast<llvm::SwitchInst>(&terminator);
  if (switchInst == nullptr || isCompilerGeneratedLoad(*switchInst->getCondition()))
    return nullptr;
  llvm::SmallVector<const llvm::BasicBlock*> targets{switchInst->getDefaultDest()};
  llvm::Value* successorIndex = getInt32(0);
  for (const auto& label : switchInst->cases()) {
    const auto index = static_cast<unsigned>(llvm::find(targets, label.getCaseSuccessor()) - targets.begin());
    if (index == targets.size())
      targets.push_back(label.getCaseSuccessor());
    successorIndex = CreateSelect(CreateICmpEQ(switchInst->getCondition(), label.getCaseValue()),
                                  getInt32(index), successorIndex);
  }
  return successorIndex;
}

void IrEmitter::checkFitsInteger(llvm::Value* value, Scalar target) {
  if (value->getType()->isHalfTy())
    value = CreateFPExt(value, getFloatTy());
  auto& site = addSite<op::CheckArithmetic>();
  site.check = ArithmeticCheck::FloatToInteger;
  site.type = toFloatScalar(*value->getType());
  site.target = target;
  emitOperation(site, {.left = value, .right = getInt64(0)});
}

} // namespace clsim
