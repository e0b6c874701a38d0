#include "features/check/input_search.hpp"

#include "core/hasher.hpp"
#include "features/check/input_format.hpp"
#include "features/check/mutations.hpp"
#include "features/check/repair.hpp"
#include "features/check/shrink_input.hpp"
#include "features/search/cancellation_timer.hpp"
#include "features/search/parallel.hpp"

#include <cmath>
#include <mutex>
#include <unordered_set>

namespace clsim {
namespace {

constexpr std::uint64_t kMinWorkerCount = 8;
constexpr std::uint64_t kRunsPerWorker = 2500;

// Without limits, a worker makes kDefaultRuns runs. It stops earlier at kDefaultCost, but not before
// kMinRunCount.
constexpr std::uint64_t kDefaultRuns = 500;
constexpr std::uint64_t kMinRunCount = 4;
constexpr std::uint64_t kDefaultCost = 4'000'000;

/// A worker stops after this many consecutive attempts that give no new runnable input.
constexpr std::uint64_t kMaxFailedAttempts = 300;

Fingerprint hashInput(const Input& input) {
  Hasher hasher;
  for (const Size3& size : {input.global, input.local, Size3{input.schedule}})
    for (const std::uint64_t extent : size)
      hasher.add(extent);
  for (const auto& [pattern, fill, changes] : input.arguments) {
    hasher.add(static_cast<std::uint64_t>(pattern) << 32U | changes.size());
    hasher.add(fill);
    for (const auto& [index, bits] : changes) {
      hasher.add(index);
      hasher.add(bits);
    }
  }
  return hasher.getHash();
}

class FuzzWorker {
public:
  FuzzWorker(const CheckContext& context, std::uint64_t index, std::uint64_t runCount, std::uint64_t cost,
             const std::atomic<bool>* interrupt, std::function<void()> countRun)
      : context_(context), space_(context.space), runner_(context, interrupt),
        random_(space_.getRequest().options.seed << 32U ^ index), maxRunCount_(runCount), maxCost_(cost),
        countRun_(std::move(countRun)), entryBuckets_(context.model.sites.size()),
        relations_(entryBuckets_.size()),
        minLogDistances_(entryBuckets_.size() * Feedback::kGoalsPerSite, kUnreachedDistance) {}

  InputSearchResults run(const std::vector<CandidateInput>& boundaries) && {
    tryInput({context_.initialInput});
    // After half of the runs, alternate, so that neither a long boundary list nor mutation starves the other.
    for (auto boundary = boundaries.begin(); !isDone();) {
      if (boundary != boundaries.end() && (results_.runCount < maxRunCount_ / 2 || random_.drawBelow(2) == 0))
        tryInput(*boundary++);
      else if (!targets_.empty() && random_.drawBelow(3) != 0)
        pursueTarget();
      else
        tryInput(mutateInput(space_, corpus_.empty() ? context_.initialInput : selectFromCorpus(),
                             random_.drawBelow(2) == 0, random_));
    }
    for (SiteId site = 0; site < entryBuckets_.size(); ++site)
      if (entryBuckets_[site] != 0)
        results_.reached.insert(site);
    return std::move(results_);
  }

private:
  static constexpr int kUnreachedDistance = 1 << 20;
  static constexpr std::uint8_t kEveryRelation = Feedback::kLess | Feedback::kEqual | Feedback::kGreater;

  /// A guess that changing `term` of a corpus input reduces `delta`, the branch distance at `distanceIndex`,
  /// to zero.
  struct ComparisonTarget {
    std::size_t corpusIndex;
    std::size_t distanceIndex;
    Real delta;
    Term term;
  };

  [[nodiscard]] bool isDone() const {
    return isInterrupted_ || results_.runCount >= maxRunCount_ ||
           (cost_ >= maxCost_ && results_.runCount >= kMinRunCount) || failedAttempts_ >= kMaxFailedAttempts;
  }

  /// Returns a random corpus entry, biased toward later ones, which have more coverage.
  const Input& selectFromCorpus() {
    const std::uint64_t firstIndex = random_.drawBelow(corpus_.size());
    return corpus_[std::max(firstIndex, random_.drawBelow(corpus_.size()))];
  }

  /// Repairs and runs `candidate`. Returns whether the run finished.
  bool tryInput(CandidateInput candidate) {
    Input& input = candidate.input;
    ++failedAttempts_;
    if (isDone() || !repairInput(space_, input, candidate.pinned, random_) ||
        !visited_.insert(hashInput(input)).second)
      return false;
    const InputRun inputRun = runner_.run(input);
    cost_ += inputRun.cost;
    isInterrupted_ = inputRun.status == InputRun::Status::Interrupted;
    if (isInterrupted_ || inputRun.status == InputRun::Status::Rejected)
      return false;
    failedAttempts_ = 0;
    ++results_.runCount;
    countRun_();
    if (inputRun.status == InputRun::Status::Truncated) {
      ++results_.truncatedCount;
      return false;
    }
    results_.suppressedCount = std::max(results_.suppressedCount, inputRun.result.suppressedCount);
    for (const std::string& cause : inputRun.getCauses())
      results_.addFailingInput(space_, cause, input);
    updateCorpus(input);
    return true;
  }

