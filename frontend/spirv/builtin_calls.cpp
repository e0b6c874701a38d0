// SPIR-V has one instruction where OpenCL C has several built-ins, and the translator emits the most general
// of them. This restores the specific built-in where the difference matters.

#include "core/memory_order.hpp"
#include "frontend/lowering.hpp"
#include "frontend/spirv/import.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include <fmt/core.h>
#include <llvm/ADT/SmallVectorExtras.h>

namespace clsim::spirv {
namespace {

/// The two parts of a mangled name, such as "barrier" and "j".
struct MangledName {
  llvm::StringRef name;
  llvm::StringRef parameters;
};

MangledName parseMangledCallee(const llvm::CallInst& call) {
  const llvm::Function* callee = call.getCalledFunction();
  llvm::StringRef remainder = callee != nullptr && callee->isDeclaration() ? callee->getName() : "";
  std::size_t length = 0;
  if (!remainder.consume_front("_Z") || remainder.consumeInteger(10, length))
    return {};
  return {remainder.take_front(length), remainder.substr(length)};
}

llvm::CallInst* callBuiltin(llvm::IRBuilder<>& ir, MangledName callee, llvm::Type* result,
                            llvm::ArrayRef<llvm::Value*> arguments) {
  const auto types =
      llvm::map_to_vector(arguments, [](const llvm::Value* value) { return value->getType(); });
  return ir.CreateCall(
      ir.GetInsertBlock()->getModule()->getOrInsertFunction(
          fmt::format("_Z{}{}{}", callee.name.size(), callee.name.str(), callee.parameters.str()),
          llvm::FunctionType::get(result, types, false)),
      arguments);
}

bool isConstantEqualTo(const llvm::Value* value, unsigned expected) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value);
  return constant != nullptr && constant->equalsInt(expected);
}

/// Returns whether `call` may have been a legacy atomic such as `atomic_inc`, which is translated to a
/// relaxed atomic with work-group scope. Legacy atomics take no generic pointer, so the translator inserts a
/// cast named "*.as".
bool mayBeLegacyAtomic(const llvm::CallInst& call, llvm::StringRef name) {
  const unsigned firstOrder = name.contains("compare") ? 3 : 2;
  const auto isRelaxed = [](const llvm::Value* order) {
    return isConstantEqualTo(order, static_cast<unsigned>(MemoryOrder::Relaxed));
  };
  const llvm::Value* pointer = call.getArgOperand(0);
  return (name.contains("fetch") || name.contains("exchange")) &&
         isConstantEqualTo(*std::prev(call.arg_end()), kWorkGroupScope) &&
         std::all_of(call.arg_begin() + firstOrder, std::prev(call.arg_end()), isRelaxed) &&
         (llvm::isa<llvm::Constant>(pointer) || pointer->getName().rtrim("0123456789").ends_with(".as"));
}

/// OpenCL C writes `*expected` only if the exchange fails, but the translation always writes it back:
///  `copy = *expected; exchange(object, &copy, ...); *expected = copy;`
void writeBackOnlyOnFailure(llvm::CallInst& call) {
  auto* resultLoad = llvm::dyn_cast<llvm::LoadInst>(call.getNextNode());
  auto* writeBack =
      llvm::dyn_cast_or_null<llvm::StoreInst>(resultLoad != nullptr ? resultLoad->getNextNode() : nullptr);
  if (writeBack == nullptr || writeBack->getValueOperand() != resultLoad || !call.getType()->isIntegerTy(1))
    return;
  const auto copiesExpected = [&](const llvm::User* user) {
    const auto* load =
        llvm::isa<llvm::StoreInst>(user) ? llvm::dyn_cast<llvm::LoadInst>(user->getOperand(0)) : nullptr;
    return load != nullptr && load->getPointerOperand() == writeBack->getPointerOperand();
  };
  if (llvm::none_of(call.getArgOperand(1)->stripPointerCasts()->users(), copiesExpected))
    return;
  llvm::Instruction* onFailure = llvm::SplitBlockAndInsertIfElse(&call, writeBack->getIterator(), false);
  writeBack->moveBefore(*onFailure->getParent(), onFailure->getIterator());
}

void restoreAtomic(llvm::CallInst& call, llvm::StringRef name) {
  // Like every device, clsim gives the legacy atomics device scope, which is more than the specification
  // requires.
  if (llvm::Use& scope = *std::prev(call.arg_end()); mayBeLegacyAtomic(call, name))
    scope.set(llvm::ConstantInt::get(scope->getType(), kDeviceScope));
  else if (name.contains("compare"))
    writeBackOnlyOnFailure(call);
}

void restoreLegacyFence(llvm::CallInst& call) {
  for (const auto& [order, name] : {std::pair(MemoryOrder::Acquire, "read_mem_fence"),
                                    {MemoryOrder::Release, "write_mem_fence"},
                                    {MemoryOrder::AcquireRelease, "mem_fence"}})
    if (isConstantEqualTo(call.getArgOperand(1), static_cast<unsigned>(order)) &&
        isConstantEqualTo(call.getArgOperand(2), kWorkGroupScope)) {
      llvm::IRBuilder<> ir(&call);
      return replaceAndErase(&call, callBuiltin(ir, {name, "j"}, call.getType(), call.getArgOperand(0)));
    }
}

