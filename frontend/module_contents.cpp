#include "frontend/module_contents.hpp"

#include "clsim/error.hpp"
#include "core/pointer.hpp"
#include "frontend/debug_info.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <cstring>

#include <fmt/ranges.h>
#include <llvm/ADT/SetVector.h>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxVariableBytes = std::uint64_t{1} << 30U;

constexpr std::array<std::pair<std::string_view, ImageShape>, 8> kImageTypes = {{
    {"image1d_t", ImageShape::Image1D},
    {"image1d_buffer_t", ImageShape::Image1DBuffer},
    {"image1d_array_t", ImageShape::Image1DArray},
    {"image2d_t", ImageShape::Image2D},
    {"image2d_depth_t", ImageShape::Image2D},
    {"image2d_array_t", ImageShape::Image2DArray},
    {"image2d_array_depth_t", ImageShape::Image2DArray},
    {"image3d_t", ImageShape::Image3D},
}};

Parameter buildParameter(const llvm::Argument& argument, const SourceIndex& index) {
  const llvm::DISubprogram& function = *argument.getParent()->getSubprogram();
  const llvm::DIType* type = function.getType()->getTypeArray()[argument.getArgNo() + 1];
  const llvm::StringRef qualifiers = getArgumentInfo(argument, "kernel_arg_type_qual");
  const llvm::StringRef baseType = getArgumentInfo(argument, "kernel_arg_base_type");
  Parameter parameter{.name = getArgumentInfo(argument, "kernel_arg_name").str(),
                      .type = toDataType(type),
                      .typeName = getArgumentInfo(argument, "kernel_arg_type").str(),
                      .isConst = qualifiers.contains("const"),
                      .isVolatile = qualifiers.contains("volatile"),
                      .isRestrict = qualifiers.contains("restrict")};
  for (const llvm::DINode* node : function.getRetainedNodes())
    if (const auto* variable = llvm::dyn_cast<llvm::DILocalVariable>(node);
        variable != nullptr && variable->getArg() == argument.getArgNo() + 1)
      parameter.declaration = findDeclaration(*variable, index);

  const auto* image =
      std::ranges::find_if(kImageTypes, [&](auto& row) { return baseType == row.first.data(); });
  if (image != kImageTypes.end()) {
    const llvm::StringRef access = getArgumentInfo(argument, "kernel_arg_access_qual");
    parameter.kind = Parameter::Kind::Image;
    parameter.space = AddressSpace::Global;
    parameter.type = std::make_shared<DataType>();
    parameter.imageShape = image->second;
    parameter.imageAccess = access == "read_only"    ? AccessMode::ReadOnly
                            : access == "write_only" ? AccessMode::WriteOnly
                                                     : AccessMode::ReadWrite;
  } else if (baseType == "sampler_t") {
    parameter.kind = Parameter::Kind::Sampler;
  } else if (argument.getType()->isPointerTy() && !argument.hasByValAttr()) {
    parameter.kind = Parameter::Kind::Pointer;
    parameter.space = static_cast<AddressSpace>(argument.getType()->getPointerAddressSpace());
    parameter.type = getPointeeType(type);
  }
  return parameter;
}

std::optional<Size3> getSizeAttribute(const llvm::Function& kernel, llvm::StringRef name) {
  const llvm::MDNode* node = kernel.getMetadata(name);
  if (node == nullptr)
    return std::nullopt;
  Size3 size{};
  for (unsigned d = 0; d < 3; ++d)
    size[d] = llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(d))->getZExtValue();
  return size;
}

/// Serializes constants to bytes. Pointers to other variables use clsim's pointer encoding.
struct ConstantWriter {
  const llvm::DataLayout& layout;
  const std::vector<llvm::GlobalVariable*>& globals;