  /// Adds `input` to the corpus if it enters a block a new number of times, gives a comparison a new outcome,
  /// or halves a distance.
  void updateCorpus(const Input& input) {
    const Feedback& feedback = runner_.getFeedback();
    bool isNew = false;
    const auto addBits = [&](std::uint8_t& knownBits, unsigned bits) {
      isNew = isNew || (bits & ~knownBits) != 0;
      knownBits |= bits;
    };
    for (std::size_t site = 0; site < entryBuckets_.size(); ++site) {
      if (const std::uint64_t count = feedback.getEntryCounts()[site]; count != 0)
        addBits(entryBuckets_[site], 1U << std::min<unsigned>(std::bit_width(count) / 2, 7));
      addBits(relations_[site], feedback.getRelations()[site]);
    }
    for (std::size_t goal = 0; goal < minLogDistances_.size(); ++goal) {
      const Feedback::BranchDistance& distance = feedback.getDistances()[goal];
      if (!distance.isReached || isGoalCovered(goal))
        continue;
      if (const int logDistance = std::ilogb(std::abs(distance.delta) + 0.5L);
          logDistance < minLogDistances_[goal]) {
        minLogDistances_[goal] = logDistance;
        addTargets(input, goal, distance);
        isNew = true;
      }
    }
    if (isNew)
      corpus_.push_back(input);
  }

  [[nodiscard]] bool isGoalCovered(std::size_t goal) const {
    return relations_[goal / Feedback::kGoalsPerSite] == kEveryRelation;
  }

  /// Adds a target for each variable, and for each buffer value that the work-item read recently. Those
  /// values are the likeliest to matter, so they are tried first.
  void addTargets(const Input& input, std::size_t goal, const Feedback::BranchDistance& distance) {
    for (const Term& term : space_.getVariables())
      targets_.push_back({corpus_.size(), goal, distance.delta, term});
    for (const Feedback::ObjectAccess& read : distance.recentReads) {
      const std::optional<unsigned> parameter = context_.model.objects[read.object].parameterIndex;
      if (read.item != distance.item || !parameter ||
          std::ranges::count(space_.getBuffers(), *parameter) == 0)
        continue;
      const DataType& element = *space_.getArguments()[*parameter].element;
      if (read.offset / element.size >=
          space_.computeLength(input, *parameter).value_or(context_.limits.autoSizedBytes))
        continue;
      const std::vector<Component> parts = getComponents(element);
      for (std::size_t part = 0; part < parts.size(); ++part)
        if (parts[part].offset - read.offset % element.size < read.bytes)
          targets_.push_back(
              {corpus_.size(),
               goal,
               distance.delta,
               {Term::Kind::Argument, *parameter, read.offset / element.size * parts.size() + part}});
    }
  }

  /// Removes one target, and tries to reduce its distance to zero by the secant method, which finds a magic
  /// number in one step and solves a linear relation in two.
  void pursueTarget() {
    constexpr unsigned kMaxIterations = 5;
    constexpr std::size_t kRecentTargetCount = 8;
    constexpr Real kLongStride = 65536;
    const std::size_t indexFromEnd = random_.drawBelow(
        random_.drawBelow(2) == 0 ? std::min(targets_.size(), kRecentTargetCount) : targets_.size());
    const auto [source, goal, firstDelta, term] = targets_[targets_.size() - 1 - indexFromEnd];
    targets_.erase(targets_.end() - 1 - static_cast<std::ptrdiff_t>(indexFromEnd));
    const Input start = corpus_[source];
    const Domain& domain = space_.getDomain(term);
    const auto measureDelta = [&](Real value) -> std::optional<Real> {
      CandidateInput candidate{start, {term}};
      if (isGoalCovered(goal) || !std::isfinite(value) ||
          !(space_.setValue(candidate.input, term, value) ||
            space_.setValue(candidate.input, term, domain.clamp(value))) ||
          !tryInput(std::move(candidate)))
        return std::nullopt;
      const Feedback::BranchDistance& distance = runner_.getFeedback().getDistances()[goal];
      return distance.isReached ? std::optional(distance.delta) : std::nullopt;
    };

    Real value = getValueAt(space_, start, term);
    if (firstDelta == 0) {
      measureDelta(value + 1);
      measureDelta(value - 1);
      return;
    }
    Real delta = firstDelta;
    Real step = delta;
    for (unsigned iteration = 0; iteration < kMaxIterations; ++iteration) {
      const std::optional<Real> next = measureDelta(value + step);
      // A small step does not change a quotient or the high bits, so try a larger one.
      if (next == delta && iteration == 0 && term.kind == Term::Kind::Argument) {
        step *= kLongStride;
        continue;
      }
      if (!next || *next == delta || *next == 0)
        return;
      value += step;
      step = *next * step / (delta - *next);
      step = domain.isFloat() ? step : step < 0 ? std::floor(step) : std::ceil(step);
      delta = *next;
    }
  }

