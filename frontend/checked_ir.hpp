#pragma once

// Checked IR is what the engines run: one function of no arguments, over i1, i8, i16, i32, i64, half, float
// and double. It has no pointers, no memory instructions, no half arithmetic and no undefined behavior.
// Besides the intrinsics that a BuiltinLowering may use (except fmuladd), it calls only these:
//
//   i64       clsim.input(i32 index)             see namespace input
//   i64       clsim.pure(i32 function, i64...)   one of the model's pureFunctions
//   T         clsim.canonical.T(T)               the value, or the canonical NaN for any NaN
//   [N x i64] clsim.perform.N(i32 site, i64...)  the site's Operation; only extractvalue uses the result
//
// Sites and functions are referenced by index, so the code contains no host address and is identical in every
// process.

#include "core/kernel_model.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include <optional>

namespace clsim {

enum class CheckedCallKind : std::uint8_t { Input, Pure, Canonical, Perform, Uninitialized };

/// Returns which of the calls above `value` is, if any. Uninitialized is a placeholder for an uninitialized
/// i64, which trackDefinedness removes.
inline std::optional<CheckedCallKind> classifyCall(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  if (call == nullptr)
    return std::nullopt;
  llvm::StringRef name = call->getCalledOperand()->getName();
  if (!name.consume_front("clsim."))
    return std::nullopt;
  if (name.starts_with("perform"))
    return CheckedCallKind::Perform;
  if (name.starts_with("canonical"))
    return CheckedCallKind::Canonical;
  if (name == "uninitialized")
    return CheckedCallKind::Uninitialized;
  return name == "pure" ? CheckedCallKind::Pure : CheckedCallKind::Input;
}

/// Returns the constant first argument of an Input, Pure or Perform call.
inline std::uint64_t getSelector(const llvm::CallInst& call) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue();
}

/// Returns the site that `value` performs, or null if `value` is not a Perform call.
template <class Model>
auto* findPerformedSite(const llvm::Value& value, Model& model) {
  return classifyCall(value) == CheckedCallKind::Perform
             ? &model.sites[getSelector(llvm::cast<llvm::CallInst>(value))]
             : nullptr;
}

/// Returns the site that `value` performs if its operation is `Op`, and otherwise null.
template <class Op>
const Op* findSite(const llvm::Value& value, const KernelModel& model) {
  const Site* site = findPerformedSite(value, model);
  return site != nullptr && site->is<Op>() ? &site->as<Op>() : nullptr;
}

/// Returns the named operands of `call`, which performs an `Op`. Each operand occupies `wordsPerValue` words,
/// three in the TrackDefinedness variant, and `wordIndex` selects one of them.
template <class Op>
OperandStruct<Op, llvm::Value*> getNamedOperands(const llvm::CallInst& call, unsigned wordsPerValue = 1,
                                                 unsigned wordIndex = 0) {
  return makeOperands<Op>(
      [&](std::size_t index) { return call.getArgOperand(1 + index * wordsPerValue + wordIndex); });
}

/// Replaces an operand of the Perform `call` with `word`. `operandIndex` is a member of kOperandIndices.
inline void setOperand(llvm::CallInst& call, std::size_t operandIndex, llvm::Value* word) {
  call.setArgOperand(1 + operandIndex, word);
}

} // namespace clsim
