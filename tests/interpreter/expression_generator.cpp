#include "tests/interpreter/expression_generator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace clsim {
namespace {

constexpr std::string_view kLaneDigits = "0123456789ABCDEF";

// Arithmetic that could overflow is unsigned or narrow. `x >> 1` is never the most negative number.
constexpr std::string_view kIntegerPatterns[] = {
    "$t & $t",
    "$t | $t",
    "$t ^ $t",
    "~$t",
    "$t >> $t",
    "($t >> 1) / ($t | ($T)(1))",
    "$c ? $t : $t",
    "convert_$T($a)",
    "($t >> 1) % ($t | ($T)(1))",
    "min($t, $t)",
    "max($t, $t)",
    "convert_$T_sat($a)",
    "rotate($t, $t)",
    "add_sat($t, $t)",
    "convert_$T_sat$r($f)",
    "sub_sat($t, $t)",
    "hadd($t, $t)",
    "bitselect($t, $t, $t)",
    "rhadd($t, $t)",
    "mul_hi($t, $t)",
    "select($t, $t, $s)",
    "clz($t)",
    "popcount($t)",
    "as_$T(abs(($S)($s | ($S)(1))))",
    "as_$T($u)",
    "as_$T($s)",
    "clamp($t, ($T)(3), ($T)(100))",
};

constexpr std::string_view kScalarPatterns[] = {
    "(ulong)$t + (ulong)$a",
    "(uint)$t - (uint)$a",
    "(short)$a * (short)$t",
    "(long)(int)$t * (int)$a",
    "(ulong)$t * (ulong)$t",
    "(uint)$t << $a",
    "(short)$t + (char)$a",
    "(long)(int)$t - (uint)$a",
    "(ulong)$t << $a",
    "-(ulong)$t",
    "$c",
    "$a",
};

constexpr std::string_view kVectorPatterns[] = {
    "as_$T($u + $u)",
    "as_$T($u - $u)",
    "as_$T($u * $u)",
    "as_$T($u << $u)",
    "as_$T(-$u)",
    "as_$T($t < $t)",
    "as_$T($t >= $t)",
    "as_$T($t == $t)",
    "as_$T($t && $t)",
    "as_$T(!$t)",
    "$s ? $t : $t",
    "$t ^ $l",
    "$l",
    "convert_$T($f < $f)",
};

// Only correctly rounded operations. Every float ends in a comparison or a saturating conversion, which hides
// a NaN's bits.
constexpr std::string_view kFloatPatterns[] = {
    "convert_$F(convert_$S($a))", "$f + $f", "$f - $f", "$f * $f", "fabs($f)", "-$f", "$c ? $f : $f",
    "floor($f * 0.375f)",
};

constexpr std::string_view kConditionPatterns[] = {
    "$t < $t", "$t >= $a", "$t != $t", "($t & 1) == 0", "$c && $c", "$c || $c", "!$c", "$f <= $f",
};

constexpr std::string_view kRoundings[] = {"", "_rte", "_rtz", "_rtp", "_rtn"};
constexpr unsigned kLaneCounts[] = {1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 8, 16};

/// Returns the signed or unsigned integer counterpart of `type`. Relies on Scalar listing each signed integer
/// type before its unsigned one.
ValueType changeSignedness(ValueType type, bool isSigned) {
  const auto index = static_cast<unsigned>(type.scalar);
  return {type.scalar == Scalar::Float ? Scalar::Int
                                       : static_cast<Scalar>(isSigned ? index & ~1U : index | 1U),
          type.laneCount};
}

bool isScalarOrVector(const DataType& type) {
  return type.kind == DataType::Kind::Scalar || type.kind == DataType::Kind::Vector;
}

} // namespace

std::string ValueType::getName() const {
  return std::string(getScalarInfo(scalar).name) + (laneCount == 1 ? "" : std::to_string(laneCount));
}

ValueType toValueType(const DataType& type) {
  return {type.scalar, static_cast<unsigned>(type.count)};
}

std::string formatLaneSelector(std::uint64_t lane) {
  return std::string(".s") + kLaneDigits[lane];
}

