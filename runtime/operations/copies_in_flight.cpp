#include "runtime/operations/copies_in_flight.hpp"

#include "runtime/checks/copy_violations.hpp"

namespace clsim {
namespace {

bool overlaps(const CopyInFlight& copy, const CopyInFlight::Endpoint& endpoint, const Access& access) {
  if (endpoint.object != access.object || access.offset + access.size <= endpoint.offset)
    return false;
  const std::uint64_t last =
      std::min((access.offset + access.size - 1 - endpoint.offset) / endpoint.stride, copy.count - 1);
  return endpoint.offset + last * endpoint.stride + copy.site->getByteCount() > access.offset;
}

} // namespace

void CopiesInFlight::add(GroupId group, const CopyInFlight& copy) {
  copies_.emplace(group, copy);
  flags_.set(AccessFlags::kCopyInFlight, true);
}

std::vector<CopyInFlight> CopiesInFlight::completeEvent(GroupId group, Word event) {
  std::vector<CopyInFlight> finished;
  for (auto [entry, end] = copies_.equal_range(group); entry != end;)
    if (entry->second.event == event)
      finished.push_back(copies_.extract(entry++).mapped());
    else
      ++entry;
  flags_.set(AccessFlags::kCopyInFlight, !copies_.empty());
  return finished;
}

void CopiesInFlight::checkAccess(const WorkItem& item, const Access& access, std::uint64_t start) {
  for (auto [entry, end] = copies_.equal_range(item.id.group); entry != end; ++entry) {
    const CopyInFlight& copy = entry->second;
    if (!overlaps(copy, copy.destination, access) && !(access.isWrite && overlaps(copy, copy.source, access)))
      continue;
    const AsyncCopyViolation violation{{FindingKind::AsyncCopy, copy.site},
                                       AsyncCopyViolation::Error::AccessedInFlight,
                                       {},
                                       access.site,
                                       access.pointerObject,
                                       access.offset - start};
    reporter_.notifyObservers(item.id, *access.site, violation.kind);
    reporter_.recordOccurrence(item.id, violation, violation.getKey());
  }
}

void CopiesInFlight::onGroupEnded(GroupId group, bool stopped) {
  for (auto [entry, end] = copies_.equal_range(group); entry != end && !stopped; ++entry) {
    const AsyncCopyViolation violation{{FindingKind::AsyncCopy, entry->second.site},
                                       AsyncCopyViolation::Error::NeverAwaited};
    reporter_.report({group, 0}, violation, violation.getKey());
  }
  copies_.erase(group);
  flags_.set(AccessFlags::kCopyInFlight, !copies_.empty());
}

} // namespace clsim
