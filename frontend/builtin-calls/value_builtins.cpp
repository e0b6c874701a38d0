// Dispatches a built-in that computes a value to its family, and applies the function tables of builtins/ per
// lane.

#include "clsim/error.hpp"
#include "frontend/builtin-calls/vector_lane.hpp"

#include <algorithm>
#include <array>

namespace clsim {
namespace {

llvm::Value* lowerTableFunction(BuiltinCall& call, std::string_view name, llvm::Type* type) {
  const Scalar scalar = call.parameters.front().shape.scalar;
  const PureFunction function =
      getScalarInfo(scalar).isFloat ? findMathFunction(name, scalar) : findIntegerFunction(name, scalar);
  return mapLanes(call, type,
                  [&](const VectorLane& lane) { return callPureOnLane(function, call.name, lane); });
}

/// A built-in that returns one result, and stores a second through its last argument.
struct TwoResultBuiltin {
  std::string_view name;
  std::string_view returnedFunction;
  std::string_view storedFunction;
};

constexpr std::array<TwoResultBuiltin, 6> kTwoResultBuiltins = {{
    {"fract", "fract", "floor"},
    {"frexp", "frexp", "frexp.exponent"},
    {"lgamma_r", "lgamma", "lgamma.sign"},
    {"modf", "modf", "trunc"},
    {"remquo", "remainder", "remquo.quotient"},
    {"sincos", "sin", "cos"},
}};

llvm::Value* lowerTwoResults(BuiltinCall& call, const TwoResultBuiltin& builtin) {
  const ArgumentShape& target = call.parameters.back().shape;
  llvm::Type* storedType = call.resultType->getWithNewType(call.ir.getLlvmType(target.scalar));
  const llvm::Align alignment(llvm::PowerOf2Ceil(target.laneCount) * getScalarInfo(target.scalar).bytes);
  call.ir.CreateAlignedStore(lowerTableFunction(call, builtin.storedFunction, storedType),
                             call.arguments.back(), alignment);
  return lowerTableFunction(call, builtin.returnedFunction, call.resultType);
}

/// Removes `native_`, `half_` or `fast_` from `name`, so that these variants are lowered as the accurate
/// function.
std::string_view stripAccuracyPrefix(std::string_view name) {
  for (const std::string_view prefix : {"native_", "half_", "fast_"})
    if (name.starts_with(prefix))
      name.remove_prefix(prefix.size());
  return name;
}

} // namespace

llvm::Value* mapLanes(BuiltinCall& call, llvm::Type* type,
                      llvm::function_ref<llvm::Value*(const VectorLane&)> lower) {
  llvm::SmallVector<Values, 3> arguments;
  for (llvm::Value* argument : call.arguments)
    if (!argument->getType()->isPointerTy())
      arguments.push_back(call.ir.extractLanes(argument));

  Values results;
  for (unsigned index = 0; index < countVectorLanes(type); ++index) {
    VectorLane lane{
        call.ir, call.parameters.front().shape.scalar, {}, type->getScalarType(), type->isVectorTy()};
    for (const Values& lanes : arguments)
      lane.arguments.push_back(lanes[lanes.size() == 1 ? 0 : index]);
    results.push_back(lower(lane));
  }
  return call.ir.combineLanes(results, type);
}

llvm::Value* callPureOnLane(PureFunction function, std::string_view name, const VectorLane& lane) {
  if (function == nullptr)
    throw Unsupported("clsim lacks the built-in '" + std::string(name) + "' for type '" +
                      std::string(getScalarInfo(lane.type).name) + "'");
  return lane.ir.callPure(function, lane.arguments, lane.resultType);
}

BuiltinLowering findValueBuiltin(std::string_view name) {
  name = stripAccuracyPrefix(name);
  for (const auto find : {findArithmeticLowering, findRelationalLowering})
    if (const LaneLowering lower = find(name))
      return [lower](BuiltinCall& call) { return mapLanes(call, call.resultType, lower); };
  for (const auto find : {findVectorBuiltin, findConversionBuiltin, findIntegerExtensionBuiltin})
    if (BuiltinLowering lower = find(name))
      return lower;
  if (const auto* builtin = std::ranges::find(kTwoResultBuiltins, name, &TwoResultBuiltin::name);
      builtin != kTwoResultBuiltins.end())
    return [builtin](BuiltinCall& call) { return lowerTwoResults(call, *builtin); };
  if (findMathFunction(name, Scalar::Float) != nullptr || findIntegerFunction(name, Scalar::Int) != nullptr)
    return [](BuiltinCall& call) {
      return lowerTableFunction(call, stripAccuracyPrefix(call.name), call.resultType);
    };
  return {};
}

} // namespace clsim
