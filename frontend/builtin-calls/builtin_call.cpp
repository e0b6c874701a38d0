#include "frontend/builtin-calls/builtin_call.hpp"

#include <llvm/Demangle/Demangle.h>

namespace clsim {
namespace {

/// Parses a demangled parameter type, such as "unsigned int vector[4] const AS1*".
BuiltinParameter parseParameter(llvm::StringRef text) {
  BuiltinParameter parameter;
  parameter.shape.isPointer = text.consume_back("*");
  llvm::SmallVector<llvm::StringRef> tokens;
  text.split(tokens, ' ');
  const bool isUnsigned = llvm::is_contained(tokens, "unsigned");
  for (llvm::StringRef token : tokens) {
    unsigned number = 0;
    if (token.consume_front("ocl_"))
      parameter.opaqueType = token;
    else if (token.consume_front("AS") && !token.getAsInteger(10, number))
      parameter.space = static_cast<AddressSpace>(number);
    else if (token.consume_front("vector[") && !token.consumeInteger(10, number))
      parameter.shape.laneCount = static_cast<std::uint8_t>(number);
    for (const ScalarInfo& row : kScalars)
      if (token == llvm::StringRef(row.name))
        parameter.shape.scalar = isUnsigned ? getIntegerScalar(row.bytes, false) : row.scalar;
  }
  return parameter;
}

struct DemangledSignature {
  std::string name;
  std::vector<BuiltinParameter> parameters;
};

DemangledSignature parseSignature(const llvm::Function& declaration) {
  const std::string demangledName = llvm::demangle(declaration.getName());
  const auto [name, parameterList] = llvm::StringRef(demangledName).split('(');
  DemangledSignature signature{.name = name.str()};
  llvm::SmallVector<llvm::StringRef> parameters;
  parameterList.rtrim(')').split(parameters, ", ", -1, /*KeepEmpty=*/false);
  for (const llvm::StringRef parameter : parameters)
    signature.parameters.push_back(parseParameter(parameter));
  return signature;
}

} // namespace

void forEachBuiltinCall(Lowering& lowering, llvm::function_ref<void(BuiltinCall&, llvm::CallInst&)> visit) {
  llvm::DenseMap<const llvm::Function*, DemangledSignature> signatures;
  for (llvm::CallInst* call : collectInstructions<llvm::CallInst>(*lowering.function)) {
    const auto* callee = llvm::cast<llvm::Function>(call->getCalledOperand());
    if (callee->isIntrinsic() || callee->getName().starts_with("clsim."))
      continue;
    const auto [signature, isNew] = signatures.try_emplace(callee);
    if (isNew)
      signature->second = parseSignature(*callee);
    IrEmitter ir(lowering, call);
    BuiltinCall builtinCall{signature->second.name, signature->second.parameters, Values(call->args()),
                            call->getType(), ir};
    visit(builtinCall, *call);
  }
}

} // namespace clsim
