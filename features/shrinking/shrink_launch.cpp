#include "features/shrinking/shrink_launch.hpp"

#include "builtins/image_format.hpp"
#include "clsim/error.hpp"
#include "core/format.hpp"
#include "simulator/executable.hpp"
#include "simulator/triage/rerun.hpp"
#include "simulator/verdict/deduplication.hpp"

#include <cstring>
#include <fmt/core.h>
#include <map>
#include <set>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxRunCount = 600;

/// Returns null for an image, a null pointer or any other kind of argument.
BufferArgument* getNonNullBuffer(Argument& argument) {
  auto* buffer = std::get_if<BufferArgument>(&argument);
  return buffer != nullptr && buffer->memory ? buffer : nullptr;
}

void setInteger(Launch& launch, std::size_t index, std::uint64_t value) {
  std::vector<std::byte>& bytes = std::get<ValueArgument>(launch.arguments[index]).bytes;
  std::memcpy(bytes.data(), &value, bytes.size());
}

Launch withGroupCount(Launch launch, unsigned d, std::uint64_t groupCount) {
  NDRange& range = launch.range;
  range.global[d] -= (range.getGroupCounts()[d] - groupCount) * range.local[d];
  return launch;
}

/// Like withGroupCount(), but also reduces the integers, buffers and images whose size is close to the global
/// size, so that bugs at the upper bound still reproduce.
Launch withGroupCountAndData(const Launch& original, unsigned d, std::uint64_t groupCount) {
  Launch launch = withGroupCount(original, d, groupCount);
  const std::uint64_t itemCount = original.range.global[d];
  const std::uint64_t removedCount = itemCount - launch.range.global[d];
  const auto tracksSize = [&](std::uint64_t size) {
    return size > removedCount &&
           std::max(size, itemCount) - std::min(size, itemCount) <= original.range.local[d];
  };
  std::uint64_t extent = itemCount;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i)
    if (const std::optional<std::uint64_t> value = getIntegerArgument(launch, i);
        value && tracksSize(*value)) {
      extent = *value;
      setInteger(launch, i, *value - removedCount);
    }
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    if (auto* image = std::get_if<ImageArgument>(&launch.arguments[i]); image != nullptr && d < 2)
      if (std::uint64_t& size = d == 0 ? image->layout.width : image->layout.height; tracksSize(size))
        size -= removedCount;
    if (BufferArgument* buffer = getNonNullBuffer(launch.arguments[i])) {
      const std::uint64_t elementSize = launch.getSignature().parameters[i].type->size;
      const std::uint64_t length = buffer->getByteCount() / elementSize;
      if (length % extent == 0 && length != 0)
        buffer->size = length / extent * (extent - removedCount) * elementSize;
      else if (tracksSize(length))
        buffer->size = (length - removedCount) * elementSize;
    }
  }
  return launch;
}

/// Replaces each allocation by a copy that ends where its arguments end.
Launch compactBuffers(Launch launch) {
  std::map<const Allocation*, std::uint64_t> ends;
  for (Argument& argument : launch.arguments) {
    if (auto* image = std::get_if<ImageArgument>(&argument)) {
      const ImageLayout& layout = image->layout;
      image->pixels.size =
          std::min(image->pixels.getByteCount(),
                   (layout.depth - 1) * layout.slicePitch +
                       layout.height * std::max<std::uint64_t>(layout.rowPitch,
                                                               layout.width * getPixelBytes(layout.format)));
    }
    if (const BufferArgument* buffer = findBuffer(argument); buffer != nullptr && buffer->memory)
      ends[buffer->memory.get()] =
          std::max(ends[buffer->memory.get()], buffer->offset + buffer->getByteCount());
  }
  std::map<const Allocation*, std::shared_ptr<Allocation>> copies;
  for (const auto& [memory, end] : ends)
    (copies[memory] = Allocation::createZeroed(end))->copyFrom(0, *memory, 0, end);
  for (Argument& argument : launch.arguments)
    if (BufferArgument* buffer = findBuffer(argument); buffer != nullptr && buffer->memory) {
      buffer->size = buffer->getByteCount();
      buffer->memory = copies[buffer->memory.get()];
    }
  return launch;
}

