#include "features/check/shrink_input.hpp"

#include "features/check/input_format.hpp"
#include "features/check/repair.hpp"

#include <cmath>

namespace clsim {
namespace {

using Kind = Term::Kind;

/// Returns a complexity that grows with the magnitude of `value`, with a penalty for a negative or fractional
/// one.
std::uint64_t measureValue(Real value) {
  constexpr Real kMaxLinearMagnitude = 0x1p40;
  constexpr std::uint64_t kFractionPenalty = 16;
  const Real magnitude = std::isnan(value) ? 0x1p1100L : std::min(std::abs(value), 0x1p1090L);
  const Real scaled =
      magnitude < kMaxLinearMagnitude ? std::ceil(magnitude) : kMaxLinearMagnitude + std::ilogb(magnitude);
  return 2 * static_cast<std::uint64_t>(scaled) + (std::signbit(value) ? 1 : 0) +
         (value != std::trunc(value) ? kFractionPenalty : 0);
}

class InputShrinker {
public:
  InputShrinker(const InputSpace& space, ReproductionPredicate& predicate, Input input)
      : space_(space), predicate_(predicate), best_(std::move(input)) {}

  ShrunkInput run() && {
    constexpr unsigned kMaxRounds = 4;
    restoreDefaults();
    requiredTerms_ = space_.findNonDefaultTerms(best_);
    const Input beforeShrinking = best_;
    mayShrinkGlobal_ = true;
    for (unsigned round = 0; round < kMaxRounds; ++round) {
      const Input previous = best_;
      tryChange([](Input& input) { input.schedule = 0; });
      for (const Term& term : space_.getVariables())
        if (term.kind != Kind::Argument)
          shrinkSize(term);
        else if (mayChange(term))
          shrinkValue(term);
      for (const std::size_t buffer : space_.getBuffers())
        if (mayChange({Kind::Argument, buffer}))
          shrinkContents(buffer);
      if (best_ == previous)
        break;
    }
    return {best_, requiredTerms_, beforeShrinking};
  }

private:
  [[nodiscard]] bool mayChange(const Term& term) const {
    return space_.getVariability(term) == Variability::Declared ||
           std::ranges::count(requiredTerms_, term) > 0;
  }

  /// Once the required terms are known, a non-default global size no longer counts against an input.
  [[nodiscard]] InputSize getRank(const Input& input) const {
    InputSize size = measureInput(space_, input);
    if (mayShrinkGlobal_)
      size.nonDefaultCount = std::ranges::count_if(space_.findNonDefaultTerms(input), [&](const Term& term) {
        return term.kind != Kind::Global && !mayChange(term);
      });
    return size;
  }

  /// Keeps `change` if it gives a simpler input that reproduces the cause.
  template <class Change>
  bool tryChange(Change change, std::vector<Term> pinned = {}) {
    Input input = best_;
    change(input);
    const bool isBetter = repairInput(space_, input, std::move(pinned), random_) &&
                          getRank(input) < getRank(best_) && predicate_.reproduces(input).value_or(false);
    if (isBetter)
      best_ = std::move(input);
    return isBetter;
  }

  bool tryValue(const Term& term, Real value) {
    return tryChange([&](Input& input) { space_.setValue(input, term, value); }, {term});
  }

  /// Resets as many Defaulted terms as possible, trying other local sizes too. If all can be reset, the
  /// finding is an error.
  void restoreDefaults() {
    tryChange([&](Input& input) {
      for (const Term& term : space_.findNonDefaultTerms(input))
        space_.resetValue(input, term);
    });
    for (const Term& term : space_.findNonDefaultTerms(best_)) {
      const auto restoreDefault = [&](Input& input) { space_.resetValue(input, term); };
      if (tryChange(restoreDefault, {term}) || term.kind != Kind::Global ||
          space_.getVariability({Kind::Local}) == Variability::Fixed)
        continue;
      for (const std::uint64_t size :
           getDividingGroupSizes(space_, space_.makeDefaultInput().global[term.index]))
        tryChange([&](Input& input) {
          input.local[term.index] = size;
          restoreDefault(input);
        });
    }
  }

  /// Reduces the global or local size `term`. Failure is not monotonic in a size, so small sizes are searched
  /// linearly.
  void shrinkSize(const Term& term) {
    constexpr std::uint64_t kLinearSearchLimit = 12;
    const Term local{Kind::Local, 0, term.index};
    const bool isLocalFree = space_.getVariability(local) != Variability::Fixed;
    const std::uint64_t granularity = term.kind == Kind::Global && !isLocalFree ? best_.local[term.index] : 1;
    const auto current = static_cast<std::uint64_t>(space_.getValue(best_, term)) / granularity;
    if (term.kind == Kind::Local) {
      for (const std::uint64_t size : getDividingGroupSizes(space_, best_.global[term.index]))
        if (size >= current || tryValue(term, size))
          return;
      return;
    }
    const auto trySize = [&](std::uint64_t count) {
      const auto tryLocalSize = [&](std::uint64_t size) {
        return isLocalFree && tryChange(
                                  [&](Input& input) {
                                    input.global[term.index] = count;
                                    input.local[term.index] = size;
                                  },
                                  {term, local});
      };
      return tryValue(term, count * granularity) || tryLocalSize(count) || tryLocalSize(1);
    };
    for (std::uint64_t count = 1; count < std::min(current, kLinearSearchLimit); ++count)
      if (trySize(count))
        return;
    if (isLocalFree && (trySize(best_.local[term.index]) || trySize(2 * best_.local[term.index])))
      return;
    for (std::uint64_t passing = kLinearSearchLimit - 1, failing = current; passing + 1 < failing;) {
      const std::uint64_t middle = passing + (failing - passing) / 2;
      (trySize(middle) ? failing : passing) = middle;
    }
  }

