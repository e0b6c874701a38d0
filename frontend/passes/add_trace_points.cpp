// Instruments a kernel for the debugger. Trace operations have no results and never yield to another
// work-item. The same variables are promoted, loops have the same state, and the other sites keep their
// order, so tracing does not change the schedule.

#include "clsim/error.hpp"
#include "core/pointer.hpp"
#include "core/symbols.hpp"
#include "frontend/checked_ir.hpp"
#include "frontend/debug_info.hpp"
#include "frontend/llvm_versions.hpp"
#include "frontend/private_variable.hpp"
#include "frontend/tracing.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cassert>
#include <limits>

namespace clsim {
namespace {

/// Each variable may need two object ids: a synthetic one from the top of the range, and a real one from the
/// bottom.
constexpr std::size_t kMaxTracedVariables = 16'000;

op::Trace& addTraceSite(IrEmitter& ir, TraceKind kind, Symbols::TracePoint point = {}) {
  auto& site = ir.addSite<op::Trace>();
  site.kind = kind;
  ir.getLowering().model.symbols->tracePoints[site.id] = std::move(point);
  return site;
}

bool isSameSourceLine(const llvm::DILocation* left, const llvm::DILocation* right) {
  return left != nullptr && right != nullptr && left->getLine() == right->getLine() &&
         left->getInlinedAt() == right->getInlinedAt() && left->getFile() == right->getFile();
}

/// Returns the debug location of `instruction`, or null if it is compiler-generated.
llvm::DILocation* getSourceLocation(const llvm::Instruction& instruction) {
  llvm::DILocation* location = instruction.getDebugLoc().get();
  return location != nullptr && location->getLine() != 0 &&
                 !llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction)
             ? location
             : nullptr;
}

class TraceInstrumenter {
public:
  explicit TraceInstrumenter(Lowering& lowering) : lowering_(lowering), symbols_(*lowering.model.symbols) {}

  void run() {
    const std::vector<llvm::Instruction*> originalInstructions = collectInstructions(*lowering_.function);
    for (llvm::AllocaInst* storage : collectInstructions<llvm::AllocaInst>(*lowering_.function))
      addVariable(*storage);
    markLines(originalInstructions);
    markOneLineLoops(originalInstructions);
    markRedeclarations(originalInstructions);
    for (llvm::Instruction* instruction : originalInstructions)
      if (isAccess(*instruction)) {
        IrEmitter ir(lowering_, instruction);
        const op::Trace& site = addTraceSite(ir, TraceKind::Access);
        ir.emitOperation(site);
        accessSites_[instruction] = site.id;
      }
    for (const auto& [instruction, site] : accessSites_)
      symbols_.tracePoints[site].sourceSites = findSourceAccesses(*instruction);
  }

private:
  ScopeId getScopeId(const llvm::DILocalScope* scope, const llvm::DILocation* inlinedAt) {
    scope = scope->getNonLexicalBlockFileScope();
    if (const auto cached = scopeIds_.find({scope, inlinedAt}); cached != scopeIds_.end())
      return cached->second;
    const auto* block = llvm::dyn_cast<llvm::DILexicalBlockBase>(scope);
    const ScopeId parent = block != nullptr ? getScopeId(block->getScope(), inlinedAt) : kNoScope;
    symbols_.parentScopes.push_back(parent);
    return scopeIds_[{scope, inlinedAt}] = symbols_.parentScopes.size() - 1;
  }

  /// Records the pointee type of each pointer in `type`, by walking it in parallel with its `debugType`.
  void recordPointeeTypes(const llvm::DIType* debugType, const DataType& type) {
    const auto* derived = llvm::dyn_cast_or_null<llvm::DIDerivedType>(debugType);
    const auto* composite = llvm::dyn_cast_or_null<llvm::DICompositeType>(debugType);
    if (derived != nullptr && derived->getTag() == llvm::dwarf::DW_TAG_pointer_type) {
      const auto [cached, isNew] = pointeeTypes_.try_emplace(derived);
      if (isNew)
        cached->second = toDataType(derived->getBaseType());
      symbols_.pointeeTypes[&type] = cached->second;
      if (isNew)
        recordPointeeTypes(derived->getBaseType(), *cached->second);
    } else if (derived != nullptr) {
      recordPointeeTypes(derived->getBaseType(), type);
    } else if (composite != nullptr && type.element) {
      recordPointeeTypes(type.element->element ? debugType : composite->getBaseType(), *type.element);
    } else if (composite != nullptr) {
      auto field = type.fields.begin();
      for (const llvm::DINode* element : composite->getElements())
        if (const auto* member = llvm::dyn_cast<llvm::DIDerivedType>(element);
            member != nullptr && field != type.fields.end())
          recordPointeeTypes(member, *field++->type);
    }
  }

