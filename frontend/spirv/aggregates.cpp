// Clang keeps structs and arrays in memory, but SPIR-V also has them as SSA values. This splits each such
// value into its leaves: the scalars and vectors that it contains.

#include "clsim/error.hpp"
#include "frontend/debug_info.hpp"
#include "frontend/lowering.hpp"
#include "frontend/spirv/import.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace clsim::spirv {
namespace {

constexpr std::uint64_t kMaxLeafCount = 65536;

/// The `extractvalue` indices that select a leaf.
using Path = llvm::SmallVector<unsigned, 4>;
using Leaves = std::map<Path, llvm::Value*>;

bool isAggregate(const llvm::Value* value) {
  return value->getType()->isAggregateType();
}

bool usesAggregate(const llvm::Instruction& instruction) {
  return isAggregate(&instruction) || llvm::any_of(instruction.operand_values(), isAggregate);
}

class AggregateSplitter {
public:
  explicit AggregateSplitter(llvm::Function& function) : function_(function) {}

  void run() {
    std::vector<llvm::Instruction*> aggregateInstructions = collectInReversePostOrder(function_);
    std::erase_if(aggregateInstructions,
                  [](const llvm::Instruction* instruction) { return !usesAggregate(*instruction); });
    for (llvm::Instruction* instruction : aggregateInstructions)
      split(*instruction);
    for (llvm::Instruction* instruction : llvm::reverse(aggregateInstructions))
      instruction->eraseFromParent();
  }

private:
  void split(llvm::Instruction& instruction) {
    llvm::IRBuilder<> ir(current_ = &instruction);
    Leaves result;
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      for (const Path& path : collectLeafPaths(load->getType())) {
        const auto [address, alignment] = emitLeafAddress(ir, path);
        result[path] = ir.CreateAlignedLoad(llvm::ExtractValueInst::getIndexedType(load->getType(), path),
                                            address, alignment, load->isVolatile());
      }
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      for (const auto& [path, leaf] : getLeaves(store->getValueOperand())) {
        const auto [address, alignment] = emitLeafAddress(ir, path);
        ir.CreateAlignedStore(leaf, address, alignment, store->isVolatile());
      }
    } else if (auto* insert = llvm::dyn_cast<llvm::InsertValueInst>(&instruction)) {
      result = getLeaves(insert->getAggregateOperand());
      for (const auto& [suffix, leaf] : getLeaves(insert->getInsertedValueOperand())) {
        Path path(insert->getIndices());
        path.append(suffix);
        result[path] = leaf;
      }
    } else if (auto* extract = llvm::dyn_cast<llvm::ExtractValueInst>(&instruction)) {
      for (const auto& [path, leaf] : getLeaves(extract->getAggregateOperand()))
        if (llvm::ArrayRef(path).take_front(extract->getNumIndices()) == extract->getIndices())
          result[Path(llvm::ArrayRef(path).drop_front(extract->getNumIndices()))] = leaf;
      if (!isAggregate(extract))
        extract->replaceAllUsesWith(result.begin()->second);
    } else if (auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
      result = getLeaves(select->getFalseValue());
      for (const auto& [path, leaf] : getLeaves(select->getTrueValue()))
        result[path] = ir.CreateSelect(select->getCondition(), leaf, result[path]);
    } else {
      throwUnsupported(instruction.getDebugLoc(), "this use of a struct or an array as a value");
    }
    leaves_[&instruction] = std::move(result);
  }

  Leaves getLeaves(llvm::Value* value) {
    if (!isAggregate(value))
      return {{{}, value}};
    if (llvm::isa<llvm::Argument>(value))
      throw Unsupported("clsim does not simulate a kernel whose struct parameter is passed as a value rather "
                        "than by pointer");
    if (!llvm::isa<llvm::Constant>(value))
      return leaves_.at(value);
    Leaves leaves;
    for (const Path& path : collectLeafPaths(value->getType())) {
      auto* part = llvm::cast<llvm::Constant>(value);
      for (const unsigned index : path)
        part = part->getAggregateElement(index);
      leaves[path] = part;
    }
    return leaves;
  }

  [[nodiscard]] std::vector<Path> collectLeafPaths(llvm::Type* type) const {
    if (!type->isAggregateType())
      return {{}};
    std::vector<Path> paths;
    const std::uint64_t count =
        type->isArrayTy() ? type->getArrayNumElements() : type->getStructNumElements();
    for (unsigned index = 0; index < count; ++index) {
      for (Path& path : collectLeafPaths(llvm::ExtractValueInst::getIndexedType(type, index)))
        paths.emplace_back(1, index).append(path);
      if (std::max<std::uint64_t>(paths.size(), index) > kMaxLeafCount)
        throwUnsupported(current_->getDebugLoc(),
                         "a struct or an array of over 65,536 elements as one value");
    }
    return paths;
  }

  /// Returns the address and alignment of the leaf at `path` in the current load or store.
  std::pair<llvm::Value*, llvm::Align> emitLeafAddress(llvm::IRBuilder<>& ir, const Path& path) const {
    llvm::SmallVector<llvm::Value*> indices{ir.getInt32(0)};
    for (const unsigned index : path)
      indices.push_back(ir.getInt32(index));
    llvm::Type* type = llvm::getLoadStoreType(current_);
    return {ir.CreateGEP(type, llvm::getLoadStorePointerOperand(current_), indices),
            llvm::commonAlignment(llvm::getLoadStoreAlignment(current_),
                                  function_.getDataLayout().getIndexedOffsetInType(type, indices))};
  }

  llvm::Function& function_;
  llvm::Instruction* current_ = nullptr;
  llvm::DenseMap<const llvm::Value*, Leaves> leaves_;
};

bool hasAggregateSignature(const llvm::Function& function) {
  return function.getCallingConv() != llvm::CallingConv::SPIR_KERNEL && !function.isDeclaration() &&
         llvm::any_of(function.getFunctionType()->subtypes(),
                      [](const llvm::Type* type) { return type->isAggregateType(); });
}

void inlineAllCalls(llvm::Function& function) {
  collectReachableFunctions(function); // Throws on recursion.
  for (llvm::User* user : llvm::SmallVector<llvm::User*>(function.users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    llvm::InlineFunctionInfo unused;
    if (call == nullptr || call->getCalledFunction() != &function ||
        !llvm::InlineFunction(*call, unused, false, nullptr, /*InsertLifetime=*/false).isSuccess())
      throw Unsupported("clsim does not simulate pointers to functions");
  }
  function.eraseFromParent();
}

} // namespace

void splitAggregates(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module))
    if (hasAggregateSignature(function))
      inlineAllCalls(function);
  for (llvm::Function& function : module) {
    for (llvm::PHINode* phi : collectInstructions<llvm::PHINode>(function))
      if (isAggregate(phi))
        llvm::DemotePHIToStack(phi);
    if (!function.empty())
      AggregateSplitter(function).run();
  }
}

} // namespace clsim::spirv
