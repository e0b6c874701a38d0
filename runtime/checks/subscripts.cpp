// Detects an index outside a struct's member array, or outside a row of a multidimensional array, even if the
// access stays within the object.
//
// Only subscripts that lead directly to an access are checked. Once an address is stored in a pointer or
// cast, only its object's bounds apply, so flat pointers and byte-wise traversals are allowed.

#include "frontend/builtin-calls/builtin_call.hpp"
#include "frontend/module_contents.hpp"
#include "frontend/pointer_flow.hpp"
#include "runtime/checks/code_check.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/Operator.h>

#include <fmt/core.h>

namespace clsim {
namespace {

enum SubscriptSubkind : std::uint8_t { Member, Row };

/// The selection of an array element or a struct member.
struct SubscriptStep {
  llvm::Type* aggregate;
  llvm::Value* index;
};

/// The subscripts and member selections that compute an address.
struct SubscriptPath {
  enum class Start : std::uint8_t {
    Variable, ///< `a`
    Indexed,  ///< `p[i]`
    Pointer,  ///< `*p`, a cast, or a member of a union.
  };

  Start start = Start::Pointer;
  llvm::SmallVector<SubscriptStep, 4> steps; ///< Outermost first.
};

llvm::Type* getPointeeType(const llvm::Value& address) {
  if (const auto* element = llvm::dyn_cast<llvm::GEPOperator>(&address))
    return element->getResultElementType();
  if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&address))
    return variable->getAllocatedType();
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&address);
  return global != nullptr ? global->getValueType() : nullptr;
}

/// Prepends the steps to a first member or element, which Clang omits from a constant address. Returns
/// whether they lead from `address` to `targetType`.
bool addOmittedSteps(SubscriptPath& path, const llvm::Value& address, llvm::Type* targetType) {
  llvm::SmallVector<SubscriptStep> omitted;
  for (llvm::Type* type = getPointeeType(address); type != targetType; type = type->getContainedType(0)) {
    const auto* record = llvm::dyn_cast_or_null<llvm::StructType>(type);
    if (!llvm::isa<llvm::Constant>(address) || type == nullptr || !type->isAggregateType() ||
        (record != nullptr &&
         (record->getNumElements() == 0 || record->isLiteral() || record->getName().starts_with("union."))))
      return false;
    omitted.push_back({type, llvm::ConstantInt::get(llvm::Type::getInt32Ty(type->getContext()), 0)});
  }
  path.steps.insert(path.steps.begin(), omitted.begin(), omitted.end());
  return true;
}

bool matchesType(const DataType& declared, llvm::Type* type, const llvm::DataLayout& layout) {
  if (declared.size != layout.getTypeAllocSize(type))
    return false;
  if (declared.kind == DataType::Kind::Array)
    return type->isArrayTy() && matchesType(*declared.element, type->getArrayElementType(), layout);
  return !type->isArrayTy() && declared.fields.empty() != type->isStructTy();
}

/// Like addOmittedSteps, but uses the declared type of `variable`. Its IR type is that of its initializer,
/// which may have extra members for padding and runs of zeros.
bool addDeclaredSteps(SubscriptPath& path, const llvm::GlobalVariable& variable, llvm::Type* targetType,
                      const SourceIndex& index) {
  llvm::IntegerType* int32Type = llvm::Type::getInt32Ty(variable.getContext());
  llvm::SmallVector<SubscriptStep> omitted;
  for (TypeRef type = describeGlobal(variable, index).type;
       !matchesType(*type, targetType, variable.getDataLayout());) {
    const bool isArray = type->kind == DataType::Kind::Array;
    if (!isArray && (type->kind != DataType::Kind::Struct || type->fields.empty()))
      return false;
    // For a variable, only the kind and length of each aggregate are used.
    llvm::Type* array = llvm::ArrayType::get(int32Type, type->count);
    omitted.push_back(
        {isArray ? array : llvm::StructType::get(int32Type), llvm::ConstantInt::get(int32Type, 0)});
    type = isArray ? type->element : type->fields.front().type;
  }
  path.steps.insert(path.steps.begin(), omitted.begin(), omitted.end());
  return true;
}

