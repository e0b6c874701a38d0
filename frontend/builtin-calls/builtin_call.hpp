#pragma once

// The interface between the lowerBuiltins pass and the families of OpenCL C built-ins that it lowers.

#include "core/operations.hpp"
#include "frontend/ir_emitter.hpp"

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// A parameter of a built-in, decoded from the mangled name.
struct BuiltinParameter {
  /// For a pointer, `scalar` and `laneCount` describe the pointee, ignoring `_Atomic`. Enumerations are Int.
  ArgumentShape shape;
  AddressSpace space = AddressSpace::Private; ///< The address space, if the parameter is a pointer.
  /// The image, sampler or event type without `ocl_`, such as "image2d_ro". Passed as an i64.
  std::string opaqueType;
};

/// One call to an OpenCL C built-in, to be replaced by checked IR.
struct BuiltinCall {
  std::string name;                         ///< The demangled name, such as "convert_int4_sat".
  std::vector<BuiltinParameter> parameters; ///< Empty for `printf`, which is not mangled.
  Values arguments;
  llvm::Type* resultType;
  IrEmitter& ir;

  /// Adds a site that is named after the built-in.
  template <class Op>
  Op& addSite() {
    Op& site = ir.addSite<Op>();
    site.name = name;
    return site;
  }
};

/// Calls `visit` for each built-in call in the kernel. `visit` may erase the instruction that it receives.
void forEachBuiltinCall(Lowering& lowering, llvm::function_ref<void(BuiltinCall&, llvm::CallInst&)> visit);

/// Emits the code of a built-in, and returns its result, or null if the result type is void. It creates no
/// basic blocks except through IrEmitter::makeConditional.
///
/// It may use any scalar or vector instruction, loads and stores with the alignment that OpenCL requires, and
/// the intrinsics smin, smax, umin, umax, fabs, sqrt, fma, fmuladd, fptosi.sat and fptoui.sat. Later passes
/// check this code like user code, so it must not carry `nsw` flags.
using BuiltinLowering = std::function<llvm::Value*(BuiltinCall& call)>;

// Each function returns the lowering of the built-in `name`, or an empty function if `name` is not in its
// family.
BuiltinLowering findWorkItemBuiltin(std::string_view name);
BuiltinLowering findSynchronizationBuiltin(std::string_view name);
BuiltinLowering findAtomicBuiltin(std::string_view name);
BuiltinLowering findCollectiveBuiltin(std::string_view name);
/// Covers the math, integer, common, geometric and relational functions, conversions, shuffles, vload and
/// vstore.
BuiltinLowering findValueBuiltin(std::string_view name);
BuiltinLowering findImageBuiltin(std::string_view name);
BuiltinLowering findPrintfBuiltin(std::string_view name);

} // namespace clsim