  const CheckContext& context_;
  const InputSpace& space_;
  InputRunner runner_;
  Random random_;
  std::uint64_t maxRunCount_;
  std::uint64_t maxCost_;
  std::function<void()> countRun_;

  InputSearchResults results_;
  std::uint64_t cost_ = 0;
  std::uint64_t failedAttempts_ = 0;
  bool isInterrupted_ = false;
  std::unordered_set<Fingerprint> visited_;
  std::vector<Input> corpus_;
  std::vector<ComparisonTarget> targets_;
  std::vector<std::uint8_t>
      entryBuckets_; ///< Per site, one bit for each order of magnitude of the entry count.
  std::vector<std::uint8_t> relations_;
  std::vector<int> minLogDistances_; ///< Per goal, the logarithm of the smallest distance.
};

} // namespace

void InputSearchResults::addFailingInput(const InputSpace& space, const std::string& cause,
                                         const Input& input) {
  constexpr std::size_t kMaxInputsPerCause = 16;
  std::vector<Input>& inputs = failingInputs[cause];
  const auto getRank = [&](const Input& ranked) {
    return std::tuple<InputSize, const Input&>(measureInput(space, ranked), ranked);
  };
  const auto position = std::ranges::lower_bound(inputs, getRank(input), {}, getRank);
  if (position == inputs.end() || *position != input)
    inputs.insert(position, input);
  if (inputs.size() > kMaxInputsPerCause)
    inputs.erase(inputs.begin() + kMaxInputsPerCause / 2);
}

void InputSearchResults::add(const InputSpace& space, const InputSearchResults& other) {
  runCount += other.runCount;
  truncatedCount += other.truncatedCount;
  suppressedCount = std::max(suppressedCount, other.suppressedCount);
  reached.insert(other.reached.begin(), other.reached.end());
  for (const auto& [cause, inputs] : other.failingInputs)
    for (const Input& input : inputs)
      addFailingInput(space, cause, input);
}

InputSearchResults searchInputs(const CheckContext& context, const SearchBudget& limits, Shard shard) {
  constexpr std::uint64_t kUnlimited = ~std::uint64_t{0};
  const bool isDefault = !limits.maxRunCount && !limits.seconds;
  const std::uint64_t runCount =
      limits.maxRunCount.value_or(isDefault ? kMinWorkerCount * kDefaultRuns : kUnlimited);
  const std::uint64_t workerCount = std::max(
      std::clamp<std::uint64_t>(runCount / kMinRunCount, 1, kMinWorkerCount), runCount / kRunsPerWorker);
  const std::vector<CandidateInput> boundaries = makeBoundaryCandidates(context.space, context.initialInput);
  const CancellationTimer timer(limits.control.interrupt, limits.seconds);

  std::mutex mutex;
  InputSearchResults results;
  std::uint64_t completedRuns = 0;
  const auto countRun = [&] {
    constexpr std::uint64_t kPermille = 1000;
    const std::scoped_lock lock(mutex);
    if (limits.control.onProgress)
      limits.control.onProgress(limits.seconds ? timer.getElapsedPermille() : ++completedRuns,
                                limits.seconds ? kPermille : runCount / shard.count);
  };
  forEachIndex(workerCount, context.space.getRequest().options.threads, [&](std::uint64_t index) {
    if (!shard.contains(index))
      return true;
    // Under a time limit a second worker may never start, so each gets all boundary values, in a different
    // order.
    std::vector<CandidateInput> workerBoundaries;
    const std::uint64_t sharingWorkers = std::min(workerCount, kMinWorkerCount);
    for (std::uint64_t rotation = 0;
         index < sharingWorkers && rotation < (limits.seconds ? sharingWorkers : 1); ++rotation)
      for (std::size_t boundary = (index + rotation) % sharingWorkers; boundary < boundaries.size();
           boundary += sharingWorkers)
        workerBoundaries.push_back(boundaries[boundary]);
    const InputSearchResults workerResults =
        FuzzWorker(context, index, runCount / workerCount + (index < runCount % workerCount ? 1 : 0),
                   isDefault ? kDefaultCost : kUnlimited, timer.getFlag(), countRun)
            .run(workerBoundaries);
    const std::scoped_lock lock(mutex);
    results.add(context.space, workerResults);
    return !timer.isCancelled();
  });
  return results;
}

} // namespace clsim
