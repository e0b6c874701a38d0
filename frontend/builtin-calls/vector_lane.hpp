#pragma once

// Shared declarations of the built-ins that compute values, most of which are lowered one vector lane at a
// time.

#include "frontend/builtin-calls/builtin_call.hpp"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <string_view>

namespace clsim {

/// One lane of a call to a lane-wise built-in.
struct VectorLane {
  IrEmitter& ir;
  Scalar type;            ///< The element type of the first argument.
  Values arguments;       ///< Excludes pointers. A scalar argument is broadcast to every lane.
  llvm::Type* resultType; ///< The result type of one lane.
  bool isPartOfVector;

  llvm::Value* operator[](unsigned index) const { return arguments[index]; }
  [[nodiscard]] bool isSigned() const { return getScalarInfo(type).isSigned; }
  [[nodiscard]] bool isFloat() const { return getScalarInfo(type).isFloat; }
  [[nodiscard]] unsigned getBitWidth() const { return 8 * getScalarInfo(type).bytes; }
};

using LaneLowering = llvm::Value* (*)(const VectorLane& lane);

/// Builds a value of `type` by calling `lower` for each lane.
llvm::Value* mapLanes(BuiltinCall& call, llvm::Type* type,
                      llvm::function_ref<llvm::Value*(const VectorLane&)> lower);

/// Emits a call of `function`, from the tables in builtins/, on the arguments of `lane`. Throws Unsupported
/// if `function` is null, which means that the built-in `name` has no overload for the type.
llvm::Value* callPureOnLane(PureFunction function, std::string_view name, const VectorLane& lane);

/// Converts any scalar to the floating-point type `to`, rounding once.
llvm::Value* convertScalar(IrEmitter& ir, llvm::Value* value, Scalar from, Scalar to, Rounding rounding);

// The families that findValueBuiltin searches. Each returns null if `name` is not in the family.
LaneLowering findArithmeticLowering(std::string_view name);
LaneLowering findRelationalLowering(std::string_view name);
BuiltinLowering findVectorBuiltin(std::string_view name);
BuiltinLowering findConversionBuiltin(std::string_view name);
/// Covers AMD's media functions, and the integer dot products except `dot`.
BuiltinLowering findIntegerExtensionBuiltin(std::string_view name);

/// Lowers `dot` and `dot_acc_sat` on vectors of four bytes.
llvm::Value* lowerIntegerDot(BuiltinCall& call);

} // namespace clsim