  void shrinkValue(const Term& term) {
    const Domain& domain = space_.getDomain(term);
    const Real simplest = domain.clamp(0);
    for (const Real step : {0, 1, -1, 2, 3, 4})
      if (tryValue(term, simplest + step))
        return;
    tryValue(term, std::trunc(getValueAt(space_, best_, term)));
    Real passing = simplest;
    Real failing = getValueAt(space_, best_, term);
    for (unsigned step = 0; step < 40 && std::isfinite(failing) && std::abs(failing - passing) > 1; ++step) {
      // If the bounds are far apart, bisect the exponent first.
      const bool isFar = std::abs(failing) > 16 * (std::abs(passing) + 1);
      const Real middle =
          isFar
              ? std::copysign(std::ldexp(1.0L, (std::ilogb(failing) + std::ilogb(std::abs(passing) + 1)) / 2),
                              failing)
              : std::trunc((passing + failing) / 2);
      (tryValue(term, middle) ? failing : passing) = middle;
    }
  }

  void shrinkContents(std::size_t parameter) {
    constexpr std::uint64_t kMaxExplicitValues = 16;
    const Term start{Kind::Argument, parameter};
    const Domain& domain = space_.getDomain(start);
    const ArgumentValues uniform{Pattern::Fill, domain.encode(domain.clamp(0)).value_or(0)};
    const auto tryValues = [&](const ArgumentValues& values) {
      return tryChange([&](Input& input) { input.arguments[parameter] = values; });
    };
    const auto getCurrent = [&]() -> const ArgumentValues& { return best_.arguments[parameter]; };
    if (tryValues(uniform))
      return;
    tryValues({Pattern::Default, 0, getCurrent().changes});
    tryValues({uniform.pattern, uniform.fill, getCurrent().changes});

    // Rewrite the contents as changes to a uniform fill, so that the irrelevant values can be removed one by
    // one.
    const std::uint64_t valueCount = space_.computeLength(best_, parameter).value_or(kMaxExplicitValues) *
                                     space_.getArguments()[parameter].domains.size();
    Input explicitInput = best_;
    explicitInput.arguments[parameter] = {uniform.pattern, uniform.fill, getCurrent().changes};
    for (std::uint64_t index = 0; index < std::min(valueCount, kMaxExplicitValues); ++index)
      space_.setValue(explicitInput, {Kind::Argument, parameter, index},
                      getValueAt(space_, best_, {Kind::Argument, parameter, index}));
    const bool isUniform = getCurrent().pattern == uniform.pattern && getCurrent().fill == uniform.fill;
    if (!isUniform && !space_.getArguments()[parameter].original &&
        predicate_.reproduces(explicitInput).value_or(false))
      best_ = explicitInput;

    for (const auto& change : std::map(getCurrent().changes))
      if (!tryChange([&](Input& input) { input.arguments[parameter].changes.erase(change.first); }))
        shrinkValue({Kind::Argument, parameter, change.first});
  }

  const InputSpace& space_;
  ReproductionPredicate& predicate_;
  Input best_;
  Random random_{0};
  std::vector<Term> requiredTerms_;
  bool mayShrinkGlobal_ = false;
};

} // namespace

InputSize measureInput(const InputSpace& space, const Input& input) {
  constexpr std::uint64_t kChangePenalty = 8;
  constexpr std::uint64_t kPatternPenalty = std::uint64_t{1} << 48U;
  InputSize size{space.findNonDefaultTerms(input).size(),
                 getVolume(input.global),
                 getVolume(input.local),
                 0,
                 0,
                 input.schedule};
  for (const Term& term : space.getVariables())
    if (term.kind == Kind::Argument)
      size.scalarComplexity += measureValue(space.getValue(input, term));
  for (const std::size_t buffer : space.getBuffers()) {
    const auto& [pattern, fill, changes] = input.arguments[buffer];
    const auto measure = [&](std::uint64_t index, Word bits) {
      return measureValue(decodeReal(space.getDomain({Kind::Argument, buffer, index}).type, bits));
    };
    const bool isUniform =
        pattern == Pattern::Fill || (pattern == Pattern::Default && space.getArguments()[buffer].original);
    size.bufferComplexity +=
        measure(0, fill) + (isUniform ? 0 : kPatternPenalty * (static_cast<std::uint64_t>(pattern) + 1));
    for (const auto& [index, bits] : changes)
      size.bufferComplexity += kChangePenalty + measure(index, bits);
  }
  return size;
}

std::optional<bool> ReproductionPredicate::reproduces(const Input& input) {
  constexpr std::uint64_t kMinShrinkRunCount = 12;
  constexpr std::uint64_t kMaxShrinkRunCount = 1000;
  constexpr std::uint64_t kMaxShrinkCost = 3'000'000;
  if (const auto cached = cache_.find(input); cached != cache_.end())
    return cached->second;
  if (runCount_ >= kMaxShrinkRunCount || (runCount_ >= kMinShrinkRunCount && cost_ >= kMaxShrinkCost))
    return std::nullopt;
  const InputRun inputRun = runner_.run(input);
  ++runCount_;
  cost_ += inputRun.cost;
  return cache_[input] = inputRun.status == InputRun::Status::Finished
                             ? std::optional(std::ranges::count(inputRun.getCauses(), cause_) > 0)
                             : std::nullopt;
}

ShrunkInput shrinkInput(const InputSpace& space, ReproductionPredicate& predicate, Input input) {
  return InputShrinker(space, predicate, std::move(input)).run();
}

} // namespace clsim
