#pragma once

// The JIT's view of the kernel, and of one operation's call, during binding.

#include "core/kernel_model.hpp"
#include "jit/group_loops.hpp"
#include "jit/runtime_calls.hpp"

#include <optional>

namespace clsim {

/// The kernel that the JIT is binding to the runtime, and its code generation state.
struct BindingContext {
  RuntimeCalls& calls;
  const KernelModel& model;
  CodeVariant variant;
  std::optional<GroupLoops> loops; ///< Set if the code uses group loops.

  [[nodiscard]] bool tracksDefinedness() const { return variant == CodeVariant::TrackDefinedness; }
  [[nodiscard]] llvm::Value* getPrivateData() const {
    return loops ? loops->privateData : calls.getParameter(KernelParameter::PrivateData);
  }
};

/// A checked IR call that performs an operation. It abstracts over the variant's number of words per value.
class OperationCall {
public:
  OperationCall(const BindingContext& context, llvm::CallInst& call);

  [[nodiscard]] const Site& getSite() const { return site_; }
  /// Returns the `bits` word of each operand.
  [[nodiscard]] const Words& getOperands() const { return operands_; }
  [[nodiscard]] std::size_t getResultCount() const { return resultWordCount_ / wordsPerValue_; }

  /// Emits a test of whether any operand has an undefined bit.
  [[nodiscard]] llvm::Value* emitUndefinedTest() const;
  /// Returns the result words for fully defined values with `bits`.
  [[nodiscard]] Words makeDefined(const Words& bits) const;
  /// Emits a call that performs the entire operation in the runtime, and returns the result words.
  [[nodiscard]] Words emitRuntimeCall() const;

private:
  RuntimeCalls& calls_;
  const Site& site_;
  unsigned wordsPerValue_;
  Words words_;
  Words operands_;
  std::size_t resultWordCount_;
};

} // namespace clsim
