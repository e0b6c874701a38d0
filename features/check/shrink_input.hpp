#pragma once

// Shrinks a failing input of `check` to a simpler one that reproduces the same cause.

#include "features/check/input_runner.hpp"

namespace clsim {

/// A lexicographic measure of an input's complexity. Smaller is simpler.
struct InputSize {
  std::size_t nonDefaultCount = 0;
  std::uint64_t itemCount = 0;
  std::uint64_t groupSize = 0;
  std::uint64_t scalarComplexity = 0; ///< The sum of the magnitudes of the scalar arguments, with penalties.
  std::uint64_t bufferComplexity = 0;
  std::uint64_t schedule = 0;

  friend auto operator<=>(const InputSize&, const InputSize&) = default;
};

InputSize measureInput(const InputSpace& space, const Input& input);

/// Tests whether inputs reproduce `cause`, within a budget of runs and cost.
class ReproductionPredicate {
public:
  ReproductionPredicate(const CheckContext& context, std::string cause, const std::atomic<bool>* interrupt)
      : runner_(context, interrupt), cause_(std::move(cause)) {}

  /// Returns whether `input` reproduces the cause, or nothing if the launch did not finish or the budget is
  /// exhausted.
  std::optional<bool> reproduces(const Input& input);
  void resetBudget() { runCount_ = cost_ = 0; }

private:
  InputRunner runner_;
  std::string cause_;
  std::map<Input, std::optional<bool>> cache_;
  std::uint64_t runCount_ = 0;
  std::uint64_t cost_ = 0;
};

struct ShrunkInput {
  Input input;
  std::vector<Term> requiredTerms; ///< The Defaulted terms that could not be reset to their defaults.
  Input beforeShrinking;           ///< Differs from the defaults in exactly `requiredTerms`.
};

/// Returns the simplest input found that satisfies `predicate`, as `input` must. It greedily restores the
/// defaults, and then reduces the sizes, scalars and buffer contents.
ShrunkInput shrinkInput(const InputSpace& space, ReproductionPredicate& predicate, Input input);

} // namespace clsim
