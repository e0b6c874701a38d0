// Adds access reorderings that correct the values in which a synthesized run differs from the observed ones.

#include "features/search/synthesis/steps.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

namespace clsim {
namespace {

/// How many of a work-item's preceding accesses are considered as the source of a stored value.
constexpr unsigned kMaxAccessLookback = 4;
/// Through how many cells a value is traced back from the cell in which it was observed.
constexpr unsigned kMaxCellDepth = 2;
/// How many of a cell's accesses are tried as the producer of a value that the run never stored.
constexpr std::size_t kMaxIntermediateWrites = 1024;

/// Returns `value + (to - from)` in floating point. The operands and the result are bit patterns.
template <class Real, class Bits>
Word shiftFloat(Word value, Word from, Word to) {
  const auto toReal = [](Word bits) { return std::bit_cast<Real>(static_cast<Bits>(bits)); };
  return std::bit_cast<Bits>(toReal(to) - (toReal(from) - toReal(value)));
}

/// Returns the value that `read` must return for `write` to store `target`.
ShadowedValue computeRequiredReadValue(const LoggedAccess& read, const LoggedAccess& write,
                                       ShadowedValue target, Scalar scalar) {
  const auto [value, from, to] = std::tuple(read.readValue.bits, write.writtenValue.bits, target.bits);
  return {scalar == Scalar::Float    ? shiftFloat<float, std::uint32_t>(value, from, to)
          : scalar == Scalar::Double ? shiftFloat<double, Word>(value, from, to)
                                     : (value + to - from) & makeByteMask(getScalarInfo(scalar).bytes)};
}

class Corrector {
public:
  Corrector(const SynthesisContext& context, const CandidateExecution& execution)
      : context_(context), execution_(execution), log_(execution.getLog()),
        previousAccesses_(execution.computePreviousAccesses()) {
    for (const AccessReordering& reordering : log_.getReorderings())
      reorderings_[reordering.access] = reordering;
  }

  std::vector<AccessReordering> computeReorderings() {
    for (std::uint32_t cell = 0; cell < log_.cells.size(); ++cell) {
      const CellGoal& goal = execution_.goals[cell];
      const std::optional<LogIndex> last = log_.cells[cell].lastWrite;
      scalar_ = goal.scalar;
      if (goal.observed != nullptr && last && !goal.isSatisfiedBy(log_.accesses[*last].writtenValue))
        forceFinalValue(cell, static_cast<LogIndex>(log_.accesses.size()), goal.getValue(), kMaxCellDepth);
    }
    const auto reorderings = std::views::values(reorderings_);
    return {reorderings.begin(), reorderings.end()};
  }

private:
  AccessReordering& getReordering(LogIndex access) {
    const AccessId id = log_.accesses[access].id;
    return reorderings_.try_emplace(id, AccessReordering{id}).first->second;
  }

  /// Adds reorderings so that the writes to `cell` before `end` leave `target`. Returns whether it succeeded.
  bool forceFinalValue(std::uint32_t cell, LogIndex end, ShadowedValue target, unsigned remainingDepth) {
    const std::vector<LogIndex>& accesses = log_.cells[cell].accesses;
    std::vector<LogIndex> laterWrites;
    for (auto index = std::make_reverse_iterator(std::ranges::lower_bound(accesses, end));
         index != accesses.rend(); ++index) {
      const LoggedAccess& write = log_.accesses[*index];
      if (!write.writes)
        continue;
      if (write.isAtomic || (!laterWrites.empty() && write.isOrderedWith(log_.accesses[laterWrites.front()])))
        return false;
      if (forceStoredValue(*index, target, remainingDepth, laterWrites.empty())) {
        if (!laterWrites.empty())
          getReordering(*index).writeDelay = static_cast<std::uint32_t>(laterWrites.size());
        return true;
      }
      laterWrites.push_back(*index);
    }
    return false;
  }

  /// Adds reorderings so that the write at `index` stores `target`. Returns whether it succeeded.
  bool forceStoredValue(LogIndex index, ShadowedValue target, unsigned remainingDepth,
                        bool searchIndirectly) {
    const LoggedAccess& write = log_.accesses[index];
    if (write.writtenValue == target)
      return true;
    for (unsigned lookback = 0; lookback < kMaxAccessLookback && previousAccesses_[index] != index;
         ++lookback) {
      index = previousAccesses_[index];
      const LoggedAccess& read = log_.accesses[index];
      const LoggedCell& cell = log_.getCell(read);
      if (!read.reads || read.isAtomic || !cell.lastWrite || cell.size != getScalarInfo(scalar_).bytes)
        continue;
      const ShadowedValue required = computeRequiredReadValue(read, write, target, scalar_);
      if (read.cell == write.cell || context_.isRace(read, log_.accesses[*cell.lastWrite])
              ? forceStaleRead(index, required) ||
                    (searchIndirectly && forceReadOfIntermediateWrite(index, required))
              : searchIndirectly && remainingDepth > 0 &&
                    forceFinalValue(read.cell, index, required, remainingDepth - 1))
        return true;
    }
    return false;
  }

  /// Forces `read` to return `target`, if its cell held that value earlier.
  bool forceStaleRead(LogIndex read, ShadowedValue target) {
    const LoggedCell& cell = log_.getCell(log_.accesses[read]);
    const auto [versions, isNew] = firstStoreIndices_.try_emplace(log_.accesses[read].cell);
    if (isNew) {
      versions->second[cell.initialValue] = 0;
      for (const LogIndex index : cell.accesses)
        if (log_.accesses[index].writes)
          versions->second.emplace(log_.accesses[index].writtenValue, index + 1);
    }
    const auto version = versions->second.find(target);
    if (version == versions->second.end() || version->second > read)
      return false;
    getReordering(read).forcedReadValue = target;
    return true;
  }

  /// Forces `read` to return `target`, if an earlier update would store that value after a stale read.
  bool forceReadOfIntermediateWrite(LogIndex read, ShadowedValue target) {
    const std::vector<LogIndex>& accesses = log_.getCell(log_.accesses[read]).accesses;
    const std::span earlier(accesses.begin(), std::ranges::lower_bound(accesses, read));
    for (const LogIndex index :
         earlier.last(std::min(earlier.size(), kMaxIntermediateWrites)) | std::views::reverse)
      if (log_.accesses[index].writes && forceStoredValue(index, target, 0, false)) {
        getReordering(read).forcedReadValue = target;
        return true;
      }
    return false;
  }

  const SynthesisContext& context_;
  const CandidateExecution& execution_;
  const AccessLog& log_;
  std::vector<LogIndex> previousAccesses_;
  Scalar scalar_ = Scalar::Int; ///< The type of the value being corrected.
  std::map<AccessId, AccessReordering> reorderings_;
  /// For each cell and value, the log length at which the cell first held the value.
  std::map<std::uint32_t, std::map<ShadowedValue, LogIndex>> firstStoreIndices_;
};

} // namespace

std::vector<AccessReordering> addCorrections(const SynthesisContext& context,
                                             const CandidateExecution& execution) {
  return Corrector(context, execution).computeReorderings();
}

} // namespace clsim