/// A module need not specify the signedness of an integer image, so this selects the built-in at run time
/// from the image's channel type.
void dispatchOnImageSignedness(llvm::CallInst& call, MangledName callee) {
  constexpr unsigned kUnsignedInt8 = 0x10DA; // CL_UNSIGNED_INT16 and CL_UNSIGNED_INT32 follow it.
  llvm::IRBuilder<> ir(&call);
  llvm::Value* type = callBuiltin(ir, {"get_image_channel_data_type", "14ocl_image2d_ro"}, ir.getInt32Ty(),
                                  call.getArgOperand(0));
  llvm::Instruction* ifUnsigned = nullptr;
  llvm::Instruction* ifSigned = nullptr;
  llvm::SplitBlockAndInsertIfThenElse(
      ir.CreateICmpULT(ir.CreateSub(type, ir.getInt32(kUnsignedInt8)), ir.getInt32(3)), call.getIterator(),
      &ifUnsigned, &ifSigned);
  llvm::BasicBlock* mergeBlock = call.getParent();
  call.moveBefore(*ifSigned->getParent(), ifSigned->getIterator());

  std::string parameters = callee.parameters.str();
  if (call.getType()->isVoidTy() && parameters.ends_with('i'))
    parameters.back() = 'j';
  else if (call.getType()->isVoidTy() && parameters.ends_with("S0_")) // The same type as the coordinates.
    parameters.replace(parameters.size() - 3, 3, "Dv4_j");
  ir.SetInsertPoint(ifUnsigned);
  llvm::CallInst* unsignedCall = callBuiltin(ir, {callee.name.drop_back().str() + "ui", parameters},
                                             call.getType(), llvm::SmallVector<llvm::Value*>(call.args()));
  if (call.getType()->isVoidTy())
    return;
  ir.SetInsertPoint(mergeBlock, mergeBlock->begin());
  llvm::PHINode* color = ir.CreatePHI(call.getType(), 2);
  call.replaceAllUsesWith(color);
  color->addIncoming(unsignedCall, unsignedCall->getParent());
  color->addIncoming(&call, call.getParent());
}

/// The translator keeps the SPIR-V names of dot products, such as "__spirv_SUDotAccSatKHR_Rint". This maps
/// those on four bytes to OpenCL C's packed dot products.
void restoreDotProduct(llvm::CallInst& call, llvm::StringRef signs, bool isAccumulating) {
  const unsigned operandCount = isAccumulating ? 3 : 2;
  llvm::IRBuilder<> ir(&call);
  if (call.arg_size() < operandCount || call.getType() != ir.getInt32Ty())
    return;
  llvm::SmallVector<llvm::Value*, 3> packedOperands;
  for (llvm::Value* operand : llvm::ArrayRef(call.arg_begin(), operandCount)) {
    if (operand->getType() != ir.getInt32Ty() &&
        operand->getType() != llvm::FixedVectorType::get(ir.getInt8Ty(), 4))
      return;
    packedOperands.push_back(ir.CreateBitCast(operand, ir.getInt32Ty()));
  }
  const std::string name = fmt::format("dot{}_4x8packed_{}", isAccumulating ? "_acc_sat" : "",
                                       signs == "U"   ? "uu_uint"
                                       : signs == "S" ? "ss_int"
                                                      : "su_int");
  replaceAndErase(&call, callBuiltin(ir,
                                     {name, !isAccumulating ? "jj"
                                            : signs == "U"  ? "jjj"
                                                            : "jji"},
                                     call.getType(), packedOperands));
}

void restoreCall(llvm::CallInst& call, SourceLanguage language) {
  const MangledName callee = parseMangledCallee(call);
  const llvm::StringRef name = callee.name;
  if (name == "work_group_barrier" && call.arg_size() == 2 &&
      isConstantEqualTo(call.getArgOperand(1), kWorkGroupScope)) {
    llvm::IRBuilder<> ir(&call);
    replaceAndErase(&call, callBuiltin(ir, {"barrier", "j"}, call.getType(), call.getArgOperand(0)));
  } else if (name == "atomic_work_item_fence" && call.arg_size() == 3) {
    if (language.isVersion1)
      restoreLegacyFence(call);
  } else if (name.starts_with("atomic_") && name.ends_with("_explicit") && call.arg_size() >= 4) {
    if (language.isOpenClC)
      restoreAtomic(call, name);
  } else if ((name == "read_imagei" || name == "write_imagei") && call.arg_size() >= 2) {
    dispatchOnImageSignedness(call, callee);
  } else if (const auto [prefix, remainder] = name.split("Dot");
             prefix == "__spirv_S" || prefix == "__spirv_U" || prefix == "__spirv_SU") {
    restoreDotProduct(call, prefix.rsplit('_').second, remainder.starts_with("AccSat"));
  }
}

/// In SPIR-V an id is a vector, so each use queries all three dimensions. This keeps only the query that is
/// used.
void scalarizeIdQueries(llvm::Function& function) {
  llvm::SmallVector<llvm::WeakTrackingVH> vectors;
  for (llvm::ExtractElementInst* use : collectInstructions<llvm::ExtractElementInst>(function)) {
    const auto* lane = llvm::dyn_cast<llvm::ConstantInt>(use->getIndexOperand());
    llvm::Value* vector = use->getVectorOperand();
    if (lane == nullptr || !llvm::isa<llvm::InsertElementInst>(vector))
      continue;
    auto* call =
        llvm::dyn_cast_or_null<llvm::CallInst>(llvm::findScalarElement(vector, lane->getZExtValue()));
    if (call != nullptr && parseMangledCallee(*call).name.starts_with("get_")) {
      replaceAndErase(use, call);
      vectors.emplace_back(vector);
    }
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(vectors);
}

} // namespace

void restoreBuiltinCalls(llvm::Function& function, SourceLanguage language) {
  scalarizeIdQueries(function);
  for (llvm::CallInst* call : collectInstructions<llvm::CallInst>(function))
    restoreCall(*call, language);
}

} // namespace clsim::spirv
