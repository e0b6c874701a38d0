#include "features/check/conditions.hpp"

#include "core/format.hpp"
#include "core/text.hpp"
#include "features/check/mutations.hpp"
#include "features/check/repair.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <cmath>

#include <fmt/core.h>

namespace clsim {
namespace {

using Kind = Term::Kind;

struct SweepResult {
  std::vector<Input> passed;
  std::vector<Input> failed;
};

/// Runs `start` with `term` set to each of its boundary values, and partitions the inputs by the result.
SweepResult sweepTerm(const InputSpace& space, ReproductionPredicate& predicate, const Input& start,
                      const Term& term) {
  constexpr Real kMaxSmallValue = 4096;
  std::vector<Real> values = getBoundaryValues(space, start, term);
  const auto groupSize = static_cast<Real>(start.local[term.kind == Kind::Argument ? 0 : term.index]);
  const Real current = space.getValue(start, term);
  values.insert(values.end(), {current - 1, current + 1, 2 * groupSize, 3 * groupSize, 4 * groupSize});
  // Large values are the most expensive, so they go last, where the budget may skip them.
  const auto isLarge = [](Real value) { return std::abs(value) > kMaxSmallValue; };
  std::vector<Real> large;
  std::ranges::copy_if(values, std::back_inserter(large), isLarge);
  std::erase_if(values, isLarge);
  std::ranges::copy(large, std::back_inserter(values));
  SweepResult sweep{.failed = {start}};
  Random random(0);
  predicate.resetBudget();
  for (const Real value : values) {
    Input input = start;
    if (!space.setValue(input, term, value) || !repairInput(space, input, {term}, random) ||
        std::ranges::count(sweep.passed, input) > 0)
      continue;
    if (const std::optional<bool> reproduced = predicate.reproduces(input))
      (*reproduced ? sweep.failed : sweep.passed).push_back(std::move(input));
  }
  return sweep;
}

struct Condition {
  std::string expression;
  std::string phrase; ///< "every multiple of 16"
};

std::vector<Term> getTermsArgumentsFirst(const InputSpace& space) {
  std::vector<Term> terms = space.getVariables();
  std::ranges::rotate(terms, std::ranges::find(terms, Kind::Argument, &Term::kind));
  return terms;
}

/// Returns candidate conditions on `term`. The more informative ones come first, and win ties.
std::vector<Condition> enumerateConditions(const InputSpace& space, const Term& term,
                                           const SweepResult& sweep) {
  const std::string name = space.getName(term);
  const Domain& domain = space.getDomain(term);
  std::vector<Condition> candidates;
  const auto addCondition = [&](const std::string& expression) {
    candidates.push_back({expression, "every launch with " + expression});
  };

  // The intervals between failing values.
  std::set<Real> failing;
  for (const Input& input : sweep.failed)
    if (const Real value = space.getValue(input, term); std::isfinite(value))
      failing.insert(value);
  std::map<std::ptrdiff_t, std::pair<Real, Real>> intervals;
  for (const Input& input : sweep.passed)
    if (const Real value = space.getValue(input, term); std::isfinite(value)) {
      auto& [low, high] =
          intervals.try_emplace(std::distance(failing.begin(), failing.lower_bound(value)), value, value)
              .first->second;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  for (const auto& [failingBelowCount, bounds] : intervals) {
    const std::string from = fmt::format("{} >= {}", name, domain.format(bounds.first));
    const std::string upTo = fmt::format("{} <= {}", name, domain.format(bounds.second));
    addCondition(failing.empty() || (failingBelowCount > 0 && failingBelowCount < std::ssize(failing))
                     ? fmt::format("{} && {}", from, upTo)
                 : failingBelowCount == 0 ? upTo
                                          : from);
  }
  if (failing.size() == 1)
    addCondition(fmt::format("{} != {}", name, domain.format(*failing.begin())));
  if (domain.isFloat())
    return candidates;

  const std::uint64_t groupSize = sweep.failed.front().local[term.kind == Kind::Argument ? 0 : term.index];
  for (const std::uint64_t factor :
       std::set<std::uint64_t>{2, 4, 8, 16, 32, 64, std::max<std::uint64_t>(groupSize, 2)})
    candidates.push_back(
        {fmt::format("{} % {} == 0", name, factor), fmt::format("every multiple of {}", factor)});
  candidates.push_back({fmt::format("{0} > 0 && ({0} & ({0} - 1)) == 0", name), "every power of two"});
  std::vector<Term> others = getTermsArgumentsFirst(space);
  for (unsigned d = 0; d < space.getDimensionCount(); ++d)
    others.insert(others.end(), {{Kind::Global, 0, d}, {Kind::Local, 0, d}});
  for (const Term& other : others)
    if (other != term && !space.getDomain(other).isFloat())
      for (const char* relation :
           {"{0} == {1}", "{0} <= {1}", "{0} >= {1}", "{0} < {1}", "{0} > {1}", "{0} % {1} == 0",
            "{0} >= 0 && {0} <= {1}", "{0} >= 0 && {0} < {1}", "{0} < 0 || {0} >= {1} - 1"})
        addCondition(fmt::format(fmt::runtime(relation), name, space.getName(other)));
  return candidates;
}

/// Returns the condition that holds in the most passing launches and in no failing one.
std::optional<Condition> findBestCondition(const InputSpace& space, const Term& term,
                                           const SweepResult& sweep, std::span<const Input> otherFailures) {
  std::optional<Condition> best;
  std::ptrdiff_t maxCount = 1;
  for (const Condition& condition : enumerateConditions(space, term, sweep)) {
    const LaunchExpression expression(condition.expression, space.getKernel());
    const auto isSatisfied = [&](const Input& input) { return space.isSatisfied(expression, input); };
    const std::ptrdiff_t passed = std::ranges::count_if(sweep.passed, isSatisfied);
    if (passed > maxCount && std::ranges::none_of(sweep.failed, isSatisfied) &&
        std::ranges::none_of(otherFailures, isSatisfied)) {
      maxCount = passed;
      best = condition;
    }
  }
  return best;
}

/// A condition on `term` that held only in passing launches.
struct PassingCondition {
  Term term;
  Condition condition;
  bool isConfirmed; ///< The search's other failing inputs also violate the condition.
};

/// Formats `passingConditions` as notes. Omits the redundant ones: those on variables linked by a
/// requirement, and those on sizes once there is another note.
std::vector<Note> selectNotes(const InputSpace& space, const Input& input,
                              std::vector<PassingCondition> passingConditions) {
  if (std::ranges::any_of(passingConditions, &PassingCondition::isConfirmed))
    std::erase_if(passingConditions, [](const PassingCondition& item) { return !item.isConfirmed; });
  std::vector<Note> notes;
  std::set<Term> mentioned;
  for (const auto& [term, condition, isConfirmed] : passingConditions) {
    if (mentioned.contains(term) || (term.kind != Kind::Argument && !notes.empty()))
      continue;
    notes.push_back(
        {.text = fmt::format("it fails with {} = {}; varied from there, it passed for {} that was tried",
                             space.getName(term), space.getDomain(term).format(space.getValue(input, term)),
                             condition.phrase)});
    std::ranges::copy(space.findVariables({condition.expression, space.getKernel()}),
                      std::inserter(mentioned, mentioned.end()));
    for (const LaunchExpression& requirement : space.getConditions())
      if (const std::vector<Term> relatedTerms = space.findVariables(requirement);
          std::ranges::any_of(relatedTerms, [&](const Term& item) { return mentioned.contains(item); }))
        mentioned.insert(relatedTerms.begin(), relatedTerms.end());
  }
  constexpr std::size_t kMaxNoteCount = 2;
  notes.resize(std::min(notes.size(), kMaxNoteCount));
  return notes;
}

/// Returns an expression that fixes `term` at its default.
std::string formatDefaultConstraint(const InputSpace& space, Input input, const Term& term) {
  space.resetValue(input, term);
  const bool equalsGlobalSize = term.kind == Kind::Argument && !space.getDomain(term).isFloat() &&
                                !space.getArguments()[term.parameter].original;
  return fmt::format("{} == {}", space.getName(term),
                     equalsGlobalSize ? space.getName({Kind::Global})
                                      : space.getDomain(term).format(space.getValue(input, term)));
}

void addRequirementNotes(const InputSpace& space, const ShrunkInput& shrunk,
                         const std::map<Term, Condition>& safeConditions, std::vector<Note>& notes) {
  std::vector<std::string> names;
  std::vector<std::string> options;
  std::vector<std::string> conditions;
  for (const Term& term : shrunk.requiredTerms) {
    names.push_back(space.getName(term));
    if (term.kind == Kind::Argument && space.getArguments()[term.parameter].isBuffer)
      options.push_back(fmt::format("--arg {}=any:N:LO:HI", names.back()));
    else
      conditions.push_back(safeConditions.contains(term)
                               ? safeConditions.at(term).expression
                               : formatDefaultConstraint(space, shrunk.beforeShrinking, term));
  }
  for (std::string& condition : conditions)
    if (conditions.size() > 1 && condition.find("||") != std::string::npos)
      condition = fmt::format("({})", condition);
  if (!conditions.empty())
    options.insert(options.begin(),
                   joinShellArgs(std::vector<std::string>{"--require", join(conditions, " && ")}));
  notes.push_back(
      {.text = fmt::format("it needs a non-default value of {}, and no option declares whether that is valid",
                           formatQuotedList(names))});
  notes.push_back({Note::Kind::Help, fmt::format("if it is not, exclude it with {}", formatList(options))});
}

} // namespace

std::vector<Note> describeConditions(const InputSpace& space, ReproductionPredicate& predicate,
                                     const ShrunkInput& shrunk, std::span<const Input> failingInputs) {
  std::map<Term, Condition> safeConditions;
  std::vector<PassingCondition> passingConditions;
  for (const Term& term : getTermsArgumentsFirst(space)) {
    const bool isRequired = std::ranges::count(shrunk.requiredTerms, term) > 0;
    if (!isRequired && space.getVariability(term) != Variability::Declared)
      continue;
    const SweepResult sweep = sweepTerm(space, predicate, shrunk.input, term);
    const std::optional<Condition> confirmed = findBestCondition(space, term, sweep, failingInputs);
    if (confirmed && isRequired)
      safeConditions[term] = *confirmed;
    if (const std::optional<Condition> condition =
            confirmed ? confirmed : findBestCondition(space, term, sweep, {}))
      passingConditions.push_back({term, *condition, confirmed.has_value()});
  }
  std::vector<Note> notes = selectNotes(space, shrunk.input, std::move(passingConditions));
  if (!shrunk.requiredTerms.empty())
    addRequirementNotes(space, shrunk, safeConditions, notes);
  return notes;
}

} // namespace clsim