  void write(const llvm::Constant& constant, std::byte* destination) const {
    llvm::Type* type = constant.getType();
    if (constant.isNullValue() || llvm::isa<llvm::UndefValue>(constant))
      return;
    if (const auto* data = llvm::dyn_cast<llvm::ConstantDataSequential>(&constant)) {
      std::memcpy(destination, data->getRawDataValues().data(), data->getRawDataValues().size());
    } else if (llvm::isa<llvm::ConstantAggregate>(constant)) {
      auto* record = llvm::dyn_cast<llvm::StructType>(type);
      for (unsigned i = 0; i < constant.getNumOperands(); ++i) {
        const llvm::Constant& part = *constant.getAggregateElement(i);
        write(part, destination + (record != nullptr ? layout.getStructLayout(record)->getElementOffset(i)
                                                     : layout.getTypeAllocSize(part.getType()) * i));
      }
    } else {
      const Word word = evaluateScalar(constant);
      std::memcpy(destination, &word, std::min<std::size_t>(layout.getTypeStoreSize(type), sizeof word));
    }
  }

private:
  [[nodiscard]] Word evaluateScalar(const llvm::Constant& constant) const {
    if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&constant))
      return integer->getValue().zextOrTrunc(64).getZExtValue();
    if (const auto* floatConstant = llvm::dyn_cast<llvm::ConstantFP>(&constant))
      return floatConstant->getValue().bitcastToAPInt().getZExtValue();
    if (constant.isNullValue())
      return 0;
    if (const auto found = std::ranges::find(globals, &constant); found != globals.end())
      return makePointer(static_cast<ObjectId>(found - globals.begin() + 1));
    if (const auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(&constant)) {
      llvm::APInt offset(64, 0);
      const auto* element = llvm::dyn_cast<llvm::GEPOperator>(expression);
      if (expression->isCast() || (element != nullptr && element->accumulateConstantOffset(layout, offset)))
        return evaluateScalar(*expression->getOperand(0)) + offset.getZExtValue();
    }
    throw Unsupported("clsim does not simulate blocks or device-side enqueue, nor constants that hold the "
                      "address of a function or of local memory");
  }
};

/// Returns the OpenCL C name of the type in `hint`, whose operands are a value of the type and its
/// signedness.
std::string formatVecTypeHint(const llvm::MDNode& hint) {
  const llvm::Type* type = llvm::mdconst::extract<llvm::Constant>(hint.getOperand(0))->getType();
  const unsigned bits = type->getScalarSizeInBits();
  std::string name;
  if (type->isFPOrFPVectorTy())
    name = bits == 16 ? "half" : bits == 32 ? "float" : "double";
  else
    name = fmt::format("{}{}",
                       llvm::mdconst::extract<llvm::ConstantInt>(hint.getOperand(1))->isZero() ? "u" : "",
                       bits == 8    ? "char"
                       : bits == 16 ? "short"
                       : bits == 32 ? "int"
                                    : "long");
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector != nullptr ? name + std::to_string(vector->getNumElements()) : name;
}

/// Returns the transitive users of `variable`, including the functions that use it and their callers.
llvm::SmallSetVector<const llvm::Value*, 8> collectTransitiveUsers(const llvm::GlobalVariable& variable) {
  llvm::SmallSetVector<const llvm::Value*, 8> users;
  users.insert(&variable);
  for (std::size_t i = 0; i < users.size(); ++i)
    if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(users[i]))
      users.insert(instruction->getFunction());
    else
      users.insert(users[i]->user_begin(), users[i]->user_end());
  return users;
}

/// Returns whether `variable` occupies local memory of `kernel`. The kernel of an unused variable is known
/// only from Clang's "kernel.variable" name, which SPIR-V may not preserve.
bool ownsLocalVariable(const llvm::Function& kernel, const llvm::GlobalVariable& variable) {
  return variable.getAddressSpace() == static_cast<unsigned>(AddressSpace::Local) &&
         (variable.getName().starts_with(kernel.getName().str() + ".") ||
          collectTransitiveUsers(variable).contains(&kernel));
}

} // namespace

llvm::StringRef getArgumentInfo(const llvm::Argument& argument, llvm::StringRef kind) {
  const llvm::MDNode* entries = argument.getParent()->getMetadata(kind);
  return entries == nullptr
             ? ""
             : llvm::cast<llvm::MDString>(entries->getOperand(argument.getArgNo()))->getString();
}

