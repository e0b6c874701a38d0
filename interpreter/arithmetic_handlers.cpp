#include "interpreter/arithmetic_handlers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

namespace clsim {
namespace {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::uint16_t, std::uint32_t, std::uint64_t,
    std::uint8_t;

template <auto Operation, class From, class To = From>
void handleOperation(const Instruction* inst, Word* frame, WorkItem& item) {
  const auto a = fromWord<From>(frame[inst->a]);
  if constexpr (requires { Operation(a); })
    frame[inst->result] = toWord(static_cast<To>(Operation(a)));
  else if constexpr (requires { Operation(a, a); })
    frame[inst->result] = toWord(static_cast<To>(Operation(a, fromWord<From>(frame[inst->b]))));
  else
    frame[inst->result] =
        toWord(static_cast<To>(Operation(a, fromWord<From>(frame[inst->b]), fromWord<From>(frame[inst->c]))));
  CLSIM_GO_TO(inst + 1);
}

template <auto Predicate, class T>
void compareAndBranch(const Instruction* inst, Word* frame, WorkItem& item) {
  if (Predicate(fromWord<T>(frame[inst->a]), fromWord<T>(frame[inst->b])))
    CLSIM_GO_TO(inst + inst->jump.ifTrue);
  asm volatile(""); // Keeps two separate jumps, so that the processor predicts instead of stalling.
  CLSIM_GO_TO(inst + inst->jump.ifFalse);
}

using HandlersByType = std::array<Handler, 6>;

struct OperationRow {
  std::string_view name;
  HandlersByType handlers;
  HandlersByType branchHandlers{};
};

template <auto Operation>
constexpr OperationRow makeUnsignedRow(std::string_view name) {
  return {name,
          {handleOperation<Operation, uint8_t>, handleOperation<Operation, uint16_t>,
           handleOperation<Operation, uint32_t>, handleOperation<Operation, uint64_t>}};
}

template <auto Operation>
constexpr OperationRow makeSignedRow(std::string_view name) {
  return {name,
          {handleOperation<Operation, int8_t>, handleOperation<Operation, int16_t>,
           handleOperation<Operation, int32_t>, handleOperation<Operation, int64_t>}};
}

/// For operations whose result is zero-extended if the operands are, at any width.
template <auto Operation>
constexpr OperationRow makeWordRow(std::string_view name) {
  constexpr Handler kHandler = handleOperation<Operation, uint64_t>;
  return {name, {kHandler, kHandler, kHandler, kHandler}};
}

template <auto Operation>
constexpr OperationRow makeFloatRow(std::string_view name) {
  return {name,
          {nullptr, nullptr, nullptr, nullptr, handleOperation<Operation, float>,
           handleOperation<Operation, double>}};
}

template <auto Predicate, class... T>
constexpr OperationRow makeComparisonRow(std::string_view name) {
  return {name, {handleOperation<Predicate, T, uint8_t>...}, {compareAndBranch<Predicate, T>...}};
}

template <auto Predicate>
constexpr OperationRow makeWordComparison(std::string_view name) {
  return makeComparisonRow<Predicate, Word, Word, Word, Word>(name);
}

template <auto Predicate>
constexpr OperationRow makeSignedComparison(std::string_view name) {
  return makeComparisonRow<Predicate, int8_t, int16_t, int32_t, int64_t>(name);
}

template <auto Predicate>
constexpr OperationRow makeFloatComparison(std::string_view name) {
  return makeComparisonRow<Predicate, float, float, float, float, float, double>(name);
}

/// Checked IR never uses the result of an oversized shift, but may compute one. The mask avoids undefined
/// behavior in C++.
template <class T>
constexpr unsigned maskShiftCount(T count) {
  return static_cast<unsigned>(count) & (8 * sizeof(T) - 1);
}

constexpr auto kMin = [](auto a, auto b) { return std::min(a, b); };
constexpr auto kMax = [](auto a, auto b) { return std::max(a, b); };
constexpr auto kShiftRight = [](auto a, auto b) { return a >> maskShiftCount(b); };
constexpr auto kIdentity = [](auto a) { return a; };

constexpr std::array kArithmetic = {
    makeUnsignedRow<[](auto a, auto b) { return a + b; }>("add"),
    makeUnsignedRow<[](auto a, auto b) { return a - b; }>("sub"),
    makeUnsignedRow<[](auto a, auto b) { return Word{a} * b; }>("mul"),
    makeUnsignedRow<std::divides<>{}>("udiv"),
    makeUnsignedRow<std::modulus<>{}>("urem"),
    makeSignedRow<std::divides<>{}>("sdiv"),
    makeSignedRow<std::modulus<>{}>("srem"),
    makeUnsignedRow<[](auto a, auto b) { return Word{a} << maskShiftCount(b); }>("shl"),
    makeUnsignedRow<kShiftRight>("lshr"),
    makeSignedRow<kShiftRight>("ashr"),
    makeWordRow<[](Word a, Word b) { return a & b; }>("and"),
    makeWordRow<[](Word a, Word b) { return a | b; }>("or"),
    makeWordRow<[](Word a, Word b) { return a ^ b; }>("xor"),
    makeWordRow<[](Word a, Word b, Word c) { return a != 0 ? b : c; }>("select"),
    makeWordRow<kIdentity>("move"),
    makeWordRow<kMin>("umin"),
    makeWordRow<kMax>("umax"),
    makeSignedRow<kMin>("smin"),
    makeSignedRow<kMax>("smax"),
    makeFloatRow<[](auto a, auto b) { return a + b; }>("fadd"),
    makeFloatRow<[](auto a, auto b) { return a - b; }>("fsub"),
    makeFloatRow<[](auto a, auto b) { return a * b; }>("fmul"),
    makeFloatRow<std::divides<>{}>("fdiv"),
    makeFloatRow<[](auto a) { return -a; }>("fneg"),
    makeFloatRow<[](auto a) { return std::fabs(a); }>("fabs"),
    makeFloatRow<[](auto a) { return std::sqrt(a); }>("sqrt"),
    makeFloatRow<[](auto a, auto b, auto c) { return std::fma(a, b, c); }>("fma"),
    makeFloatRow<[](auto a) { return std::isnan(a) ? std::numeric_limits<decltype(a)>::quiet_NaN() : a; }>(
        "canonical"),
};

// The decoder swaps operands to turn "greater" into "less".
constexpr std::array kIntegerComparisons = {
    makeWordComparison<std::equal_to<>{}>("eq"), makeWordComparison<std::not_equal_to<>{}>("ne"),
    makeWordComparison<std::less<>{}>("ult"),    makeWordComparison<std::less_equal<>{}>("ule"),
    makeSignedComparison<std::less<>{}>("slt"),  makeSignedComparison<std::less_equal<>{}>("sle"),
};

constexpr std::array kFloatComparisons = {
    makeFloatComparison<std::equal_to<>{}>("oeq"),
    makeFloatComparison<std::not_equal_to<>{}>("une"),
    makeFloatComparison<std::less<>{}>("olt"),
    makeFloatComparison<std::less_equal<>{}>("ole"),
    makeFloatComparison<[](auto a, auto b) { return !(a >= b); }>("ult"),
    makeFloatComparison<[](auto a, auto b) { return !(a > b); }>("ule"),
    makeFloatComparison<[](auto a, auto b) { return std::islessgreater(a, b); }>("one"),
    makeFloatComparison<[](auto a, auto b) { return !std::islessgreater(a, b); }>("ueq"),
    makeFloatComparison<[](auto a, auto b) { return !std::isunordered(a, b); }>("ord"),
    makeFloatComparison<[](auto a, auto b) { return std::isunordered(a, b); }>("uno"),
};

template <class To, class From>
To convertSaturating(From a) {
  using Limits = std::numeric_limits<To>;
  if (std::isnan(a))
    return 0;
  return a <= static_cast<From>(Limits::min())   ? Limits::min()
         : a >= static_cast<From>(Limits::max()) ? Limits::max()
                                                 : static_cast<To>(a);
}

template <class From>
constexpr HandlersByType kConversions = {
    handleOperation<kIdentity, From, uint8_t>,  handleOperation<kIdentity, From, uint16_t>,
    handleOperation<kIdentity, From, uint32_t>, handleOperation<kIdentity, From, uint64_t>,
    handleOperation<kIdentity, From, float>,    handleOperation<kIdentity, From, double>};

template <class From, class... To>
constexpr HandlersByType kSaturatingConversions = {handleOperation<convertSaturating<To, From>, From, To>...};

const OperationRow* findRow(std::span<const OperationRow> table, std::string_view name) {
  const auto row = std::ranges::find(table, name, &OperationRow::name);
  return row != table.end() ? &*row : nullptr;
}

constexpr std::size_t toIndex(ValueType type) {
  return static_cast<std::size_t>(type);
}

} // namespace

Handler findArithmeticHandler(std::string_view operation, ValueType type) {
  const OperationRow* row = findRow(kArithmetic, operation);
  return row != nullptr ? row->handlers[toIndex(type)] : nullptr;
}

Handler findComparisonHandler(std::string_view predicate, ValueType type, bool isBranch) {
  const OperationRow* row = type >= ValueType::F32 ? findRow(kFloatComparisons, predicate)
                                                   : findRow(kIntegerComparisons, predicate);
  return row != nullptr ? (isBranch ? row->branchHandlers : row->handlers)[toIndex(type)] : nullptr;
}

Handler findConversionHandler(std::string_view operation, ValueType from, ValueType to) {
  const bool isFromFloat = from == ValueType::F32;
  if (operation == "trunc" || operation == "uitofp")
    return kConversions<uint64_t>[toIndex(to)];
  if (operation == "sext" || operation == "sitofp")
    return std::array{kConversions<int8_t>, kConversions<int16_t>, kConversions<int32_t>,
                      kConversions<int64_t>}[toIndex(from)][toIndex(to)];
  if (operation == "fpext" || operation == "fptrunc")
    return (isFromFloat ? kConversions<float> : kConversions<double>)[toIndex(to)];
  if (operation == "fptosi")
    return (isFromFloat ? kSaturatingConversions<float, int8_t, int16_t, int32_t, int64_t>
                        : kSaturatingConversions<double, int8_t, int16_t, int32_t, int64_t>)[toIndex(to)];
  if (operation == "fptoui")
    return (isFromFloat ? kSaturatingConversions<float, uint8_t, uint16_t, uint32_t, uint64_t>
                        : kSaturatingConversions<double, uint8_t, uint16_t, uint32_t, uint64_t>)[toIndex(to)];
  return nullptr;
}

} // namespace clsim
