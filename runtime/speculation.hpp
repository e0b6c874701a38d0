#pragma once

// Speculative parallel execution of a launch's groups, and the test for conflicts between its threads.

#include "core/nd_range.hpp"
#include "memory-model/race_filter.hpp"

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

namespace clsim {

class Storage;

/// Marks an execution as one of several that run a launch's groups concurrently, on the assumption that the
/// groups do not interact. It bails out as soon as the group order could affect the result.
struct Speculation {
  unsigned workerIndex;
  std::mutex& storageLock; ///< Protects the undo logs and shadows that the threads share.
  std::function<std::optional<GroupId>()> nextGroup;
};

/// The accesses of one speculative execution to a buffer that the kernel may write.
struct Footprint {
  const Storage* storage;
  const ShadowWord* shadowWords;
  ShadowWord minLiveWord;
  unsigned granuleShift;
  std::vector<std::uint8_t> writtenPages; ///< Nonzero for each page that the execution wrote.
};

/// Returns whether `other` accessed a granule that `writer` wrote, unless both accessed it only with atomics.
bool interferes(const Footprint& writer, const Footprint& other);

} // namespace clsim