KernelSignature buildKernelSignature(const llvm::Function& kernel, const SourceIndex& index) {
  const llvm::DISubprogram* subprogram = kernel.getSubprogram();
  if (subprogram == nullptr)
    throw Unsupported("clsim does not simulate device-side enqueue, nor kernels marked 'nodebug'");
  KernelSignature signature{
      .name = kernel.getName().str(),
      .requiredGroupSize = getSizeAttribute(kernel, "reqd_work_group_size"),
      .needsUniformGroups = kernel.getFnAttribute("uniform-work-group-size").getValueAsString() != "false",
      .declaration = {subprogram->getFilename().str(), subprogram->getLine(), 1}};
  if (const auto* entry = index.find(SourceIndex::Role::Declared, signature.declaration, signature.name))
    signature.declaration = entry->range;
  for (const llvm::Argument& argument : kernel.args())
    signature.parameters.push_back(buildParameter(argument, index));
  std::vector<std::string> attributes;
  for (const char* name : {"reqd_work_group_size", "work_group_size_hint"})
    if (const std::optional<Size3> size = getSizeAttribute(kernel, name))
      attributes.push_back(fmt::format("{}({})", name, fmt::join(*size, ",")));
  if (const llvm::MDNode* hint = kernel.getMetadata("vec_type_hint"))
    attributes.push_back(fmt::format("vec_type_hint({})", formatVecTypeHint(*hint)));
  if (const llvm::MDNode* size = kernel.getMetadata("intel_reqd_sub_group_size")) {
    signature.requiredSubGroupSize =
        llvm::mdconst::extract<llvm::ConstantInt>(size->getOperand(0))->getZExtValue();
    attributes.push_back(fmt::format("intel_reqd_sub_group_size({})", *signature.requiredSubGroupSize));
  }
  signature.attributes = fmt::to_string(fmt::join(attributes, " "));
  for (const llvm::GlobalVariable& variable : kernel.getParent()->globals())
    if (ownsLocalVariable(kernel, variable))
      signature.localBytes += kernel.getDataLayout().getTypeAllocSize(variable.getValueType());
  return signature;
}

std::vector<llvm::GlobalVariable*> collectProgramScopeGlobals(llvm::Module& module) {
  std::vector<llvm::GlobalVariable*> globals;
  for (llvm::GlobalVariable& variable : module.globals())
    if (variable.getAddressSpace() != static_cast<unsigned>(AddressSpace::Local) &&
        !variable.getName().starts_with("llvm."))
      globals.push_back(&variable);
  return globals;
}

const llvm::Instruction* findFirstUseInCode(const llvm::GlobalVariable& variable) {
  for (const llvm::Value* user : collectTransitiveUsers(variable))
    if (const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user))
      return instruction;
  return nullptr;
}

void requireVariablesDefined(const llvm::Module& module) {
  for (const llvm::GlobalVariable& variable : module.globals())
    if (const llvm::Instruction* use = variable.isDeclaration() ? findFirstUseInCode(variable) : nullptr)
      throw InputError(fmt::format("{}'{}' is used, but never defined", formatLocationPrefix(*use),
                                   variable.getName().str()));
}

MemoryObject describeGlobal(const llvm::GlobalVariable& variable, const SourceIndex& index) {
  const bool isLocal = variable.getAddressSpace() == static_cast<unsigned>(AddressSpace::Local);
  MemoryObject object{.name = "a literal",
                      .space = isLocal                 ? AddressSpace::Local
                               : variable.isConstant() ? AddressSpace::Constant
                                                       : AddressSpace::Global,
                      .size = variable.getDataLayout().getTypeAllocSize(variable.getValueType())};
  object.type = makeArrayType(makeScalarType(Scalar::Char), object.size);
  llvm::SmallVector<llvm::DIGlobalVariableExpression*, 1> debugExpressions;
  variable.getDebugInfo(debugExpressions);
  if (!debugExpressions.empty() && !debugExpressions.front()->getVariable()->getName().empty()) {
    const llvm::DIGlobalVariable& debugVariable = *debugExpressions.front()->getVariable();
    object.name = debugVariable.getName();
    object.type = toDataType(debugVariable.getType());
    object.declaration = findDeclaration(debugVariable, index);
  }
  return object;
}

std::vector<ProgramVariable> buildProgramVariables(llvm::Module& module, const SourceIndex& index) {
  const std::vector<llvm::GlobalVariable*> globals = collectProgramScopeGlobals(module);
  const ConstantWriter writer{module.getDataLayout(), globals};
  std::vector<ProgramVariable> variables;
  for (const llvm::GlobalVariable* global : globals) {
    ProgramVariable& variable = variables.emplace_back(describeGlobal(*global, index));
    if (variable.object.size > kMaxVariableBytes)
      throw InputError(fmt::format("'{}' takes {} bytes; a variable may take at most {}",
                                   variable.object.name, variable.object.size, kMaxVariableBytes));
    variable.initialBytes.resize(variable.object.size);
    if (global->hasInitializer())
      writer.write(*global->getInitializer(), variable.initialBytes.data());
  }
  return variables;
}

} // namespace clsim
