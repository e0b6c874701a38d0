#pragma once

#include <cstdint>
#include <functional>

namespace clsim {

/// Calls `work` for each index below `count`, on up to `threadCount` threads (0 for all cores), until a call
/// returns false. The indices that are processed form a prefix. If calls throw, the exception of the lowest
/// index is rethrown.
void forEachIndex(std::uint64_t count, std::uint32_t threadCount,
                  const std::function<bool(std::uint64_t)>& work);

} // namespace clsim
