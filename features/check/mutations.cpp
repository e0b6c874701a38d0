#include "features/check/mutations.hpp"

#include "features/check/input_format.hpp"
#include "features/check/repair.hpp"
#include "features/search/device_config.hpp"

#include <cmath>

namespace clsim {
namespace {

using Kind = Term::Kind;
using Candidates = std::vector<CandidateInput>;

constexpr std::uint64_t kScheduleCount = 64;
constexpr std::array kPatterns = {Pattern::Descending, Pattern::SmallRandom, Pattern::WideRandom,
                                  Pattern::Ascending};

template <class List>
const auto& selectRandom(const List& list, Random& random) {
  return list[random.drawBelow(list.size())];
}

/// Returns a candidate for each local size that divides the initial global size, alternating between the
/// largest and the smallest.
Candidates makeGroupSizeCandidates(const InputSpace& space, const Input& initialInput) {
  constexpr std::size_t kMaxCandidateCount = 1024;
  std::vector<Size3> sizes = getDividingLocalSizes(initialInput.global, space.getMaxGroupSize());
  std::ranges::sort(sizes, {}, [](const Size3& size) { return std::pair(getVolume(size), size); });
  Candidates candidates;
  for (std::size_t i = 0; i < std::min(sizes.size(), kMaxCandidateCount); ++i)
    candidates
        .emplace_back(initialInput,
                      std::vector<Term>{{Kind::Local, 0, 0}, {Kind::Local, 0, 1}, {Kind::Local, 0, 2}})
        .input.local = sizes[i % 2 == 0 ? sizes.size() - 1 - i / 2 : i / 2];
  return candidates;
}

/// Returns uniform, sorted and random contents, and contents with a boundary value at index 0 only.
Candidates makeBufferCandidates(const InputSpace& space, const Input& initialInput, std::size_t parameter) {
  constexpr std::size_t kMaxBoundaryCount = 12;
  const Term start{Kind::Argument, parameter};
  const std::vector<Real> boundaryValues = getBoundaryValues(space, initialInput, start);
  Candidates candidates;
  for (std::size_t i = 0; i < std::min(boundaryValues.size(), kMaxBoundaryCount); ++i) {
    candidates.emplace_back(initialInput).input.arguments[parameter] = {
        Pattern::Fill, space.getDomain(start).encode(boundaryValues[i]).value_or(0)};
    if (i < kPatterns.size())
      candidates.emplace_back(initialInput).input.arguments[parameter] = {kPatterns[i]};
    space.setValue(candidates.emplace_back(initialInput).input, start, boundaryValues[i]);
  }
  return candidates;
}

class Mutator {
public:
  Mutator(const InputSpace& space, const Input& input, bool mayChangeDefaulted, Random& random)
      : space_(space), random_(random), candidate_{input} {
    const auto isMutable = [&](const Term& term) {
      return mayChangeDefaulted || space.getVariability(term) == Variability::Declared;
    };
    std::ranges::copy_if(space.getVariables(), std::back_inserter(variables_), isMutable);
    for (const std::size_t buffer : space.getBuffers())
      if (isMutable({Kind::Argument, buffer}))
        buffers_.push_back(buffer);
    if (!mayChangeDefaulted)
      for (const Term& term : space.findNonDefaultTerms(input))
        space.resetValue(candidate_.input, term);
  }

  CandidateInput run() && {
    const std::size_t totalWeight = variables_.size() + 2 * buffers_.size();
    for (std::uint64_t remainingChanges = totalWeight == 0 ? 0 : 1 + random_.drawBelow(3);
         remainingChanges > 0; --remainingChanges) {
      if (random_.drawBelow(totalWeight) < variables_.size())
        mutateVariable(selectRandom(variables_, random_));
      else
        mutateBuffer(selectRandom(buffers_, random_));
    }
    if (space_.canVarySchedule() && (totalWeight == 0 || random_.drawBelow(4) == 0))
      candidate_.input.schedule = random_.drawBelow(kScheduleCount);
    return std::move(candidate_);
  }

private:
  /// Returns a random value of `domain`. Unless the domain is small, every order of magnitude is equally
  /// likely.
  Real drawValue(const Domain& domain) {
    const Real fraction = static_cast<Real>(random_.drawBits() >> 11U) * 0x1p-53L;
    if (domain.bounds && domain.getMax() < 1U << 30U)
      return domain.getMin() + fraction * (domain.getMax() - domain.getMin());
    const Real magnitude =
        std::ldexp(fraction, static_cast<int>(random_.drawBelow(8 * getScalarInfo(domain.type).bytes + 1)));
    return domain.clamp(random_.drawBelow(4) == 0 ? -magnitude : magnitude);
  }