  void addVariable(const llvm::AllocaInst& storage) {
    if (symbols_.variables.size() >= kMaxTracedVariables)
      throw Unsupported("clsim cannot debug a kernel with more than 16,000 variables");
    const MemoryObject object = describePrivate(lowering_, storage);
    PrivateVariable& variable = lowering_.privateVariables[&storage];
    variable.symbolIndex = symbols_.variables.size();
    Symbols::Variable& symbol = symbols_.variables.emplace_back(Symbols::Variable{
        .type = object.type,
        .declaration = object.declaration,
        .object = static_cast<ObjectId>(std::numeric_limits<ObjectId>::max() - symbols_.variables.size())});
    if (variable.debugVariable == nullptr)
      return;
    symbol.name = object.name;
    symbol.scope =
        getScopeId(variable.debugVariable->getScope(), variable.declarationLocation->getInlinedAt());
    symbol.isParameter = variable.debugVariable->isParameter();
    recordPointeeTypes(variable.debugVariable->getType(), *object.type);
  }

  void markLine(llvm::Instruction& insertBefore, llvm::DILocation* location) {
    // An inlined call has no instructions of its own, and may have been the only code on its line.
    if (llvm::DILocation* call = location->getInlinedAt();
        call != nullptr && markedCalls_.insert(call).second)
      markLine(insertBefore, call);
    Symbols::TracePoint point;
    for (const llvm::DILocation* frame = location; frame != nullptr; frame = frame->getInlinedAt())
      point.frames.push_back({getScopeId(frame->getScope(), frame->getInlinedAt()),
                              getScopeId(frame->getScope()->getSubprogram(), frame->getInlinedAt())});
    IrEmitter ir(lowering_, &insertBefore);
    ir.SetCurrentDebugLocation(location);
    ir.emitOperation(addTraceSite(ir, TraceKind::Line, std::move(point)));
  }

  /// Returns whether `instruction` stores a kernel argument into its parameter variable. Clang emits these
  /// stores with no location, before the first statement.
  [[nodiscard]] bool storesKernelArgument(const llvm::Instruction& instruction) const {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store == nullptr || store->getDebugLoc() || !store->getParent()->isEntryBlock())
      return false;
    const PrivateVariable variable =
        lowering_.privateVariables.lookup(llvm::dyn_cast<llvm::AllocaInst>(store->getPointerOperand()));
    return variable.debugVariable != nullptr && variable.debugVariable->isParameter() &&
           variable.declarationLocation->getInlinedAt() == nullptr;
  }

  void markLines(llvm::ArrayRef<llvm::Instruction*> instructions) {
    const auto lastArgumentStore =
        std::find_if(instructions.rbegin(), instructions.rend(),
                     [&](auto* instruction) { return storesKernelArgument(*instruction); });
    const llvm::DILocation* currentLine = nullptr;
    for (llvm::Instruction* instruction : llvm::make_range(lastArgumentStore.base(), instructions.end())) {
      if (llvm::DILocation* location = getSourceLocation(*instruction);
          location != nullptr && !isSameSourceLine(location, currentLine) && !isSynthetic(*instruction)) {
        markLine(*instruction, location);
        currentLine = location;
      }
      if (instruction->isTerminator())
        currentLine = nullptr;
    }
  }

  /// Returns whether structureLoops or markStatements inserted `instruction`, with the location of other
  /// code.
  [[nodiscard]] bool isSynthetic(const llvm::Instruction& instruction) const {
    return instruction.isLifetimeStartOrEnd() ||
           findSite<op::LoopEntry>(instruction.getParent()->front(), lowering_.model) != nullptr;
  }

  /// Emits a TraceKind::Repeat at the latch of each loop that is entirely on one source line.
  void markOneLineLoops(llvm::ArrayRef<llvm::Instruction*> instructions) {
    std::map<LoopId, const llvm::DILocation*> singleLineByLoop;
    for (llvm::Instruction* instruction : instructions) {
      const llvm::DILocation* location = getSourceLocation(*instruction);
      if (location == nullptr)
        continue;
      const LoopId loop = lowering_.loopByBlock.at(instruction->getParent());
      const llvm::DILocation*& line = singleLineByLoop.try_emplace(loop, location).first->second;
      line = isSameSourceLine(line, location) ? line : nullptr;
      // A latch is the last block of its loop.
      if (line != nullptr && findSite<op::LoopLatch>(*instruction, lowering_.model) != nullptr) {
        IrEmitter ir(lowering_, instruction);
        ir.emitOperation(addTraceSite(ir, TraceKind::Repeat));
      }
    }
  }

  void markRedeclarations(llvm::ArrayRef<llvm::Instruction*> instructions) {
    for (llvm::Instruction* instruction : instructions) {
      if (!instruction->isLifetimeStartOrEnd() ||
          lowering_.loopByBlock.at(instruction->getParent()) == kNoLoop)
        continue;
      const auto* storage = getLifetimeAlloca(*instruction);
      if (const auto symbol = lowering_.privateVariables.lookup(storage).symbolIndex) {
        IrEmitter ir(lowering_, instruction);
        ir.emitOperation(addTraceSite(ir, TraceKind::Declare, {.variable = *symbol}));
      }
    }
  }

