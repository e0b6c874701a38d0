#include "interpreter/operation_handlers.hpp"

#include "runtime/fast_path.hpp"

#include <algorithm>
#include <memory>

#include <alloca.h>

namespace clsim {
namespace {

[[gnu::noinline]] void performOnWords(const Instruction& inst, Word* frame, WorkItem& item) {
  const InstructionDetails& details = *inst.details;
  auto* operands = static_cast<Word*>(alloca((details.operandCount + 1) * sizeof(Word)));
  gatherOperands(details, frame, operands);
  performAssumingDefined(item, *details.site, {operands, details.operandCount},
                         {frame + inst.result, details.resultCount});
}

[[gnu::noinline]] void performOnValues(const Instruction& inst, Word* frame, WorkItem& item) {
  const InstructionDetails& details = *inst.details;
  const std::uint32_t operandCount = details.operandCount / 3;
  const std::uint32_t resultCount = details.resultCount / 3;
  auto* values = static_cast<Value*>(alloca((operandCount + resultCount + 1) * sizeof(Value)));
  const Register* registers = details.operands;
  for (std::uint32_t i = 0; i < operandCount; ++i, registers += 3)
    new (values + i) Value{frame[registers[0]], frame[registers[1]], frame[registers[2]]};
  std::uninitialized_value_construct_n(values + operandCount, resultCount);
  perform(item, *details.site, {values, operandCount}, {values + operandCount, resultCount});
  std::memcpy(frame + inst.result, values + operandCount, resultCount * sizeof(Value));
}

template <auto Perform>
void handleGeneric(const Instruction* inst, Word* frame, WorkItem& item) {
  Perform(*inst, frame, item);
  CLSIM_GO_TO(inst + 1);
}

/// For an operation that has no effect if register `a` is 0.
template <auto Perform>
void handleIfNonZero(const Instruction* inst, Word* frame, WorkItem& item) {
  if (frame[inst->a] != 0) [[unlikely]]
    CLSIM_TAIL_CALL return handleGeneric<Perform>(inst, frame, item);
  CLSIM_GO_TO(inst + 1);
}

template <Scalar Type>
[[gnu::noinline]] void performAtomic(const Instruction& inst, Word* frame, WorkItem& item) {
  const auto& site = inst.details->site->as<op::Atomic>();
  const auto operands =
      makeOperands<op::Atomic>([&](std::size_t i) { return frame[inst.details->operands[i]]; });
  frame[inst.result] = fast::performAtomic(item, site, site.kind, Type, operands);
}

/// Reads the operands from `a`, `b` and `c`, which avoids the indirection through `details`.
template <class Op>
OperandStruct<Op, Word> getInlineOperands(const Instruction& inst, const Word* frame) {
  static_assert(kNamedOperandCount<Op> <= 3);
  return makeOperands<Op>([&](std::size_t i) { return frame[std::array{inst.a, inst.b, inst.c}[i]]; });
}

void handleBarrier(const Instruction* inst, Word* frame, WorkItem& item) {
  const auto [flags, scope] = getInlineOperands<op::Barrier>(*inst, frame);
  waitAtBarrier(item, inst->details->site->as<op::Barrier>(), flags, scope);
  CLSIM_GO_TO(inst + 1);
}

void handleLoopEntry(const Instruction* inst, Word* frame, WorkItem& item) {
  fast::enterLoop(item, inst->b);
  CLSIM_GO_TO(inst + 1);
}

template <bool HasSharedEffects, bool MayPoll>
void handleLatch(const Instruction* inst, Word* frame, WorkItem& item) {
  fast::performLatch(item, *inst->details->site, inst->b, HasSharedEffects, MayPoll, frame[inst->a] != 0);
  CLSIM_GO_TO(inst + 1);
}

void handleArithmeticCheck(const Instruction* inst, Word* frame, WorkItem& item) {
  const auto& site = inst->details->site->as<op::CheckArithmetic>();
  const auto [left, right] = getInlineOperands<op::CheckArithmetic>(*inst, frame);
  if (isArithmeticViolation(site.check, site.type, site.target, left, right))
    reportArithmetic(item, site, left, right);
  CLSIM_GO_TO(inst + 1);
}

template <ArithmeticCheck Check, class T>
void computeWrapping(const Instruction* inst, Word* frame, WorkItem& item) {
  const Word a = frame[inst->a];
  const Word b = frame[inst->b];
  frame[inst->result] = static_cast<UnsignedBits<T>>(Check == ArithmeticCheck::Add        ? a + b
                                                     : Check == ArithmeticCheck::Subtract ? a - b
                                                                                          : a * b);
  CLSIM_GO_TO(inst + 1);
}

template <ArithmeticCheck Check, class T>
[[gnu::noinline]] void reportOverflow(const Instruction* inst, Word* frame, WorkItem& item) {
  reportArithmetic(item, inst->details->site->as<op::CheckArithmetic>(), frame[inst->a], frame[inst->b]);
  CLSIM_TAIL_CALL return computeWrapping<Check, T>(inst, frame, item);
}

template <ArithmeticCheck Check, class T>
void computeChecked(const Instruction* inst, Word* frame, WorkItem& item) {
  if (overflows(Check, fromWord<T>(frame[inst->a]), fromWord<T>(frame[inst->b]))) [[unlikely]]
    CLSIM_TAIL_CALL return reportOverflow<Check, T>(inst, frame, item);
  CLSIM_TAIL_CALL return computeWrapping<Check, T>(inst, frame, item);
}

template <class T>
constexpr std::array<Handler, 3> kCheckedHandlers = {computeChecked<ArithmeticCheck::Add, T>,
                                                     computeChecked<ArithmeticCheck::Subtract, T>,
                                                     computeChecked<ArithmeticCheck::Multiply, T>};

[[gnu::noinline]] Word callPureFunction(const Instruction& inst, const Word* frame) {
  auto* operands = static_cast<Word*>(alloca((inst.details->operandCount + 1) * sizeof(Word)));
  gatherOperands(*inst.details, frame, operands);
  return std::bit_cast<PureFunction>(inst.immediate)(operands);
}

Handler selectAssumeDefinedHandler(const Site& site) {
  if (site.is<op::Atomic>() && site.as<op::Atomic>().type == Scalar::Int)
    return handleGeneric<performAtomic<Scalar::Int>>;
  if (site.is<op::Atomic>() && site.as<op::Atomic>().type == Scalar::UInt)
    return handleGeneric<performAtomic<Scalar::UInt>>;
  switch (site.operation) {
  case Operation::Barrier:
    return handleBarrier;
  case Operation::CheckArithmetic:
    return handleArithmeticCheck;
  case Operation::GuardDefined:
  case Operation::Check:
    return handleIfNonZero<performOnWords>;
  default:
    return handleGeneric<performOnWords>;
  }
}

} // namespace

void handlers::handleReturn(const Instruction* /*inst*/, Word* /*frame*/, WorkItem& /*item*/) {}

void handlers::handleJump(const Instruction* inst, Word* frame, WorkItem& item) {
  CLSIM_GO_TO(inst + inst->jump.ifTrue);
}

void handlers::handleBranch(const Instruction* inst, Word* frame, WorkItem& item) {
  if (frame[inst->a] != 0)
    CLSIM_GO_TO(inst + inst->jump.ifTrue);
  asm volatile(""); // Keeps two separate jumps, so that each is predicted.
  CLSIM_GO_TO(inst + inst->jump.ifFalse);
}

void handlers::handleSwitch(const Instruction* inst, Word* frame, WorkItem& item) {
  const Register* cases = inst->details->operands;
  const Register* end = cases + inst->details->operandCount - 1;
  const Register* match =
      std::ranges::lower_bound(cases, end, frame[*end], {}, [=](Register r) { return frame[r]; });
  CLSIM_GO_TO(inst + 1 + ((frame[*match] == frame[*end] ? match : end) - cases));
}

void handlers::handleInput(const Instruction* inst, Word* frame, WorkItem& item) {
  frame[inst->result] = item.inputs[inst->immediate];
  CLSIM_GO_TO(inst + 1);
}

void handlers::handlePureCall(const Instruction* inst, Word* frame, WorkItem& item) {
  frame[inst->result] = callPureFunction(*inst, frame);
  CLSIM_GO_TO(inst + 1);
}

bool acceptsIndexing(const Site& site, CodeVariant variant) {
  return variant == CodeVariant::AssumeDefined && (site.is<op::Load>() || site.is<op::Store>());
}

Handler findCheckedArithmeticHandler(const op::CheckArithmetic& check) {
  const unsigned bytes = getScalarInfo(check.type).bytes;
  if (check.check > ArithmeticCheck::Multiply || bytes < 4)
    return nullptr;
  return (bytes == 4 ? kCheckedHandlers<std::int32_t>
                     : kCheckedHandlers<std::int64_t>)[static_cast<std::size_t>(check.check)];
}

void selectOperationHandler(Instruction& instruction, const KernelModel& kernel, CodeVariant variant,
                            Indexing indexing) {
  const Site& site = *instruction.details->site;
  if (acceptsIndexing(site, variant)) {
    selectAccessHandler(instruction, kernel, indexing);
  } else if (site.is<op::LoopEntry>() || site.is<op::LoopLatch>()) {
    const Loop& loop = kernel.loops[site.loop];
    instruction.b = loop.depth;
    instruction.handler = site.is<op::LoopEntry>() ? &handleLoopEntry
                          : loop.mayPoll           ? &handleLatch<true, true>
                          : loop.hasSharedEffects  ? &handleLatch<true, false>
                                                   : &handleLatch<false, false>;
  } else if (variant == CodeVariant::AssumeDefined) {
    instruction.handler = selectAssumeDefinedHandler(site);
  } else if (site.is<op::CheckDefined>()) {
    instruction.a = instruction.details->operands[kUndefinedWordIndex];
    instruction.handler = handleIfNonZero<performOnValues>;
  } else {
    instruction.handler = handleGeneric<performOnValues>;
  }
}

} // namespace clsim
