#include "runtime/touched_bytes.hpp"

#include <algorithm>
#include <cassert>

namespace clsim {

void TouchedBytes::add(const TouchedBytes& other) {
  read = read.unionWith(other.read);
  written = written.unionWith(other.written);
  atomic = atomic.unionWith(other.atomic);
  includesReads = includesReads || other.includesReads;
}

void TouchedBytes::addFromShadow(const ShadowWord* shadowWords, unsigned granuleShift, ShadowWord minLiveWord,
                                 ByteRange bytes) {
  assert(bytes.begin % (std::uint64_t{1} << granuleShift) == 0 &&
         "the range must start at a granule boundary");
  const auto getModes = [&](std::uint64_t granule) {
    return shadowWords[granule] >= minLiveWord ? (shadowWords[granule] & shadow_word::kLaunchModes) >> 4U : 0;
  };
  for (std::uint64_t granule = bytes.begin >> granuleShift; granule << granuleShift < bytes.end;) {
    const std::uint64_t first = granule;
    const ShadowWord modes = getModes(granule);
    while (granule << granuleShift < bytes.end && getModes(granule) == modes)
      ++granule;
    const ByteRange range{first << granuleShift, std::min(granule << granuleShift, bytes.end)};
    const auto hasMode = [&](RaceMode mode) { return (modes & static_cast<ShadowWord>(mode)) != 0; };
    if (includesReads && hasMode(RaceMode::Read))
      read.append(range);
    if (hasMode(RaceMode::Write))
      written.append(range);
    if (hasMode(RaceMode::Atomic) || hasMode(RaceMode::GroupAtomic))
      atomic.append(range);
  }
}

} // namespace clsim