class LaunchShrinker {
public:
  LaunchShrinker(const Launch& originalLaunch, const RunOptions& options, const RunResult& original,
                 const Finding& target, const RunControl& control)
      : best_(originalLaunch), options_(options), target_(target), control_(control), original_(original) {}

  Launch shrink() {
    for (std::uint64_t previousCount = ~improvementCount_; previousCount != improvementCount_;) {
      previousCount = improvementCount_;
      for (unsigned d = best_.range.dimensions; d-- > 0;)
        shrinkGroups(d);
      for (unsigned d = best_.range.dimensions; d-- > 0;)
        shrinkItems(d);
      for (std::size_t i = 0; i < best_.arguments.size(); ++i)
        shrinkInteger(i);
    }
    truncateBuffers();
    return compactBuffers(best_);
  }

private:
  /// Returns whether the original launch has `finding` with the same cause. Shrinking must not introduce new
  /// findings.
  [[nodiscard]] bool isInOriginal(const Finding& finding) const {
    return std::ranges::any_of(original_.findings, [&](const Finding& originalFinding) {
      return haveSameCause(originalFinding, finding, MatchScope::Fingerprint) &&
             originalFinding.severity == finding.severity &&
             (getDetails<RaceDetails>(originalFinding).barrier.empty() ||
              getDetails<RaceDetails>(originalFinding).barrier == getDetails<RaceDetails>(finding).barrier) &&
             std::ranges::all_of(finding.locations, [&](const SourceRange& location) {
               return hasLocationOnLine(originalFinding, location);
             });
    });
  }

  bool tryAccept(const Launch& launch) {
    if (runCount_ >= kMaxRunCount || control_.isInterrupted())
      return false;
    if (++runCount_; control_.onProgress)
      control_.onProgress(runCount_, kMaxRunCount);
    try {
      const RunResult run = runAndRollBack(launch, options_, {.control = {control_.interrupt}});
      if (run.status > original_.status || !containsFinding(run.findings, target_) ||
          !std::ranges::all_of(run.findings, [&](const Finding& finding) { return isInOriginal(finding); }))
        return false;
    } catch (const InputError&) {
      return false;
    }
    best_ = launch;
    ++improvementCount_;
    return true;
  }

  /// Searches for the smallest value below `current` that `predicate` accepts: tries 1, 2, 4..., and then
  /// bisects the remaining interval.
  template <class Predicate>
  void minimizeValue(std::uint64_t current, const Predicate& predicate) {
    std::uint64_t maxRejected = 0;
    for (std::uint64_t value = 1; value < current && value != 0; value *= 2)
      (predicate(value) ? current : maxRejected) = value;
    constexpr int kMaxBisections = 6;
    for (int bisections = 0; bisections < kMaxBisections && maxRejected + 1 < current; ++bisections) {
      const std::uint64_t middle = maxRejected + (current - maxRejected) / 2;
      (predicate(middle) ? current : maxRejected) = middle;
    }
  }

  void shrinkGroups(unsigned d) {
    minimizeValue(best_.range.getGroupCounts()[d], [&](std::uint64_t groupCount) {
      return tryAccept(withGroupCountAndData(best_, d, groupCount)) ||
             tryAccept(withGroupCount(best_, d, groupCount));
    });
  }

