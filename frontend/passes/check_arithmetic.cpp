// Inserts run-time checks for signed overflow, division by zero and out-of-range float-to-integer conversion.

#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

namespace clsim {
namespace {

void emitLaneChecks(IrEmitter& ir, llvm::Instruction& operation, ArithmeticCheck check, bool isSigned) {
  const Values left = ir.extractLanes(operation.getOperand(0));
  const Values right = ir.extractLanes(operation.getOperand(1));
  auto& site = ir.addSite<op::CheckArithmetic>();
  site.check = check;
  site.type = getIntegerScalar(operation.getType()->getScalarSizeInBits() / 8, isSigned);
  for (std::size_t lane = 0; lane < left.size(); ++lane)
    ir.emitOperation(site, {left[lane], right[lane]});
}

bool isSafeDivisor(const llvm::Value& divisor) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(&divisor);
  return constant != nullptr && !constant->isZero() && !constant->isMinusOne();
}

void checkInstruction(Lowering& lowering, llvm::Instruction& instruction) {
  using llvm::Instruction;
  IrEmitter ir(lowering, &instruction);
  const unsigned opcode = instruction.getOpcode();
  if (opcode == Instruction::FPToSI || opcode == Instruction::FPToUI) {
    const unsigned bytes = instruction.getType()->getScalarSizeInBits() / 8;
    for (llvm::Value* lane : ir.extractLanes(instruction.getOperand(0)))
      ir.checkFitsInteger(lane, getIntegerScalar(bytes, opcode == Instruction::FPToSI));
  } else if (instruction.isIntDivRem() && !isSafeDivisor(*instruction.getOperand(1))) {
    const bool isDivision = opcode == Instruction::SDiv || opcode == Instruction::UDiv;
    emitLaneChecks(ir, instruction, isDivision ? ArithmeticCheck::Divide : ArithmeticCheck::Remainder,
                   opcode == Instruction::SDiv || opcode == Instruction::SRem);
  } else if ((opcode == Instruction::Add || opcode == Instruction::Sub || opcode == Instruction::Mul) &&
             instruction.hasNoSignedWrap()) {
    emitLaneChecks(ir, instruction,
                   opcode == Instruction::Add   ? ArithmeticCheck::Add
                   : opcode == Instruction::Sub ? ArithmeticCheck::Subtract
                                                : ArithmeticCheck::Multiply,
                   true);
  }
}

} // namespace

void checkArithmetic(Lowering& lowering) {
  for (llvm::Instruction* instruction : collectInstructions(*lowering.function))
    checkInstruction(lowering, *instruction);
}

} // namespace clsim
