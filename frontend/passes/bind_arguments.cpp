// Converts a kernel to a function with no parameters, which reads its arguments through `clsim.input`.

#include "clsim/error.hpp"
#include "frontend/checked_calls.hpp"
#include "frontend/ir_emitter.hpp"
#include "frontend/lowering.hpp"

#include <llvm/IR/Module.h>

#include <cassert>

namespace clsim {
namespace {

void rejectUnsupportedHandle(const llvm::Type& type) {
  const llvm::StringRef name = type.getTargetExtName();
  if (name == "spirv.Pipe" || name == "spirv.ReserveId")
    throw Unsupported("clsim does not simulate pipes");
  if (name == "spirv.Queue" || name == "spirv.DeviceEvent")
    throw Unsupported("clsim does not simulate device-side enqueue");
}

/// Changes the type of image, sampler and event handles to i64, which has the same size. Built-in calls are
/// ill-typed until they are lowered.
void convertHandlesToWords(llvm::Function& function) {
  llvm::Type* wordType = llvm::Type::getInt64Ty(function.getContext());
  const auto convert = [&](llvm::Value& value) {
    if (value.getType()->isTargetExtTy()) {
      rejectUnsupportedHandle(*value.getType());
      value.mutateType(wordType);
    }
  };
  for (llvm::Argument& argument : function.args())
    convert(argument);
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    convert(instruction);
    for (llvm::Use& operand : instruction.operands())
      if (operand->getType()->isTargetExtTy() && llvm::isa<llvm::Constant>(operand))
        operand.set(llvm::Constant::getNullValue(wordType));
  }
}

/// Adds the memory object of a pointer, image or by-value struct `argument`, and returns its id. Returns 0
/// for other arguments.
ObjectId addParameterObject(Lowering& lowering, const llvm::Argument& argument) {
  const Parameter& parameter = lowering.model.signature.parameters[argument.getArgNo()];
  if (parameter.kind != Parameter::Kind::Image && parameter.kind != Parameter::Kind::Pointer &&
      !argument.hasByValAttr())
    return 0;
  return lowering.addObject({.name = parameter.name,
                             .space = argument.hasByValAttr() ? AddressSpace::Constant : parameter.space,
                             .type = parameter.type,
                             .parameterIndex = argument.getArgNo(),
                             .declaration = parameter.declaration});
}

/// Copies a by-value struct argument to private memory, because each work-item may modify its own copy.
llvm::Value* emitPrivateCopy(IrEmitter& ir, const llvm::Argument& argument, llvm::Value* source) {
  llvm::Type* type = argument.getParamByValType();
  llvm::AllocaInst* copy = ir.CreateAlloca(type);
  copy->setAlignment(argument.getParamAlign().valueOrOne());
  ir.CreateMemCpy(copy, copy->getAlign(), source, copy->getAlign(),
                  copy->getDataLayout().getTypeAllocSize(type));
  return copy;
}

} // namespace

void bindArguments(Lowering& lowering) {
  llvm::Function& kernel = *lowering.function;
  assert(kernel.arg_size() == lowering.model.signature.parameters.size() &&
         "the signature must describe this kernel");
  convertHandlesToWords(kernel);
  IrEmitter ir(lowering, &kernel.getEntryBlock().front());
  unsigned nextInput = input::kArguments;
  for (llvm::Argument& argument : kernel.args()) {
    const ObjectId object = addParameterObject(lowering, argument);
    lowering.model.parameterObjects.push_back(object);
    llvm::Type* type = argument.hasByValAttr() ? ir.getPtrTy(static_cast<unsigned>(AddressSpace::Constant))
                                               : argument.getType();
    Values lanes(countVectorLanes(type));
    for (llvm::Value*& lane : lanes)
      lane = ir.fromWord(callInput(ir, nextInput++), type->getScalarType());
    llvm::Value* value = ir.combineLanes(lanes, type);
    if (type->isPointerTy() && object != 0)
      lowering.objectByPointer[value] = object;
    argument.replaceAllUsesWith(argument.hasByValAttr() ? emitPrivateCopy(ir, argument, value) : value);
  }

  llvm::Function* body =
      llvm::Function::Create(llvm::FunctionType::get(ir.getVoidTy(), false),
                             llvm::GlobalValue::ExternalLinkage, "work_item", kernel.getParent());
  body->splice(body->end(), &kernel);
  body->setSubprogram(kernel.getSubprogram());
  lowering.function = body;
  for (llvm::Function& other : *body->getParent())
    if (&other != body && !other.isIntrinsic())
      other.deleteBody();
}

} // namespace clsim
