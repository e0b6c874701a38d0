#include "tests/builtins/samples.hpp"

#include "builtins/floating_point.hpp"

#include <cmath>
#include <map>
#include <numbers>
#include <set>

namespace clsim {
namespace {

std::set<Word> makeFloatBoundaries(Scalar type) {
  const FloatFormat format = getFloatFormat(type);
  const Word one = encodeFloat(type, 1);
  std::set<Word> magnitudes = {
      1,       format.getSmallestNormal() - 1, format.getSmallestNormal(), one - 1,
      one + 1, format.getInfinity() - 1,       format.getInfinity(),       format.getCanonicalNan()};
  for (const double value :
       {0.0,  3e-10, 0.25,  0.5,     1.0,   1.5,   2.0,   2.5,    3.0,        std::numbers::pi, 11.5, 26.9,
        35.0, 89.0,  171.5, 172.001, 255.5, 710.0, 745.0, 0x1p31, 1e10 + 0.5, 0x1p63,           1e200})
    magnitudes.insert(encodeFloat(type, value));
  std::set<Word> boundaries = magnitudes;
  for (const Word magnitude : magnitudes)
    boundaries.insert(magnitude | format.getSignBit());
  return boundaries;
}

std::set<Word> makeIntegerBoundaries(Scalar type) {
  std::set<Word> boundaries;
  for (const unsigned bit : {0U, 1U, 7U, 8U, 11U, 15U, 16U, 24U, 31U, 32U, 53U, 63U})
    for (const Word value : {(Word{1} << bit) - 1, Word{1} << bit, (Word{1} << bit) + 1})
      boundaries.insert({value & makeByteMask(getScalarInfo(type).bytes),
                         -value & makeByteMask(getScalarInfo(type).bytes)});
  return boundaries;
}

Word pickBoundaryValue(Scalar type, Random& random) {
  return getBoundaryValues(type)[random.drawBelow(getBoundaryValues(type).size())];
}

Word generateModerateValue(Scalar type, Random& random) {
  const auto scale = static_cast<int>(random.drawBelow(14)) - 3;
  const auto signedBits = static_cast<std::int64_t>(random.drawBits());
  if (getScalarInfo(type).isFloat)
    return encodeFloat(type, std::ldexp(static_cast<double>(signedBits), scale - 63));
  return static_cast<Word>(signedBits >> (60 - scale));
}

} // namespace

const std::vector<Word>& getBoundaryValues(Scalar type) {
  static std::map<Scalar, std::vector<Word>> cache;
  std::vector<Word>& values = cache[type];
  if (values.empty()) {
    const std::set<Word> boundaries =
        getScalarInfo(type).isFloat ? makeFloatBoundaries(type) : makeIntegerBoundaries(type);
    values.assign(boundaries.begin(), boundaries.end());
  }
  return values;
}

Word generateValue(Scalar type, Random& random) {
  const Word mask = makeByteMask(getScalarInfo(type).bytes);
  switch (random.drawBelow(4)) {
  case 0:
    return random.drawBits() & mask;
  case 1: {
    const Word boundary = pickBoundaryValue(type, random);
    return (boundary + random.drawBelow(64) - 32) & mask;
  }
  default:
    return generateModerateValue(type, random) & mask;
  }
}

std::vector<std::vector<Word>> generateOperands(const std::vector<Scalar>& types, unsigned randomCount) {
  Random random(1);
  std::vector<std::vector<Word>> samples;
  for (const Word first : getBoundaryValues(types.front())) {
    if (types.size() == 1) {
      samples.push_back({first});
      continue;
    }
    for (const Word second : getBoundaryValues(types[1])) {
      std::vector<Word>& operands = samples.emplace_back(std::vector{first, second});
      while (operands.size() < types.size())
        operands.push_back(pickBoundaryValue(types[operands.size()], random));
    }
  }
  for (unsigned index = 0; index < randomCount; ++index) {
    std::vector<Word>& operands = samples.emplace_back();
    for (const Scalar type : types)
      operands.push_back(generateValue(type, random));
  }
  return samples;
}

} // namespace clsim
