#include "runtime/checks/divergence.hpp"

#include "runtime/checks/diagnostic_formatter.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::size_t kMaxClustersShown = 3;

/// Work-items that are in the same state at the same instance of a site.
struct Cluster {
  const ItemPosition* position;
  ItemSet items;
};

/// Groups the participants by position. The cluster that waits earliest in the source comes first.
std::vector<Cluster> findClusters(const Divergence& divergence) {
  std::vector<Cluster> clusters;
  for (const ItemPosition& position : divergence.participants) {
    auto cluster = std::ranges::find_if(clusters, [&](const Cluster& existing) {
      const ItemPosition& other = *existing.position;
      return other.kind == position.kind && other.site == position.site &&
             other.instanceHash == position.instanceHash;
    });
    if (cluster == clusters.end())
      cluster = clusters.insert(cluster, {&position});
    cluster->items.insert(position.item);
  }
  std::ranges::sort(clusters, {}, [](const Cluster& cluster) {
    return std::tuple(cluster.position->kind,
                      cluster.position->isAtSyncPoint() ? cluster.position->site->position : ~0U,
                      cluster.position->item);
  });
  return clusters;
}

/// Returns the outermost frame in which `stack` differs from `other`, or null if their innermost frames
/// differ.
const StackFrame* findDifferingCall(const CallStack& stack, const CallStack& other) {
  if (stack.front().where != other.front().where)
    return nullptr;
  const auto frame = std::mismatch(stack.rbegin(), stack.rend(), other.rbegin(), other.rend()).first;
  return frame != stack.rend() ? &*frame : nullptr;
}

/// Formats a barrier's flags, or a broadcast's source id.
std::string formatCommonArgument(const ItemPosition& position) {
  std::string names;
  for (std::size_t bit = 0; position.site->is<op::Barrier>() && bit < kFenceSpaceCount; ++bit)
    if (hasFenceFlag(position.commonArgument, bit))
      names += fmt::format("{}{}", names.empty() ? "" : " | ", getFenceFlagName(bit));
  return names.empty() ? std::to_string(position.commonArgument) : names;
}

class DivergenceDiagnosticBuilder {
public:
  DivergenceDiagnosticBuilder(const DiagnosticFormatter& formatter, ViolationGroup<Divergence> divergences)
      : formatter_(formatter), divergences_(divergences),
        divergence_(**std::ranges::min_element(divergences, {}, &Divergence::sequenceNumber)),
        clusters_(findClusters(divergence_)), waiting_(*clusters_.front().position), site_(*waiting_.site) {}

  Finding build() {
    const std::string groupName = site_.syncScope == SyncScope::WorkGroup
                                      ? formatter_.formatGroup(waiting_.item.group)
                                      : "a sub-group of " + formatter_.formatGroup(waiting_.item.group);
    const std::uint64_t arrivalCount = clusters_.front().items.size();
    finding_ = makeFindingAt(FindingKind::BarrierDivergence, site_, 0,
                             fmt::format("only {} of the {} work-items of {} {} this {}{}", arrivalCount,
                                         divergence_.participants.size(), groupName,
                                         arrivalCount == 1 ? "reaches" : "reach", getSyncPointName(site_),
                                         describeDifference()),
                             fmt::format("{} {} here", formatter_.formatItems(clusters_.front().items),
                                         conjugateVerb(clusters_.front(), "wait")));
    finding_.participants = {formatter_.makeParticipant(waiting_.item, "wait", site_)};
    for (std::size_t i = 1; i < std::min(clusters_.size(), kMaxClustersShown); ++i)
      describeCluster(clusters_[i]);
    describeExtent();
    suggestFix();
    return std::move(finding_);
  }

private:
  /// Returns the verb `plural`, in the singular if `cluster` has one work-item.
  static std::string conjugateVerb(const Cluster& cluster, std::string_view plural) {
    return fmt::format("{}{}", plural, cluster.items.size() != 1 ? "" : plural.ends_with("ch") ? "es" : "s");
  }

  [[nodiscard]] const ItemPosition& getOtherPosition() const { return *clusters_[1].position; }
  [[nodiscard]] bool isOtherAtSameSite() const {
    return getOtherPosition().isAtSyncPoint() && getOtherPosition().site == &site_;
  }

  /// Returns the end of the headline, which says how the second cluster's position differs from the first's.
  [[nodiscard]] std::string describeDifference() const {
    if (isOtherAtSameSite())
      return getOtherPosition().iterations != waiting_.iterations ? " in the same iteration"
                                                                  : " with the same arguments";
    return getOtherPosition().isAtSyncPoint() &&
                   findDifferingCall(getOtherPosition().site->stack, site_.stack) != nullptr
               ? " through the same call"
               : "";
  }

