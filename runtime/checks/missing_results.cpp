// Detects a function that ends without a `return` when its caller uses the result.
//
// Clang keeps the result in an unnamed variable, which each `return` stores and the end of the function
// loads. A struct is constructed in the caller's memory instead, where a missing result is reported as
// uninitialized.

#include "frontend/ir_emitter.hpp"
#include "frontend/pointer_flow.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <fmt/core.h>
#include <llvm/ADT/DepthFirstIterator.h>

namespace clsim {
namespace {

struct MissingReturn {
  std::string function;
  SourceRange closingBrace;
};

/// Returns whether `result` has a use. Phi nodes and casts, as in `c ? f() : g();`, count only if their own
/// result is used.
bool isUsed(const llvm::Value& result) {
  return llvm::any_of(result.users(), [](const llvm::User* user) {
    return !llvm::isa<llvm::PHINode, llvm::CastInst>(user) || isUsed(*user);
  });
}

bool isReachableWithoutReturn(const llvm::LoadInst& resultLoad, llvm::ArrayRef<llvm::StoreInst*> returns) {
  llvm::df_iterator_default_set<const llvm::BasicBlock*> visited;
  for (const llvm::StoreInst* store : returns)
    visited.insert(store->getParent());
  return llvm::any_of(llvm::inverse_depth_first_ext(resultLoad.getParent(), visited),
                      [](const llvm::BasicBlock* block) { return block->isEntryBlock(); });
}

void emitResultCheck(Lowering& lowering, const CodeCheck& check, llvm::AllocaInst& result,
                     llvm::LoadInst& resultLoad, llvm::ArrayRef<llvm::StoreInst*> returns) {
  IrEmitter entryEmitter(lowering, result.getNextNode());
  llvm::Value* isSet = entryEmitter.CreateAlloca(entryEmitter.getInt8Ty());
  // Storing a defined value prevents a second, `uninitialized` finding for the same bug.
  const auto resetResult = [&](IrEmitter& ir) {
    ir.CreateStore(ir.getInt8(0), isSet);
    ir.CreateStore(llvm::Constant::getNullValue(result.getAllocatedType()), &result);
  };
  resetResult(entryEmitter);
  for (llvm::StoreInst* store : returns)
    IrEmitter(lowering, store).CreateStore(entryEmitter.getInt8(1), isSet);

  const llvm::DILocation& closingBrace = *resultLoad.getDebugLoc();
  IrEmitter ir(lowering, resultLoad.getNextNode());
  ir.SetCurrentDebugLocation(closingBrace.getInlinedAt());
  check.emitTest(ir, ir.CreateIsNull(ir.CreateLoad(ir.getInt8Ty(), isSet))).staticData =
      MissingReturn{closingBrace.getScope()->getSubprogram()->getName().str(),
                    {closingBrace.getFilename().str(), closingBrace.getLine(), closingBrace.getColumn(), 1}};
  resetResult(ir);
}

void insertMissingResultChecks(Lowering& lowering, const CodeCheck& check) {
  for (llvm::AllocaInst* variable : collectInstructions<llvm::AllocaInst>(*lowering.function)) {
    if (lowering.privateVariables.contains(variable) || !isDirectlyAccessedAlloca(*variable))
      continue;
    llvm::SmallVector<llvm::LoadInst*, 1> loads;
    llvm::SmallVector<llvm::StoreInst*> returns;
    for (llvm::User* user : variable->users()) {
      if (auto* load = llvm::dyn_cast<llvm::LoadInst>(user))
        loads.push_back(load);
      else
        returns.push_back(llvm::cast<llvm::StoreInst>(user));
    }
    if (loads.size() == 1 && loads[0]->getDebugLoc() && loads[0]->getDebugLoc().getInlinedAt() != nullptr &&
        isUsed(*loads[0]) && isReachableWithoutReturn(*loads[0], returns))
      emitResultCheck(lowering, check, *variable, *loads[0], returns);
  }
}

Finding explainMissingResultViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                      const OccurrenceCount& total) {
  const auto& [function, closingBrace] = violation.getData<MissingReturn>();
  Finding finding = violation.makeFinding(
      formatter, total, "use",
      fmt::format("the value of '{}' is used, but the function did not return one", function),
      fmt::format("no value in {}", formatter.formatItem(violation.occurrences.example)));
  finding.anchor = closingBrace;
  addNoteAt(finding, fmt::format("'{}' reaches its end without a 'return'", function), closingBrace);
  addNote(finding, "a device's compiler may assume that this never happens; clsim continues with 0");
  addHelp(finding, "return a value on every path through '{}'", function);
  return finding;
}

const CodeCheck kMissingResultCheck("missing results", FindingKind::UndefinedBehaviour,
                                    insertMissingResultChecks, explainMissingResultViolation);

} // namespace
} // namespace clsim