ValueType ExpressionGenerator::chooseIntegerType() {
  return {static_cast<Scalar>(random_.drawBelow(8)), chooseOne(kLaneCounts)};
}

std::string ExpressionGenerator::expandPattern(std::string_view pattern, ValueType type, unsigned depth) {
  std::string text;
  for (std::size_t index = 0; index < pattern.size(); ++index)
    text += pattern[index] == '$' ? expandPlaceholder(pattern[++index], type, depth)
                                  : std::string(1, pattern[index]);
  return text;
}

std::string ExpressionGenerator::expandPlaceholder(char letter, ValueType type, unsigned depth) {
  switch (std::tolower(letter)) {
  case 'c':
    return makeCondition(depth);
  case 'r':
    return std::string(chooseOne(kRoundings));
  case 'u':
  case 's':
    type = changeSignedness(type, std::tolower(letter) == 's');
    break;
  case 'f':
    type.scalar = Scalar::Float;
    break;
  case 'a':
    type.scalar = chooseIntegerType().scalar;
    break;
  case 'l':
    type.laneCount = 1;
    break;
  default:
    break;
  }
  return std::isupper(letter) != 0 ? type.getName() : makeValue(type, depth);
}

std::string ExpressionGenerator::makeCondition(unsigned depth) {
  const ValueType type = chooseIntegerType();
  if (depth == 0)
    return expandPattern("(($t & 2) != 0)", {type.scalar, 1}, 0);
  if (type.laneCount > 3)
    return expandPattern(random_.drawBelow(2) == 0 ? "any($t > $t)" : "all($s)", type, depth - 1);
  return "(" + expandPattern(chooseOne(kConditionPatterns), {type.scalar, 1}, depth - 1) + ")";
}

std::string ExpressionGenerator::makeValue(ValueType type, unsigned depth) {
  std::string text;
  const std::uint64_t choice = random_.drawBelow(20);
  if (type.scalar == Scalar::Float)
    text = depth == 0 ? expandPattern(kFloatPatterns[0], type, 0)
                      : expandPattern(chooseOne(kFloatPatterns), type, depth - 1);
  else if (variables.empty() || (depth == 0 && choice < (prefersLiterals ? 18 : 4)))
    text = makeLiteral(type);
  else if (depth == 0 || (choice < 4 && !prefersLiterals))
    text = makeRead(type, depth);
  else if (choice == 4 && !helpers.empty())
    text = makeCall(type, depth - 1);
  else if (choice == 5 || choice < 4)
    text = makeReinterpretation(type, depth - 1);
  else if (choice < 13)
    text = expandPattern(chooseOne(kIntegerPatterns), type, depth - 1);
  else
    text = expandPattern(type.laneCount == 1 ? chooseOne(kScalarPatterns) : chooseOne(kVectorPatterns), type,
                         depth - 1);
  return fmt::format("(({})({}))", type.getName(), text);
}

std::string ExpressionGenerator::makeLiteral(ValueType type) {
  const unsigned width = 8 * getScalarInfo(type.scalar).bytes;
  std::string text;
  for (unsigned lane = 0; lane < type.laneCount; ++lane) {
    const Word topBit = Word{1} << (width - 1);
    const std::array<Word, 6> choices = {
        random_.drawBits(), random_.drawBits(), random_.drawBelow(9), ~Word{0}, topBit, topBit - 1};
    text += fmt::format("{}({}){:#x}UL", lane == 0 ? "" : ", ", getScalarInfo(type.scalar).name,
                        chooseOne(choices));
  }
  return text;
}

/// Converts the expression `text` to type `to`, selecting or repeating its lanes.
std::string ExpressionGenerator::convertShape(const std::string& text, ValueType from, ValueType to) {
  if (from.laneCount == 1)
    return fmt::format("({})({})", getScalarInfo(to.scalar).name, text);
  std::string swizzle = ".s";
  for (unsigned lane = 0; lane < to.laneCount; ++lane)
    swizzle += kLaneDigits[random_.drawBelow(from.laneCount)];
  return fmt::format("convert_{}({}{})", to.getName(), text, swizzle);
}

