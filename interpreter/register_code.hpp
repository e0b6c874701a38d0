#pragma once

// The interpreter's implementation of KernelCode.

#include "interpreter/instruction.hpp"
#include "runtime/kernel_code.hpp"

#include <deque>
#include <vector>

namespace clsim {

/// Registers that are never overwritten, so a fiber initializes them once for all its work-items.
struct FixedRegisters {
  std::vector<std::pair<Register, Word>> constants;
  /// Each register with the index of its launch-uniform input.
  std::vector<std::pair<Register, unsigned>> launchInputs;
};

/// A decoded kernel.
struct RegisterCode final : KernelCode {
  CodeVariant decodedVariant = CodeVariant::AssumeDefined;
  std::vector<Instruction> instructions;
  std::deque<InstructionDetails> details;
  std::deque<std::vector<Register>> operandLists;
  FixedRegisters fixedRegisters;
  std::uint32_t registerCount = 0;
  std::size_t maxOperationWords = 0; ///< The maximum operand and result words of any operation.

  [[nodiscard]] CodeVariant getVariant() const override { return decodedVariant; }
  [[nodiscard]] std::size_t getFrameBytes() const override { return registerCount * sizeof(Word); }
  [[nodiscard]] std::size_t getStackBytes() const override {
    return maxOperationWords * (sizeof(Word) + sizeof(Value));
  }

  void prepareFrame(Word* frame, std::span<const Word> inputs) const override {
    for (const auto& [target, bits] : fixedRegisters.constants)
      frame[target] = bits;
    for (const auto& [target, index] : fixedRegisters.launchInputs)
      frame[target] = inputs[index];
  }

  void run(WorkItem& item, Word* frame) const override {
    instructions.front().handler(instructions.data(), frame, item);
  }
};

} // namespace clsim
