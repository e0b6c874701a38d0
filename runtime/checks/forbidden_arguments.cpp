// Checks for arguments that make the behavior of a built-in undefined: broadcast ids, cluster sizes, memory
// orders and memory scopes.

#include "frontend/builtin-calls/builtin_call.hpp"
#include "frontend/builtin-calls/work_items.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

enum ForbiddenArgumentSubkind : std::uint8_t {
  BroadcastId,
  ClusterSize,
  LoadOrder,
  StoreOrder,
  FailureOrder,
  WorkItemScope,
  ImageScope,
  NoFenceFlags,
};

class ArgumentCheckInserter {
public:
  ArgumentCheckInserter(BuiltinCall& call, const CodeCheck& check)
      : call_(call), check_(check), ir_(call.ir), name_(call.name), arguments_(call.arguments) {}

  void insertChecks() {
    if (name_ == "work_group_broadcast" || name_ == "sub_group_broadcast")
      checkBroadcast();
    else if (name_.starts_with("sub_group_clustered_"))
      checkCluster();
    else if (name_.ends_with("_barrier") && arguments_.size() == 2)
      checkBarrier();
    else if (name_ == "atomic_work_item_fence")
      checkFence();
    else if (name_.starts_with("atomic_") && name_.ends_with("_explicit"))
      checkAtomic();
  }

private:
  void emitFailureIf(llvm::Value* condition, ForbiddenArgumentSubkind subkind,
                     std::initializer_list<llvm::Value*> details = {}) const {
    if (condition != ir_.getFalse())
      check_.emitTest(ir_, condition, subkind, details).name = call_.name;
  }

  template <class Integer>
  llvm::Value* emitEquals(llvm::Value* argument, Integer number) const {
    return ir_.CreateICmpEQ(argument, ir_.getInt32(static_cast<unsigned>(number)));
  }
  /// Emits whether `order` is `oneWayOrder` (acquire or release) or AcquireRelease.
  llvm::Value* emitIncludesOrder(llvm::Value* order, MemoryOrder oneWayOrder) const {
    llvm::Value* isOneWay = emitEquals(order, oneWayOrder);
    return ir_.CreateOr(isOneWay, emitEquals(order, MemoryOrder::AcquireRelease));
  }

  void checkBroadcast() const {
    for (unsigned d = 0; d + 1 < arguments_.size(); ++d) {
      llvm::Value* size = name_.starts_with("work") ? emitLocalSize(ir_, d) : emitSubGroupSize(ir_);
      emitFailureIf(ir_.CreateICmpUGE(ir_.toWord(arguments_[d + 1]), size), BroadcastId,
                    {arguments_[d + 1], size});
    }
  }

  void checkCluster() const {
    llvm::Value* size = ir_.toWord(arguments_.back());
    llvm::Value* maxSize = emitMaxSubGroupSize(ir_);
    llvm::Value* sizeMinusOne = ir_.CreateSub(size, ir_.getInt64(1));
    llvm::Value* isNotPowerOfTwo = ir_.CreateIsNotNull(ir_.CreateAnd(size, sizeMinusOne));
    emitFailureIf(ir_.CreateOr(isNotPowerOfTwo, ir_.CreateICmpUGE(sizeMinusOne, maxSize)), ClusterSize,
                  {size, maxSize});
  }

  void checkBarrier() const {
    llvm::Value* scope = arguments_[1];
    llvm::Value* isWorkItemScope = emitEquals(scope, kWorkItemScope);
    emitFailureIf(isWorkItemScope, WorkItemScope);
    if (name_.starts_with("work")) {
      llvm::Value* hasImageFlag = ir_.CreateIsNotNull(ir_.CreateAnd(arguments_[0], kImageFence));
      llvm::Value* isAllowed = ir_.CreateOr(isWorkItemScope, emitEquals(scope, kWorkGroupScope));
      emitFailureIf(ir_.CreateAnd(hasImageFlag, ir_.CreateNot(isAllowed)), ImageScope);
    }
  }

  void checkFence() const {
    emitFailureIf(emitEquals(arguments_[0], 0), NoFenceFlags);
    llvm::Value* hasMemoryFlag =
        ir_.CreateIsNotNull(ir_.CreateAnd(arguments_[0], kLocalFence | kGlobalFence));
    emitFailureIf(ir_.CreateAnd(hasMemoryFlag, emitEquals(arguments_[2], kWorkItemScope)), WorkItemScope);
  }

