#pragma once

// The IR builder with which the lowering passes and built-ins emit checked IR (see checked_ir.hpp).

#include "builtins/pure_function.hpp"
#include "frontend/lowering.hpp"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

namespace clsim {

using Values = llvm::SmallVector<llvm::Value*, 8>;

inline Scalar toFloatScalar(const llvm::Type& type) {
  return type.isHalfTy() ? Scalar::Half : type.isFloatTy() ? Scalar::Float : Scalar::Double;
}

/// Returns whether `value` loads a variable that is not declared in the source. Valid until markStatements.
bool isCompilerGeneratedLoad(const llvm::Value& value);

/// Emits checked IR before an instruction, with that instruction's source location.
class IrEmitter : public llvm::IRBuilder<> {
public:
  IrEmitter(Lowering& lowering, llvm::Instruction* insertBefore);

  /// Returns the lanes of a vector `value`, or a scalar `value` as the only lane.
  Values extractLanes(llvm::Value* value);
  /// The inverse of extractLanes.
  llvm::Value* combineLanes(llvm::ArrayRef<llvm::Value*> lanes, llvm::Type* type);
  llvm::Type* getLlvmType(Scalar scalar);
  /// Converts any scalar or pointer to an i64. fromWord is the inverse.
  llvm::Value* toWord(llvm::Value* scalar);
  llvm::Value* fromWord(llvm::Value* word, llvm::Type* type);

  /// Returns an i1 that is true if the pointers `left` and `right` point into the same object.
  llvm::Value* emitSameObjectTest(llvm::Value* left, llvm::Value* right);

  /// Emits a call of `function` on scalar `operands`. The result is undefined if any bit of an operand is.
  llvm::Value* callPure(PureFunction function, llvm::ArrayRef<llvm::Value*> operands, llvm::Type* resultType);

  /// Adds a site at the current source location. The caller sets the fields that are specific to `Op`.
  template <class Op>
  Op& addSite() {
    Op& site = lowering_.model.sites.addSite<Op>();
    initializeSite(site);
    return site;
  }
  /// Sets the text and location of `site` from the expression at the current source location that has the
  /// first matching role in `roles`.
  void setSourceExpression(Site& site, std::initializer_list<SourceIndex::Role> roles);
  /// Like setSourceExpression, for the expression that is read or written at the current source location.
  void setAccessExpression(Site& site, bool isWrite);
  /// Emits a call that makes the runtime perform the operation of `site`. The operands are scalars or
  /// pointers, and the results are i64 values.
  template <class Op>
  Values emitOperation(const Op& site, const OperandStruct<Op, llvm::Value*>& operands = {},
                       llvm::ArrayRef<llvm::Value*> lanes = {}) {
    Values flatOperands(llvm::ArrayRef<llvm::Value*>(packOperands<Op, llvm::Value*>(operands)));
    llvm::append_range(flatOperands, lanes);
    return emitPerformCall(site, flatOperands, getResultCount(site));
  }

  /// Moves `instruction` to a new block at the insertion point, which executes only if `condition` is true.
  void makeConditional(llvm::Value* condition, llvm::Instruction& instruction);

  /// Returns the index of the successor that `terminator` takes, which is equal for work-items that go to the
  /// same block. Returns null if `terminator` is not a conditional branch or switch of the source.
  llvm::Value* emitSuccessorIndex(llvm::Instruction& terminator);

  /// Emits a run-time check that the floating-point scalar `value` fits in the integer type `target`.
  void checkFitsInteger(llvm::Value* value, Scalar target);

  [[nodiscard]] Lowering& getLowering() const { return lowering_; }

private:
  void initializeSite(Site& site);
  Values emitPerformCall(const Site& site, llvm::ArrayRef<llvm::Value*> operands, unsigned resultCount);

  Lowering& lowering_;
};

} // namespace clsim
