#pragma once

// The calling convention between JIT-compiled code and the runtime.

#include "core/site.hpp"
#include "core/value.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <functional>
#include <vector>

namespace clsim {

struct WorkItem;

using Words = llvm::SmallVector<llvm::Value*, 8>;

/// The parameters of a compiled kernel.
enum class KernelParameter : std::uint8_t {
  Item,        ///< The WorkItem.
  Regions,     ///< The work-item's regions.
  PrivateData, ///< Private memory, followed by its init shadow. A group's work-items are consecutive.
  Frames,      ///< The values that a group's work-items preserve across barriers.
};

/// Emits a compiled kernel's calls into the runtime.
///
/// The code loads all host addresses from a table, so that another process can reuse it.
class RuntimeCalls {
public:
  static constexpr llvm::StringLiteral kTableName = "clsim.addresses";

  explicit RuntimeCalls(llvm::Function& function);

  [[nodiscard]] llvm::Function& getFunction() const { return function_; }
  [[nodiscard]] llvm::Value* getParameter(KernelParameter parameter) const {
    return function_.getArg(static_cast<unsigned>(parameter));
  }
  [[nodiscard]] llvm::Value* getItem() const { return getParameter(KernelParameter::Item); }

  llvm::Value* emitByteOffset(llvm::Value* base, std::uint64_t offset) {
    return ir.CreateConstGEP1_64(ir.getInt8Ty(), base, offset);
  }

  /// Emits a call to the function `name` of inline_operations.cpp. `Result` is void, Word or a pointer.
  template <class Result = void, class... Arguments>
  llvm::Value* callInline(llvm::StringRef name, const Arguments&... arguments) {
    const Words values{toValue(arguments)...};
    return ir.CreateCall(function_.getParent()->getOrInsertFunction(name, getFunctionType<Result>(values)),
                         values);
  }

  /// Emits a call to `function`, whose parameters must be words, pointers or references.
  template <class Result, class... Parameters, class... Arguments>
  llvm::Value* callHost(Result (*function)(Parameters...), const Arguments&... arguments) {
    const Words values{toValue(arguments)...};
    return ir.CreateCall(getFunctionType<Result>(values),
                         loadHostAddress(reinterpret_cast<const void*>(function)), values);
  }

  /// Stores `words` in a stack array and returns its address. The callee may write results after them.
  llvm::Value* spillWords(const Words& words);
  Words reloadWords(std::size_t first, std::size_t count);

  /// Moves the insertion point into a new, unlikely block that runs only if `condition` is true.
  void emitUnlikelyBranch(llvm::Value* condition, bool isNoReturn = false);
  /// Emits a call of `handler`, which never returns, for the rare case that `condition` is true.
  void bailOutIf(llvm::Value* condition, void (*handler)(WorkItem&));

  [[nodiscard]] const std::vector<const void*>& getAddressTable() const { return addressTable_; }

  llvm::IRBuilder<> ir;

private:
  /// An IR value is passed as it is, a site by address, and an integer or enumerator as a word.
  template <class Argument>
  llvm::Value* toValue(const Argument& argument) {
    if constexpr (std::is_pointer_v<Argument>)
      return argument;
    else if constexpr (std::is_base_of_v<Site, Argument>)
      return loadHostAddress(static_cast<const Site*>(&argument));
    else
      return ir.getInt64(static_cast<Word>(argument));
  }

  template <class Result>
  llvm::FunctionType* getFunctionType(const Words& arguments) {
    llvm::Type* result = std::is_void_v<Result>      ? ir.getVoidTy()
                         : std::is_pointer_v<Result> ? static_cast<llvm::Type*>(ir.getPtrTy())
                                                     : ir.getInt64Ty();
    return llvm::FunctionType::get(result, llvm::map_to_vector(arguments, std::mem_fn(&llvm::Value::getType)),
                                   false);
  }

  llvm::Value* loadHostAddress(const void* address);
  llvm::Value* getScratchAddress(std::size_t index);

  llvm::Function& function_;
  llvm::AllocaInst* scratch_;
  std::size_t scratchWordCount_ = 1;
  std::vector<const void*> addressTable_;
  llvm::DenseMap<const void*, std::size_t> tableIndices_;
};

} // namespace clsim
