// A local search, not a solver. For a violated condition, it tries values of one variable that are derived
// from the condition's subexpressions, nearest first.

#include "features/check/repair.hpp"

#include "clsim/error.hpp"
#include "core/text.hpp"

#include <cmath>

#include <fmt/core.h>

namespace clsim {
namespace {

using Kind = Term::Kind;

/// Adjusts the sizes that are not in `pinned` so that the local size is valid and divides the global size.
/// Returns whether it succeeded.
bool adjustGroupSizes(const InputSpace& space, Input& input, const std::vector<Term>& pinned) {
  const auto mayChange = [&](Kind kind, unsigned d) {
    return space.getVariability({kind, 0, d}) != Variability::Fixed &&
           std::ranges::count(pinned, Term{kind, 0, d}) == 0;
  };
  for (unsigned d = 0; d < space.getDimensionCount(); ++d) {
    std::uint64_t& local = input.local[d];
    std::uint64_t& global = input.global[d];
    if (mayChange(Kind::Local, d))
      local = std::clamp<std::uint64_t>(space.getMaxGroupSize() / (getVolume(input.local) / local), 1, local);
    if (mayChange(Kind::Global, d) && (space.hasLocalSizePriority() || !mayChange(Kind::Local, d)))
      global = (global + local - 1) / local * local;
    while (mayChange(Kind::Local, d) && global % local != 0)
      --local;
    const bool isFixed = space.getVariability({Kind::Global, 0, d}) == Variability::Fixed &&
                         space.getVariability({Kind::Local, 0, d}) == Variability::Fixed;
    if (global % local != 0 && !isFixed)
      return false;
  }
  return getVolume(input.local) <= space.getMaxGroupSize() ||
         space.getVariability({Kind::Local}) == Variability::Fixed;
}

/// Returns values of `term` that may satisfy `condition`, nearest to its current value first.
std::vector<Real> suggestValues(const InputSpace& space, const Input& input,
                                const LaunchExpression& condition, const Term& term) {
  std::vector<Real> withTerm;
  std::vector<Real> others;
  for (const LaunchExpression& part : condition.getSubexpressions()) {
    try {
      const ScalarValue value = part.evaluate(space.getRange(input), space.getScalars(input));
      (std::ranges::count(space.findVariables(part), term) > 0 ? withTerm : others)
          .push_back(decodeReal(value.scalar, value.bits));
    } catch (const InputError&) {
      continue; // A subexpression that cannot be evaluated suggests nothing.
    }
  }
  const Real current = space.getValue(input, term);
  std::vector<Real> values = space.getDomain(term).getBoundaryValues({current});
  for (const Real other : others) {
    values.insert(values.end(), {other, other - 1, other + 1, other / 2, std::ceil(current / other) * other,
                                 std::floor(current / other) * other});
    for (const Real termValue : withTerm)
      values.insert(values.end(), {current + other - termValue, current + termValue - other,
                                   current * other / termValue, current * termValue / other});
  }
  if (term.kind == Kind::Local)
    std::ranges::copy(getDividingGroupSizes(space, input.global[term.index]), std::back_inserter(values));
  std::erase_if(values, [&](Real value) { return !std::isfinite(value) || value == current; });
  std::ranges::sort(values, {}, [&](Real value) { return std::pair(std::abs(value - current), value); });
  return values;
}

/// Changes `term` so that `condition` holds. If no value achieves that and `isStuck` is set, it assigns a
/// random one.
void satisfyCondition(const InputSpace& space, Input& input, const LaunchExpression& condition,
                      const Term& term, std::vector<Term> pinned, Random& random, bool isStuck) {
  std::vector<Real> values = suggestValues(space, input, condition, term);
  if (values.empty())
    return;
  if (isStuck)
    std::ranges::rotate(values,
                        values.begin() + static_cast<std::ptrdiff_t>(random.drawBelow(values.size())));
  pinned.push_back(term);
  for (const Real value : values) {
    Input changed = input;
    if (space.setValue(changed, term, value) && adjustGroupSizes(space, changed, pinned) &&
        space.isSatisfied(condition, changed)) {
      input = std::move(changed);
      return;
    }
  }
  if (isStuck)
    space.setValue(input, term, values.front());
}

} // namespace

bool repairInput(const InputSpace& space, Input& input, std::vector<Term> pinned, Random& random) {
  const std::size_t conservativeRounds = 2 * space.getConditions().size();
  for (std::size_t round = 0; round <= 2 * conservativeRounds; ++round) {
    if (!adjustGroupSizes(space, input, pinned))
      return false;
    const auto failing = std::ranges::find_if(space.getConditions(), [&](const LaunchExpression& condition) {
      return !space.isSatisfied(condition, input);
    });
    if (failing == space.getConditions().end())
      return true;
    std::vector<Term> freeTerms = space.findVariables(*failing);
    std::erase_if(freeTerms, [&](const Term& term) { return std::ranges::count(pinned, term) > 0; });
    if (freeTerms.empty())
      return false;
    // Changing a Defaulted term would demote errors to warnings.
    const auto isDefaulted = [&](const Term& term) {
      return space.getVariability(term) == Variability::Defaulted;
    };
    if (round < conservativeRounds && !std::ranges::all_of(freeTerms, isDefaulted))
      std::erase_if(freeTerms, isDefaulted);
    satisfyCondition(space, input, *failing, freeTerms[random.drawBelow(freeTerms.size())], pinned, random,
                     round >= conservativeRounds);
  }
  return false;
}

Input findInitialInput(const InputSpace& space) {
  constexpr unsigned kMaxAttempts = 200;
  Random random(0);
  Input input;
  for (unsigned attempt = 0; attempt < kMaxAttempts; ++attempt) {
    if (attempt % 4 == 0)
      input = space.makeDefaultInput();
    if (repairInput(space, input, {}, random))
      return input;
  }
  if (space.getConditions().empty())
    return space.makeDefaultInput(); // prepareRequest() reports why its sizes are invalid.
  const std::string requirements = join(space.getRequest().requirements, " && ");
  throw InputError(fmt::format(
      "found no launch in which {}every length is positive; if there is one, bound its values with any:LO:HI",
      requirements.empty() ? "" : fmt::format("'{}' holds and ", requirements)));
}

std::vector<std::uint64_t> getDividingGroupSizes(const InputSpace& space, std::uint64_t global) {
  std::vector<std::uint64_t> sizes;
  for (std::uint64_t size = 1; size <= std::min(global, space.getMaxGroupSize()); ++size)
    if (global % size == 0)
      sizes.push_back(size);
  return sizes;
}

} // namespace clsim