  void describeSyncPoint(const Cluster& cluster, const std::string& itemList) {
    const ItemPosition& position = *cluster.position;
    const Site& site = *position.site;
    finding_.participants.push_back(formatter_.makeParticipant(position.item, "wait", site));
    if (&site == &site_ && position.iterations != waiting_.iterations) {
      const auto [otherIteration, waitingIteration] =
          std::ranges::mismatch(position.iterations, waiting_.iterations);
      addNote(finding_, "those wait in iteration {} of the loop, but {} {} it in iteration {}",
              *waitingIteration + 1, itemList, conjugateVerb(cluster, "reach"), *otherIteration + 1);
    } else if (&site == &site_) {
      addNote(finding_, "those pass {}, but {} {} {}{}", formatCommonArgument(waiting_), itemList,
              cluster.items.size() == 1 ? "passes" : "pass", formatCommonArgument(position),
              position.commonArgument == waiting_.commonArgument ? " with another scope" : "");
    } else if (const StackFrame* call = findDifferingCall(site.stack, site_.stack)) {
      addNoteAt(finding_,
                fmt::format("{} {} it through this call instead, which makes it another {}", itemList,
                            conjugateVerb(cluster, "reach"), getSyncPointName(site)),
                call->where);
    } else if (position.kind == ItemPosition::Kind::Masked) {
      addNoteAt(finding_,
                fmt::format("{} {} it, and {} on to this other {}", itemList, conjugateVerb(cluster, "skip"),
                            conjugateVerb(cluster, "move"), getSyncPointName(site)),
                site.getLocation());
    } else {
      addNoteAt(finding_,
                fmt::format("{} {} at this other {} instead", itemList, conjugateVerb(cluster, "wait"),
                            getSyncPointName(site)),
                site.getLocation());
    }
  }

  void describeCluster(const Cluster& cluster) {
    const ItemPosition& position = *cluster.position;
    const std::string itemList = formatter_.formatItems(cluster.items);
    if (cluster.position->isAtSyncPoint()) {
      describeSyncPoint(cluster, itemList);
    } else if (position.kind != ItemPosition::Kind::Ended) {
      addNote(finding_, "{} {} it, in the same warp as work-items that wait there", itemList,
              conjugateVerb(cluster, "skip"));
    } else if (position.site != nullptr) {
      addNoteAt(finding_, fmt::format("{} returned early, here", itemList), position.site->getLocation());
      finding_.participants.push_back(formatter_.makeParticipant(position.item, "return", *position.site));
    } else {
      addNote(finding_, "{} ran to the end of the kernel without it", itemList);
    }
  }

  /// Adds the occurrence count, all locations, and notes on the affected groups and on a device's behavior.
  void describeExtent() {
    ItemSet groups;
    for (const Divergence* divergence : divergences_) {
      finding_.count += divergence->occurrences.count;
      groups.insertAll(divergence->occurrences.items);
      for (const Cluster& cluster : findClusters(*divergence))
        if (cluster.position->isAtSyncPoint())
          addLocation(finding_, cluster.position->site->getLocation());
    }
    if (formatter_.launch.range.getGroupCount() > 1)
      addNote(finding_, "this happens in {} of {} work-groups", groups.size(),
              formatter_.launch.range.getGroupCount());
    const DeviceModel& device = formatter_.launch.device;
    if (device.barriers == BarrierRule::Strict)
      addNote(finding_, "clsim stops the group there; a device may hang, or go on and compute wrong values "
                        "('--barriers counting' shows them)");
    else if (getVolume(formatter_.launch.range.local) <= device.warpSize)
      addNote(finding_,
              "this works only while the group is one warp, of up to {} work-items, so "
              "that all of them run in lock-step",
              device.warpSize);
    else
      addNote(finding_, "a device that only counts arrivals releases them from different barriers, so parts "
                        "of the group lose synchronization");
  }

  void suggestFix() {
    const char* scopeName = site_.syncScope == SyncScope::WorkGroup ? "group" : "sub-group";
    if (getOtherPosition().kind == ItemPosition::Kind::Ended && getOtherPosition().site != nullptr)
      addHelp(finding_,
              "let every work-item reach the {}: guard the work with 'if', and return "
              "only after the last one",
              getSyncPointName(site_));
    else if (isOtherAtSameSite() && getOtherPosition().iterations == waiting_.iterations)
      addHelp(finding_, "pass the same arguments in every work-item of the {}", scopeName);
    else if (site_.loop != kNoLoop)
      addHelp(finding_,
              "give every work-item of the {} the same iterations, with the {} outside "
              "any condition that differs between them; guard only the work",
              scopeName, getSyncPointName(site_));
    else
      addHelp(finding_,
              "move the {} out of the condition, so that every work-item of the {} "
              "reaches the same one; guard only the work",
              getSyncPointName(site_), scopeName);
  }

  const DiagnosticFormatter& formatter_;
  ViolationGroup<Divergence> divergences_;
  const Divergence& divergence_;
  std::vector<Cluster> clusters_;
  const ItemPosition& waiting_;
  const Site& site_;
  Finding finding_;
};

} // namespace

DedupKey Divergence::getDedupKey(const DiagnosticFormatter& /*formatter*/) const {
  DedupKey key;
  for (const ItemPosition& position : participants)
    if (position.isAtSyncPoint() && std::ranges::count(key.sites, position.site) == 0) {
      key.sites.push_back(position.site);
      key.links.push_back({position.site->getLocation()});
    }
  return key;
}

Finding Divergence::buildFinding(const DiagnosticFormatter& formatter,
                                 ViolationGroup<Divergence> divergences) {
  return DivergenceDiagnosticBuilder(formatter, divergences).build();
}

} // namespace clsim