  void checkAtomic() const {
    const bool isLoad = name_.contains("_load");
    const bool isFlag = name_.contains("_flag_");
    const bool isCompareExchange = name_.contains("_compare_");
    const unsigned orderIndex = isLoad || isFlag ? 1 : isCompareExchange ? 4 : 2;
    if (isLoad || isCompareExchange)
      emitFailureIf(emitIncludesOrder(arguments_[orderIndex], MemoryOrder::Release),
                    isLoad ? LoadOrder : FailureOrder, {arguments_[orderIndex]});
    else if (name_.contains("_store") || name_.contains("_clear"))
      emitFailureIf(emitIncludesOrder(arguments_[orderIndex], MemoryOrder::Acquire), StoreOrder,
                    {arguments_[orderIndex]});
    if (orderIndex + 1 < arguments_.size())
      emitFailureIf(emitEquals(arguments_[orderIndex + 1], kWorkItemScope), WorkItemScope);
  }

  const BuiltinCall& call_;
  const CodeCheck& check_;
  IrEmitter& ir_;
  llvm::StringRef name_;
  const Values& arguments_;
};

void insertForbiddenArgumentChecks(Lowering& lowering, const CodeCheck& check) {
  forEachBuiltinCall(lowering, [&](BuiltinCall& call, llvm::CallInst& /*instruction*/) {
    ArgumentCheckInserter(call, check).insertChecks();
  });
}

struct ForbiddenArgumentText {
  std::string argument;
  std::string rule;
  std::string help;
};

ForbiddenArgumentText describeForbiddenArgument(ForbiddenArgumentSubkind subkind, Word argument, Word bound) {
  const std::string order = argument == static_cast<Word>(MemoryOrder::Acquire)   ? "'memory_order_acquire'"
                            : argument == static_cast<Word>(MemoryOrder::Release) ? "'memory_order_release'"
                                                                                  : "'memory_order_acq_rel'";
  switch (subkind) {
  case BroadcastId:
    return {fmt::format("the id {}", argument), fmt::format("the ids go from 0 to {}", bound - 1),
            "keep the id in range, even where the value is not used"};
  case ClusterSize:
    return {
        fmt::format("a cluster of {}", argument),
        fmt::format("a cluster's size is a power of two, and at most the sub-group's, which is {}", bound),
        "choose another size, or require a sub-group size that holds it"};
  case LoadOrder:
    return {order, "a load cannot release", "use 'memory_order_acquire'"};
  case StoreOrder:
    return {order, "a store cannot acquire", "use 'memory_order_release'"};
  case FailureOrder:
    return {order + " for its failure", "an exchange that fails only loads, and a load cannot release",
            "use 'memory_order_acquire' or 'memory_order_relaxed' as the second order"};
  case WorkItemScope:
    return {"'memory_scope_work_item'",
            "that scope is only for 'atomic_work_item_fence' with 'CLK_IMAGE_MEM_FENCE'",
            "use 'memory_scope_work_group', or a wider one"};
  case ImageScope:
    return {"this scope with 'CLK_IMAGE_MEM_FENCE'", "a barrier orders images only for its work-group",
            "use 'memory_scope_work_group'"};
  case NoFenceFlags:
    break;
  }
  return {"0 for its flags", "a fence must name the memory that it orders",
          "use 'CLK_GLOBAL_MEM_FENCE', 'CLK_LOCAL_MEM_FENCE' or both"};
}

Finding explainForbiddenArgumentViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                          const OccurrenceCount& total) {
  const auto [argument, rule, help] =
      describeForbiddenArgument(static_cast<ForbiddenArgumentSubkind>(violation.getCheckSite().testIndex),
                                violation.details[0], violation.details[1]);
  Finding finding = violation.makeFinding(
      formatter, total, "call", fmt::format("'{}' must not be given {}", violation.site->name, argument),
      fmt::format("in {}", formatter.formatItem(violation.occurrences.example)));
  addNote(finding, rule);
  addHelp(finding, help);
  return finding;
}

const CodeCheck kForbiddenArgumentCheck("forbidden arguments", FindingKind::UndefinedBehaviour,
                                        insertForbiddenArgumentChecks, explainForbiddenArgumentViolation);

} // namespace
} // namespace clsim
