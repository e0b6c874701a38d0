// Does not use LLVM's textual IR, which is verbose and differs between LLVM versions.

#include "frontend/spirv/listing.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>

#include <fmt/ranges.h>
#include <llvm/ADT/SmallVectorExtras.h>

namespace clsim::spirv {
namespace {

constexpr unsigned kIndent = 4;

std::string formatValue(const llvm::Value& value);

std::string formatOperands(llvm::User::const_op_range operands) {
  return llvm::join(llvm::map_to_vector(operands, [](const llvm::Use& use) { return formatValue(*use); }),
                    ", ");
}

std::string formatValue(const llvm::Value& value) {
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&value))
    return getDemangledName(*function);
  if (value.hasName())
    return value.getName().str();
  if (llvm::isa<llvm::UndefValue>(value))
    return "undefined";
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value.getType());
      vector != nullptr && llvm::isa<llvm::ConstantData>(value)) {
    std::vector<std::string> lanes;
    for (unsigned lane = 0; lane < vector->getNumElements(); ++lane)
      lanes.push_back(formatValue(*llvm::cast<llvm::Constant>(value).getAggregateElement(lane)));
    return "(" + llvm::join(lanes, ", ") + ")";
  }
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&value))
    return llvm::toString(integer->getValue(), 10, integer->getBitWidth() > 1);
  if (const auto* floatConstant = llvm::dyn_cast<llvm::ConstantFP>(&value)) {
    llvm::SmallString<24> digits;
    floatConstant->getValueAPF().toString(digits);
    return digits.str().str();
  }
  const auto* user = llvm::dyn_cast<llvm::User>(&value);
  return user != nullptr && user->getNumOperands() > 0 ? "(" + formatOperands(user->operands()) + ")" : "0";
}

std::string formatInstruction(const llvm::Instruction& instruction) {
  const auto formatOperand = [&](unsigned index) { return formatValue(*instruction.getOperand(index)); };
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
    return fmt::format("{}({})", formatValue(*call->getCalledOperand()), formatOperands(call->args()));
  if (const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(&instruction))
    return fmt::format("compare {} {}", llvm::CmpInst::getPredicateName(comparison->getPredicate()).str(),
                       formatOperands(instruction.operands()));
  switch (instruction.getOpcode()) {
  case llvm::Instruction::Alloca:
    return "variable";
  case llvm::Instruction::Store:
    return fmt::format("store {} in {}", formatOperand(0), formatOperand(1));
  case llvm::Instruction::GetElementPtr:
    return fmt::format("address in {} at {}", formatOperand(0),
                       formatOperands(llvm::drop_begin(instruction.operands())));
  case llvm::Instruction::Br:
    return instruction.getNumSuccessors() == 1 ? "goto " + formatOperand(0)
                                               : fmt::format("if {} goto {} else {}", formatOperand(0),
                                                             formatValue(*instruction.getSuccessor(0)),
                                                             formatValue(*instruction.getSuccessor(1)));
  default:
    return llvm::StringRef(
               fmt::format("{} {}", instruction.getOpcodeName(), formatOperands(instruction.operands())))
        .rtrim()
        .str();
  }
}

} // namespace

std::string getDemangledName(const llvm::Function& function) {
  // A kernel keeps the name that the host uses, even if SYCL derived it from a mangled type.
  if (function.getCallingConv() == llvm::CallingConv::SPIR_KERNEL)
    return function.getName().str();
  return llvm::StringRef(llvm::demangle(function.getName())).split('(').first.str();
}

void assignValueNames(llvm::Function& function) {
  for (llvm::Argument& argument : function.args())
    if (!argument.hasName())
      argument.setName(fmt::format("arg{}", argument.getArgNo()));
  unsigned blockCount = 0;
  unsigned valueCount = 0;
  for (llvm::BasicBlock& block : function) {
    if (!block.hasName())
      block.setName(fmt::format("block{}", blockCount));
    ++blockCount;
    for (llvm::Instruction& instruction : block)
      if (!instruction.getType()->isVoidTy() &&
          (!instruction.hasName() || instruction.getName().starts_with(".")))
        instruction.setName(fmt::format("%{}", ++valueCount));
  }
}

std::string generateListing(llvm::Function& function, llvm::DISubprogram& scope) {
  std::vector<std::string> parameters;
  for (const llvm::Argument& argument : function.args())
    parameters.push_back(formatValue(argument));
  std::vector<std::string> lines{fmt::format("{}({})", formatValue(function), fmt::join(parameters, ", "))};
  for (llvm::BasicBlock& block : function) {
    if (!block.isEntryBlock())
      lines.push_back(formatValue(block) + ":");
    for (llvm::Instruction& instruction : block) {
      lines.push_back(std::string(kIndent, ' ') +
                      (instruction.hasName() ? formatValue(instruction) + " = " : "") +
                      formatInstruction(instruction));
      instruction.setDebugLoc(
          llvm::DILocation::get(function.getContext(), lines.size(), kIndent + 1, &scope));
    }
  }
  for (std::string& line : lines)
    std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return llvm::join(lines, "\n") + "\n";
}

} // namespace clsim::spirv