llvm::Value* stripAddressSpaceCast(llvm::Value* address) {
  auto* cast = llvm::dyn_cast<llvm::AddrSpaceCastOperator>(address);
  return cast != nullptr ? cast->getPointerOperand() : address;
}

/// Given the address of `a[i].x`, returns the address of `a[i]`.
llvm::Value* stripVectorLane(llvm::Value* address) {
  auto* lane = llvm::dyn_cast<llvm::GEPOperator>(address);
  const bool isLane = lane != nullptr && lane->getNumIndices() == 1 &&
                      llvm::isa_and_nonnull<llvm::VectorType>(getPointeeType(*lane->getPointerOperand())) &&
                      !lane->getSourceElementType()->isVectorTy();
  return isLane ? lane->getPointerOperand() : address;
}

SubscriptPath buildSubscriptPath(llvm::Value* address, const SourceIndex& source) {
  SubscriptPath path;
  while (auto* element = llvm::dyn_cast<llvm::GEPOperator>(address)) {
    llvm::Type* type = element->getSourceElementType();
    auto* next = path.steps.begin();
    for (llvm::Value* index : llvm::drop_begin(element->indices())) {
      next = std::next(path.steps.insert(next, {type, index}));
      type = llvm::GetElementPtrInst::getTypeAtIndex(type, index);
    }
    if (const auto* first = llvm::dyn_cast<llvm::Constant>(element->getOperand(1));
        first == nullptr || !first->isNullValue()) {
      path.start = SubscriptPath::Start::Indexed;
      return path;
    }
    address = stripAddressSpaceCast(element->getPointerOperand());
    llvm::Type* targetType = element->getSourceElementType();
    const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(address);
    if (!addOmittedSteps(path, *address, targetType) &&
        (variable == nullptr || !addDeclaredSteps(path, *variable, targetType, source)))
      return path;
  }
  path.start = SubscriptPath::Start::Variable;
  return path;
}

/// Returns whether `step` selects the last member of a struct. A trailing byte array after the member may be
/// padding.
bool mayBeLastMember(const SubscriptStep& step) {
  const auto* record = llvm::dyn_cast<llvm::StructType>(step.aggregate);
  const auto isBytes = [](const llvm::Type* type) {
    return (type->isArrayTy() ? type->getArrayElementType() : type)->isIntegerTy(8);
  };
  if (record == nullptr)
    return false;
  const auto laterMembers =
      record->elements().drop_front(llvm::cast<llvm::ConstantInt>(step.index)->getZExtValue() + 1);
  return laterMembers.empty() || (laterMembers.size() == 1 && isBytes(laterMembers.front()));
}

/// Returns whether the member array at `step` may be used as a flexible array that extends past its struct.
bool mayBeFlexibleArray(const SubscriptPath& path, std::size_t step) {
  const std::uint64_t length = path.steps[step].aggregate->getArrayNumElements();
  const bool mayExtendPastStruct = path.start == SubscriptPath::Start::Pointer ||
                                   (path.start == SubscriptPath::Start::Indexed && length == 1);
  return length == 0 ||
         (mayExtendPastStruct && llvm::all_of(llvm::ArrayRef(path.steps).take_front(step), mayBeLastMember));
}

class SubscriptCheckInserter {
public:
  SubscriptCheckInserter(Lowering& lowering, const CodeCheck& check) : lowering_(lowering), check_(check) {}

