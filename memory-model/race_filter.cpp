#include "memory-model/race_filter.hpp"

#include <cassert>
#include <mutex>

namespace clsim {

GroupNumberRange GroupNumberRange::reserveRange(std::uint64_t count) {
  assert(count <= kMaxCount && "the group numbers must fit in a shadow word");
  static std::mutex mutex;
  static GroupNumberRange nextRange{.generation = 0, .first = 1};
  const std::scoped_lock lock(mutex);
  if (nextRange.first + count > shadow_word::kGroupNumberLimit)
    nextRange = {.generation = nextRange.generation + 1, .first = 1};
  const GroupNumberRange range = nextRange;
  nextRange.first += count;
  return range;
}

} // namespace clsim