  [[nodiscard]] bool isAccess(const llvm::Instruction& instruction) const {
    using enum Operation;
    const Site* site = findPerformedSite(instruction, lowering_.model);
    return site != nullptr
               ? llvm::is_contained({Atomic, Collective, WaitEvents, Printf, ImageRead, ImageWrite},
                                    site->operation)
               : llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::MemIntrinsic>(instruction);
  }

  /// Returns the values that `access` writes. Includes `access` itself if it writes data that it has read.
  [[nodiscard]] std::vector<const llvm::Value*> getWrittenValues(const llvm::Instruction& access) const {
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&access))
      return {store->getValueOperand()};
    if (const auto* fill = llvm::dyn_cast<llvm::MemSetInst>(&access))
      return {fill->getValue()};
    if (llvm::isa<llvm::MemTransferInst>(access))
      return {&access};
    if (findSite<op::ImageWrite>(access, lowering_.model) != nullptr) {
      const auto color = getNamedOperands<op::ImageWrite>(llvm::cast<llvm::CallInst>(access)).color;
      return {color.begin(), color.end()};
    }
    const auto* atomic = findSite<op::Atomic>(access, lowering_.model);
    if (atomic == nullptr)
      return {};
    const llvm::Value* operand = getNamedOperands<op::Atomic>(llvm::cast<llvm::CallInst>(access)).operand;
    if (llvm::is_contained({AtomicKind::Store, AtomicKind::Exchange}, atomic->kind))
      return {operand};
    return {&access, operand};
  }

  /// Returns the trace sites of the accesses that the written values depend on. Every variable is still in
  /// memory, so the search stays within one statement.
  [[nodiscard]] std::vector<SiteId> findSourceAccesses(const llvm::Instruction& access) const {
    std::vector<SiteId> sourceSites;
    std::vector<const llvm::Value*> worklist = getWrittenValues(access);
    llvm::DenseSet<const llvm::Value*> visited;
    while (!worklist.empty()) {
      const auto* instruction = llvm::dyn_cast<llvm::Instruction>(worklist.back());
      worklist.pop_back();
      if (instruction == nullptr || !visited.insert(instruction).second)
        continue;
      if (const auto found = accessSites_.find(instruction); found != accessSites_.end())
        sourceSites.push_back(found->second);
      else
        worklist.insert(worklist.end(), instruction->value_op_begin(), instruction->value_op_end());
    }
    return sourceSites;
  }

  Lowering& lowering_;
  Symbols& symbols_;
  llvm::DenseMap<std::pair<const llvm::DILocalScope*, const llvm::DILocation*>, ScopeId> scopeIds_;
  std::map<const llvm::DIType*, TypeRef> pointeeTypes_;
  llvm::DenseSet<const llvm::DILocation*> markedCalls_;
  llvm::DenseMap<const llvm::Instruction*, SiteId> accessSites_;
};

} // namespace

void addTracePoints(Lowering& lowering) {
  if (lowering.instrumentation != Instrumentation::Tracing)
    return;
  assert(!lowering.model.symbols && "a kernel is instrumented only once");
  lowering.model.symbols = std::make_shared<Symbols>();
  TraceInstrumenter(lowering).run();
}

void traceRegister(IrEmitter& ir, const llvm::AllocaInst& variable, std::uint64_t offset, llvm::Value* value,
                   bool isWrite) {
  if (!ir.getLowering().model.symbols)
    return;
  const std::optional<std::uint32_t> symbol = ir.getLowering().privateVariables.lookup(&variable).symbolIndex;
  if (!symbol)
    return;
  op::Trace& site = addTraceSite(ir, isWrite ? TraceKind::RegisterWrite : TraceKind::RegisterRead,
                                 {.variable = *symbol, .offset = static_cast<std::uint32_t>(offset)});
  site.laneBytes = variable.getDataLayout().getTypeStoreSize(value->getType()->getScalarType());
  ir.emitOperation(site, NoOperands(), ir.extractLanes(value));
}

bool isTracedAddress(const Lowering& lowering, const llvm::Instruction& instruction) {
  return llvm::isa<llvm::PtrToIntInst>(instruction) && instruction.hasOneUse() &&
         findSite<op::Trace>(*instruction.user_back(), lowering.model) != nullptr;
}

Word getTracedAddress(const Lowering& lowering, const llvm::AllocaInst& variable, std::uint64_t offset) {
  const std::optional<std::uint32_t> symbol = lowering.privateVariables.lookup(&variable).symbolIndex;
  return symbol ? makePointer(lowering.model.symbols->variables[*symbol].object, offset) : 0;
}

void traceObject(Lowering& lowering, const llvm::AllocaInst& variable, ObjectId object) {
  if (const std::optional<std::uint32_t> symbol = lowering.privateVariables.lookup(&variable).symbolIndex)
    lowering.model.symbols->variables[*symbol].object = object;
}

} // namespace clsim
