#include "features/html/event.hpp"

namespace clsim {
namespace {

constexpr std::uint64_t kMaxValueBytes = 256;

TracedBytes sliceBytes(const TracedBytes& bytes, std::uint64_t start, std::uint64_t size) {
  const ByteRange overlap =
      intersectRanges({start, start + std::min(size, kMaxValueBytes)}, {0, bytes.size()});
  return overlap.size() == 0 ? TracedBytes() : TracedBytes(&bytes[overlap.begin], bytes.data() + overlap.end);
}

} // namespace

bool TraceEvent::conflictsWith(const TraceEvent& other) const {
  return item != other.item && object == other.object && bytes.overlaps(other.bytes) &&
         (writes || other.writes);
}

bool TraceEvent::conflictsInSameEpoch(const TraceEvent& other) const {
  return conflictsWith(other) && (item.group != other.item.group || epoch == other.epoch);
}

TraceEvent TraceEvent::restrictTo(ByteRange range) const {
  const ByteRange overlap = intersectRanges(bytes, range);
  const auto sliceValues = [&](const TracedBytes& source) {
    return sliceBytes(source, overlap.begin - bytes.begin, overlap.size());
  };
  return {.kind = kind,
          .time = time,
          .item = item,
          .site = site,
          .object = object,
          .pointerObject = pointerObject,
          .bytes = overlap,
          .fullRange = fullRange,
          .epoch = epoch,
          .writes = writes,
          .isDelayedWrite = isDelayedWrite,
          .values = {sliceValues(values.loaded), sliceValues(values.stored), sliceValues(values.current)}};
}

} // namespace clsim