std::string ExpressionGenerator::makeRead(ValueType type, unsigned depth) {
  const Lvalue lvalue = chooseLvalue(depth);
  return convertShape(lvalue.text, toValueType(*lvalue.type), type);
}

std::string ExpressionGenerator::makeCall(ValueType type, unsigned depth) {
  const HelperFunction& helper = chooseOne(helpers);
  std::string text;
  for (const TypeRef& parameter : helper.parameters) {
    const auto sameTypeVariable = std::ranges::find(variables, parameter, &Lvalue::type);
    text += text.empty() ? helper.name + "(" : ", ";
    if (isScalarOrVector(*parameter))
      text += makeValue(toValueType(*parameter), depth);
    else
      text += sameTypeVariable != variables.end()
                  ? sameTypeVariable->text
                  : "(" + parameter->name + ")" + makeInitializer(*parameter, 0);
  }
  return convertShape(text + ")", toValueType(*helper.result), type);
}

/// Returns a bit cast from another type, or a shuffle of another vector. Neither may expose a 3-vector's
/// padding.
std::string ExpressionGenerator::makeReinterpretation(ValueType type, unsigned depth) {
  const ValueType other = chooseIntegerType();
  const unsigned laneCount =
      type.laneCount * getScalarInfo(type.scalar).bytes / getScalarInfo(other.scalar).bytes;
  if (type.laneCount == 3)
    return expandPattern("$l, $t.s20", type, depth);
  if (type.laneCount > 1 && other.laneCount > 3) {
    const std::string source = makeValue({type.scalar, other.laneCount}, depth);
    return "shuffle(" + source + expandPattern(", $u)", type, depth);
  }
  if (laneCount == 0 || laneCount > 16)
    return makeLiteral(type);
  return fmt::format("as_{}({})", type.getName(), makeValue({other.scalar, laneCount}, depth));
}

Lvalue ExpressionGenerator::chooseLvalue(unsigned depth) {
  Lvalue lvalue = chooseOne(variables);
  while (!isScalarOrVector(*lvalue.type)) {
    const DataType& type = *lvalue.type;
    if (type.kind != DataType::Kind::Array) {
      const DataType::Field& field = chooseOne(type.fields);
      lvalue = {lvalue.text + "." + field.name, field.type};
    } else if (depth == 0 || random_.drawBelow(3) == 0) {
      lvalue = {fmt::format("{}[{}]", lvalue.text, random_.drawBelow(type.count)), type.element};
    } else {
      lvalue = {fmt::format("{}[{} % {}]", lvalue.text, makeValue({Scalar::UInt}, depth - 1), type.count),
                type.element};
    }
  }
  if (lvalue.type->count == 1 || random_.drawBelow(3) != 0)
    return lvalue;
  // Distinct lanes, so that the swizzle can be assigned to.
  const std::uint64_t first = random_.drawBelow(lvalue.type->count);
  lvalue.text += formatLaneSelector(first);
  if (random_.drawBelow(2) == 0)
    return {lvalue.text, makeScalarType(lvalue.type->scalar)};
  const std::uint64_t second = (first + 1 + random_.drawBelow(lvalue.type->count - 1)) % lvalue.type->count;
  return {lvalue.text + kLaneDigits[second], makeVectorType(lvalue.type->scalar, 2)};
}

std::string ExpressionGenerator::makeInitializer(const DataType& type, unsigned depth) {
  if (isScalarOrVector(type))
    return makeValue(toValueType(type), depth);
  const bool isArray = type.kind == DataType::Kind::Array;
  const std::uint64_t memberCount = type.kind == DataType::Kind::Struct ? type.fields.size() : 1;
  // The members that the list omits are zero.
  const std::uint64_t initializerCount = 1 + random_.drawBelow(isArray ? type.count : memberCount);
  std::string text;
  for (std::uint64_t index = 0; index < initializerCount; ++index)
    text += (index == 0 ? "{" : ", ") +
            makeInitializer(isArray ? *type.element : *type.fields[index].type, depth);
  return text + "}";
}

} // namespace clsim