  void shrinkItems(unsigned d) {
    // A kernel that uses local memory without get_local_size() assumes one local size, and would fail
    // differently at another.
    if (best_.getLocalMemorySize() != 0 &&
        !best_.program.getExecutable(best_.kernel).getModel().builtinNames.contains("get_local_size"))
      return;
    for (bool isSmaller = true;
         isSmaller && best_.range.local[d] % 2 == 0 && best_.range.global[d] % 2 == 0;) {
      Launch launch = best_;
      launch.range.local[d] /= 2;
      launch.range.global[d] /= 2;
      // To keep a partial work-group, the size arguments must shrink too.
      Launch halvedGroups = best_;
      halvedGroups.range.local[d] /= 2;
      isSmaller = tryAccept(launch) ||
                  tryAccept(withGroupCountAndData(halvedGroups, d, best_.range.getGroupCounts()[d]));
    }
  }

  void shrinkInteger(std::size_t index) {
    minimizeValue(getIntegerArgument(best_, index).value_or(0), [&](std::uint64_t smaller) {
      Launch launch = best_;
      setInteger(launch, index, smaller);
      return tryAccept(launch);
    });
  }

  void truncateBuffers() {
    std::vector<TraceRequest> requests;
    for (const Argument& argument : best_.arguments)
      requests.push_back(
          {findAllocation(argument) != nullptr ? &findAllocation(argument)->getStorage() : nullptr,
           TraceRequest::Depth::AllReads});
    RunOptions options = options_;
    options.checks.add(FindingKind::DataRace);
    options.barriers =
        // A group that stops at a divergent barrier accesses less than it will once fixed.
        BarrierRule::Counting;
    const RunResult run =
        runAndRollBack(best_, options, {.control = {control_.interrupt}, .traceRequests = requests});
    const std::vector<TouchedBytes>& accessedBytes = run.accessedBytes;
    runCount_ =
        std::min(runCount_, kMaxRunCount - std::min<std::uint64_t>(accessedBytes.size(), kMaxRunCount));
    for (std::size_t i = 0; i < accessedBytes.size() && run.status == RunStatus::Completed; ++i) {
      Launch launch = best_;
      BufferArgument* buffer = getNonNullBuffer(launch.arguments[i]);
      const auto overrunsBuffer = [&](const Finding& finding) {
        return getDetails<BoundsDetails>(finding).overrun &&
               getDetails<BoundsDetails>(finding).overrun->parameter == i;
      };
      if (buffer == nullptr || std::ranges::any_of(run.findings, overrunsBuffer))
        continue;
      const std::uint64_t elementSize = launch.getSignature().parameters[i].type->size;
      const std::uint64_t end = accessedBytes[i]
                                    .read.unionWith(accessedBytes[i].written)
                                    .unionWith(accessedBytes[i].atomic)
                                    .getBounds()
                                    .end;
      const std::uint64_t requiredBytes =
          (std::max(end, buffer->offset + 1) - buffer->offset + elementSize - 1) / elementSize * elementSize;
      if (requiredBytes < buffer->getByteCount()) {
        buffer->size = requiredBytes;
        tryAccept(launch);
      }
    }
  }

  Launch best_;
  const RunOptions& options_;
  const Finding& target_;
  const RunControl& control_;
  const RunResult& original_;
  std::uint64_t runCount_ = 0;
  std::uint64_t improvementCount_ = 0;
};

} // namespace

Launch shrinkLaunch(const Launch& originalLaunch, const RunOptions& options, const RunResult& original,
                    const Finding& target, const RunControl& control) {
  return LaunchShrinker(originalLaunch, options, original, target, control).shrink();
}

std::string describeSize(const Launch& launch) {
  std::set<const Allocation*> allocations;
  std::uint64_t bytes = 0;
  for (const Argument& argument : launch.arguments)
    if (const Allocation* memory = findAllocation(argument);
        memory != nullptr && allocations.insert(memory).second)
      bytes += memory->size();
  return fmt::format("{} in {}, and {} of buffers", formatCount(getVolume(launch.range.global), "work-item"),
                     formatCount(launch.range.getGroupCount(), "group"), formatCount(bytes, "byte"));
}

} // namespace clsim