  Real drawNextValue(const Term& term) {
    const Input& input = candidate_.input;
    const auto drawOffset = [&](std::uint64_t maxOffset) {
      return static_cast<Real>(random_.drawBelow(2 * maxOffset + 1)) - static_cast<Real>(maxOffset);
    };
    switch (random_.drawBelow(5)) {
    case 0:
      return getValueAt(space_, input, term) + drawOffset(4);
    case 1: {
      const Real other = space_.getVariables().empty()
                             ? 0
                             : space_.getValue(input, selectRandom(space_.getVariables(), random_));
      return other + drawOffset(1);
    }
    case 2:
      return term.kind == Kind::Argument ? drawValue(space_.getDomain(term))
                                         : static_cast<Real>(1 + random_.drawBelow(40));
    default:
      return selectRandom(getBoundaryValues(space_, input, term), random_);
    }
  }

  void mutateVariable(const Term& term) {
    if (space_.setValue(candidate_.input, term, drawNextValue(term)))
      candidate_.pinned = {term};
  }

  /// Returns a term at a random index of buffer `parameter`, biased toward its start, which is the likeliest
  /// to be read and the cheapest to generate.
  Term selectBufferTerm(std::size_t parameter, std::uint64_t valueCount) {
    constexpr std::uint64_t kPrefixLength = 16;
    constexpr std::uint64_t kMaxIndex = 1U << 16U;
    return {Kind::Argument, parameter,
            random_.drawBelow(std::min(valueCount, random_.drawBelow(2) == 0 ? kPrefixLength : kMaxIndex))};
  }

  void mutateBuffer(std::size_t parameter) {
    Input& input = candidate_.input;
    // The buffer's length may be undefined until the input is repaired.
    if (!std::ranges::all_of(space_.getConditions(),
                             [&](const auto& condition) { return space_.isSatisfied(condition, input); }))
      return;
    const std::uint64_t elementCount =
        space_.computeLength(input, parameter).value_or(getVolume(input.global) + 1);
    const std::uint64_t valueCount =
        std::min(elementCount, Allocation::kMaxBytes) * space_.getArguments()[parameter].domains.size();
    const Term term = selectBufferTerm(parameter, valueCount);
    const Term start{Kind::Argument, parameter};
    switch (random_.drawBelow(8)) {
    case 0:
      input.arguments[parameter] = {selectRandom(kPatterns, random_)};
      break;
    case 1:
      if (const std::optional<Word> bits = space_.getDomain(start).encode(drawNextValue(start)))
        input.arguments[parameter] = {Pattern::Fill, *bits};
      break;
    case 2:
      space_.setValue(input, term, getValueAt(space_, input, selectBufferTerm(parameter, valueCount)));
      break;
    default:
      space_.setValue(input, term, drawNextValue(term));
    }
  }

  const InputSpace& space_;
  Random& random_;
  CandidateInput candidate_;
  std::vector<Term> variables_;
  std::vector<std::size_t> buffers_;
};

} // namespace

std::vector<Real> getBoundaryValues(const InputSpace& space, const Input& input, const Term& term) {
  const std::uint64_t dimension = term.kind == Kind::Argument ? 0 : term.index;
  std::vector<Real> nearbySizes{static_cast<Real>(input.global[dimension]),
                                static_cast<Real>(input.local[dimension])};
  if (term.kind == Kind::Argument && space.getDimensionCount() > 1)
    nearbySizes.insert(nearbySizes.end(),
                       {static_cast<Real>(input.global[1]), static_cast<Real>(getVolume(input.global))});
  std::vector<Real> boundaryValues = space.getDomain(term).getBoundaryValues(nearbySizes);
  if (term.kind == Kind::Global)
    std::erase_if(boundaryValues, [&](Real size) {
      return size > 2 * std::max<Real>(nearbySizes[0], space.getMaxGroupSize());
    });
  if (term.kind == Kind::Local && space.getVariability({Kind::Global, 0, dimension}) == Variability::Fixed) {
    const std::vector<std::uint64_t> dividing = getDividingGroupSizes(space, input.global[dimension]);
    boundaryValues.assign(dividing.begin(), dividing.end());
  }
  return boundaryValues;
}

std::vector<CandidateInput> makeBoundaryCandidates(const InputSpace& space, const Input& initialInput) {
  std::vector<Candidates> families;
  if (space.getVariability({Kind::Local}) != Variability::Fixed)
    families.push_back(makeGroupSizeCandidates(space, initialInput));
  for (const Term& term : space.getVariables()) {
    Candidates& candidates = families.emplace_back();
    for (const Real value : getBoundaryValues(space, initialInput, term))
      space.setValue(candidates.emplace_back(initialInput, std::vector{term}).input, term, value);
  }
  for (const std::size_t buffer : space.getBuffers())
    families.push_back(makeBufferCandidates(space, initialInput, buffer));
  families.emplace_back();
  for (std::uint64_t schedule = 1; space.canVarySchedule() && schedule < 8; ++schedule)
    families.back().emplace_back(initialInput).input.schedule = schedule;

  Candidates merged;
  for (std::size_t round = 0, previousCount = 1; std::exchange(previousCount, merged.size()) != merged.size();
       ++round)
    for (Candidates& family : families)
      if (round < family.size())
        merged.push_back(std::move(family[round]));
  return merged;
}

CandidateInput mutateInput(const InputSpace& space, const Input& input, bool mayChangeDefaulted,
                           Random& random) {
  return Mutator(space, input, mayChangeDefaulted, random).run();
}

} // namespace clsim
