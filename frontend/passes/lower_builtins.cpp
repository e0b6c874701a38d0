// Replaces each call of a built-in with the checked IR from builtin-calls/, and rejects unsupported ones.

#include "frontend/builtin-calls/builtin_call.hpp"
#include "frontend/debug_info.hpp"
#include "frontend/lowering.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/IntrinsicInst.h>

#include <fmt/core.h>

namespace clsim {
namespace {

BuiltinLowering findBuiltin(std::string_view name) {
  for (const auto find : {findWorkItemBuiltin, findSynchronizationBuiltin, findAtomicBuiltin,
                          findCollectiveBuiltin, findValueBuiltin, findImageBuiltin, findPrintfBuiltin})
    if (BuiltinLowering lower = find(name))
      return lower;
  return nullptr;
}

[[noreturn]] void rejectBuiltin(const IrEmitter& ir, llvm::StringRef name) {
  std::string feature = fmt::format("the built-in '{}'", name.str());
  if (name.contains("pipe"))
    feature = "pipes";
  else if (name.contains("queue") || name.starts_with("ndrange_") || name.starts_with("__get_kernel_") ||
           name.ends_with("_event"))
    feature = "device-side enqueue";
  throwUnsupported(ir.getCurrentDebugLocation(), feature);
}

/// Returns the function name of `call` as written in the source. Within a macro, returns LLVM's name for the
/// intrinsic.
std::string getSourceName(const Lowering& lowering, const llvm::IntrinsicInst& call) {
  Site site;
  setSiteLocation(site, call.getDebugLoc(), lowering.index, {SourceIndex::Role::Called});
  return (site.text.empty() ? call.getCalledOperand()->getName()
                            : llvm::StringRef(site.text).split('(').first)
      .str();
}

/// Removes optimizer hints, keeps the intrinsics that later passes handle, and throws Unsupported for the
/// others.
void lowerIntrinsic(Lowering& lowering, llvm::IntrinsicInst& call) {
  switch (call.getIntrinsicID()) {
  case llvm::Intrinsic::expect:
  case llvm::Intrinsic::expect_with_probability:
    return replaceAndErase(&call, call.getArgOperand(0));
  case llvm::Intrinsic::is_constant:
    return replaceAndErase(&call, llvm::ConstantInt::getFalse(call.getContext()));
  case llvm::Intrinsic::prefetch:
  case llvm::Intrinsic::experimental_noalias_scope_decl:
    return replaceAndErase(&call, nullptr);
  case llvm::Intrinsic::lifetime_start:
  case llvm::Intrinsic::memcpy:
  case llvm::Intrinsic::memmove:
  case llvm::Intrinsic::memset:
  case llvm::Intrinsic::umin:
  case llvm::Intrinsic::umax:
  case llvm::Intrinsic::fabs:
  case llvm::Intrinsic::sqrt:
  case llvm::Intrinsic::fma:
  case llvm::Intrinsic::fmuladd:
  case llvm::Intrinsic::fptosi_sat:
  case llvm::Intrinsic::fptoui_sat:
    return;
  default:
    rejectBuiltin(IrEmitter(lowering, &call), getSourceName(lowering, call));
  }
}

} // namespace

void lowerBuiltins(Lowering& lowering) {
  for (llvm::IntrinsicInst* call : collectInstructions<llvm::IntrinsicInst>(*lowering.function))
    lowerIntrinsic(lowering, *call);
  llvm::StringMap<BuiltinLowering> lowerings;
  forEachBuiltinCall(lowering, [&](BuiltinCall& call, llvm::CallInst& instruction) {
    BuiltinLowering& lower = lowerings[call.name];
    if (!lower)
      lower = findBuiltin(call.name);
    if (!lower)
      rejectBuiltin(call.ir, call.name);
    lowering.model.builtinNames.emplace(call.name);
    llvm::Value* result = lower(call);
    // In SPIR-V, samplers and events are pointers.
    if (call.resultType->isPointerTy() && !result->getType()->isPointerTy())
      result = call.ir.fromWord(result, call.resultType);
    replaceAndErase(&instruction, result);
  });
}

} // namespace clsim
