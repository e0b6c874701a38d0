// The integer built-ins, computed in 128 bits and then wrapped or saturated to the operand type.

#include "builtins/pure_function.hpp"
#include "builtins/wide_integer.hpp"

#include <array>
#include <bit>

namespace clsim {
namespace {

/// The operands of one call.
struct Operands {
  Scalar type;
  const Word* words;

  WideInteger operator[](int index) const { return decodeInteger(type, words[index]); }
  [[nodiscard]] int getBitWidth() const { return static_cast<int>(8 * getScalarInfo(type).bytes); }
};

Word multiplyAddSaturating(Operands x) {
  WideInteger result = 0;
  // Only ulong operands can overflow a WideInteger, and only in the positive direction.
  if (__builtin_mul_overflow(x[0], x[1], &result) || __builtin_add_overflow(result, x[2], &result))
    return wrapTo(x.type, getMaxValue(x.type));
  return saturateTo(x.type, result);
}

Word multiplyHigh(Operands x) {
  const __uint128_t product = static_cast<__uint128_t>(x[0]) * static_cast<__uint128_t>(x[1]);
  return wrapTo(x.type, static_cast<WideInteger>(product >> x.getBitWidth()));
}

Word reverseBits(Operands x) {
  Word reversed = 0;
  for (int bit = 0; bit < x.getBitWidth(); ++bit)
    reversed = reversed << 1U | (x.words[0] >> bit & 1U);
  return reversed;
}

/// The offset and width of a bit field, clamped to the operand's width.
struct BitField {
  Word offset;
  Word count;

  BitField(Operands x, int first)
      : offset(std::min<Word>(x.words[first], x.getBitWidth())),
        count(std::min<Word>(x.words[first + 1], x.getBitWidth() - offset)) {}
  [[nodiscard]] WideInteger getMask() const { return (WideInteger{1} << count) - 1; }
};

Word insertField(Operands x) {
  const BitField field(x, 2);
  return wrapTo(x.type, (x.words[0] & ~(field.getMask() << field.offset)) | (x.words[1] & field.getMask())
                                                                                << field.offset);
}

template <bool IsSigned>
Word extractField(Operands x) {
  const BitField field(x, 1);
  const WideInteger sign = IsSigned ? (field.getMask() + 1) / 2 : 0;
  return wrapTo(x.type, ((WideInteger{x.words[0]} >> field.offset & field.getMask()) ^ sign) - sign);
}

struct IntegerFunctionRow {
  std::string_view name;
  std::array<PureFunction, 8> byType;
};

template <auto Function, Scalar Type>
Word evaluateInt(const Word* operands) {
  return Function({Type, operands});
}

template <auto Function>
constexpr IntegerFunctionRow makeIntRow(std::string_view name) {
  using enum Scalar;
  return {name,
          {evaluateInt<Function, Char>, evaluateInt<Function, UChar>, evaluateInt<Function, Short>,
           evaluateInt<Function, UShort>, evaluateInt<Function, Int>, evaluateInt<Function, UInt>,
           evaluateInt<Function, Long>, evaluateInt<Function, ULong>}};
}

constexpr std::array kIntegerFunctions = {
    makeIntRow<[](Operands x) { return saturateTo(x.type, x[0] + x[1]); }>("add_sat"),
    makeIntRow<[](Operands x) -> Word { return std::countl_zero(x.words[0]) - (64 - x.getBitWidth()); }>(
        "clz"),
    makeIntRow<[](Operands x) -> Word { return std::min(std::countr_zero(x.words[0]), x.getBitWidth()); }>(
        "ctz"),
    makeIntRow<[](Operands x) { return wrapTo(x.type, (x[0] + x[1]) >> 1); }>("hadd"),
    makeIntRow<[](Operands x) { return wrapTo(x.type, multiplyHigh(x) + x[2]); }>("mad_hi"),
    makeIntRow<multiplyAddSaturating>("mad_sat"),
    makeIntRow<multiplyHigh>("mul_hi"),
    makeIntRow<[](Operands x) -> Word { return std::popcount(x.words[0]); }>("popcount"),
    makeIntRow<[](Operands x) { return wrapTo(x.type, (x[0] + x[1] + 1) >> 1); }>("rhadd"),
    makeIntRow<[](Operands x) { return saturateTo(x.type, x[0] - x[1]); }>("sub_sat"),
    makeIntRow<reverseBits>("bit_reverse"),
    makeIntRow<insertField>("bitfield_insert"),
    makeIntRow<extractField<true>>("bitfield_extract_signed"),
    makeIntRow<extractField<false>>("bitfield_extract_unsigned"),
};

} // namespace

PureFunction findIntegerFunction(std::string_view name, Scalar type) {
  const auto* found = std::ranges::find(kIntegerFunctions, name, &IntegerFunctionRow::name);
  return found == kIntegerFunctions.end() || getScalarInfo(type).isFloat
             ? nullptr
             : found->byType[static_cast<std::size_t>(type)];
}

} // namespace clsim