  void insertChecks(llvm::Instruction& access, llvm::Value* pointer, bool writes) {
    pointer = stripVectorLane(stripAddressSpaceCast(pointer));
    // `a[i] += 1` has two accesses and one subscript.
    if (!llvm::isa<llvm::GEPOperator>(pointer) ||
        (llvm::isa<llvm::Instruction>(pointer) && !checkedPointers_.insert(pointer).second))
      return;
    IrEmitter ir(lowering_, &access);
    const SubscriptPath path = buildSubscriptPath(pointer, lowering_.index);
    for (std::size_t i = 0; i < path.steps.size(); ++i) {
      const SubscriptStep& step = path.steps[i];
      if (!step.aggregate->isArrayTy())
        continue;
      if (i == 0 ? path.start == SubscriptPath::Start::Indexed : path.steps[i - 1].aggregate->isArrayTy())
        emitCheck(ir, Row, {step}, writes);
      else if (i > 0 && !mayBeFlexibleArray(path, i))
        emitCheck(ir, Member,
                  llvm::ArrayRef(path.steps).drop_front(i).take_while([](const SubscriptStep& candidate) {
                    return candidate.aggregate->isArrayTy();
                  }),
                  writes);
    }
  }

private:
  /// Emits a bounds check that treats `dimensions` as one flat array.
  void emitCheck(IrEmitter& ir, SubscriptSubkind subkind, llvm::ArrayRef<SubscriptStep> dimensions,
                 bool writes) const {
    llvm::Value* flatIndex = nullptr;
    std::uint64_t length = 1;
    for (const auto& [array, index] : dimensions) {
      llvm::Value* wideIndex = ir.CreateSExtOrTrunc(index, ir.getInt64Ty());
      flatIndex =
          flatIndex == nullptr
              ? wideIndex
              : ir.CreateAdd(ir.CreateMul(flatIndex, ir.getInt64(array->getArrayNumElements())), wideIndex);
      length *= array->getArrayNumElements();
    }
    if (llvm::Value* isOutOfRange = ir.CreateICmpUGE(flatIndex, ir.getInt64(length));
        isOutOfRange != ir.getFalse())
      ir.setAccessExpression(check_.emitTest(ir, isOutOfRange, subkind, {flatIndex, ir.getInt64(length)}),
                             writes);
  }

  Lowering& lowering_;
  const CodeCheck& check_;
  llvm::DenseSet<const llvm::Value*> checkedPointers_;
};

void insertSubscriptChecks(Lowering& lowering, const CodeCheck& check) {
  SubscriptCheckInserter inserter(lowering, check);
  for (const IrAccess& access : collectAccesses(lowering))
    inserter.insertChecks(*access.instruction, access.pointer, access.isWrite);
  forEachBuiltinCall(lowering, [&](const BuiltinCall& call, llvm::CallInst& instruction) {
    if (call.name.starts_with("atom") && call.parameters.at(0).shape.isPointer)
      inserter.insertChecks(instruction, call.arguments[0], true);
  });
}

Finding explainSubscriptViolation(const DiagnosticFormatter& formatter, const FailedCheck& violation,
                                  const OccurrenceCount& total) {
  const bool isRow = violation.getCheckSite().testIndex == Row;
  const auto index = static_cast<std::int64_t>(violation.details[0]);
  Finding finding = violation.makeFinding(
      formatter, total, "access",
      fmt::format("{} lies outside its {} of {}", quoteExpression(*violation.site, "this element"),
                  isRow ? "row" : "member array", formatCount(violation.details[1], "element")),
      fmt::format("index {} in {}", index, formatter.formatItem(violation.occurrences.example)));
  finding.severity = isRow ? Severity::Warning : Severity::Error;
  finding.index = index;
  getMutableDetails<BoundsDetails>(finding).exceedsSubobjectOnly = true;
  addNote(finding, "the access lands in {}; a device's compiler may assume that it cannot",
          isRow ? "another row" : "memory next to the member");
  addHelp(finding, "keep the index from 0 to {}{}", violation.details[1] - 1,
          isRow ? ", or walk the whole array with a pointer to its first element" : "");
  return finding;
}

const CodeCheck kSubscriptCheck("subscripts", FindingKind::OutOfBounds, insertSubscriptChecks,
                                explainSubscriptViolation);

} // namespace
} // namespace clsim
