// Builds the diagnostic for a data race, with help that depends on the pattern of the two accesses.

#include "runtime/checks/diagnostic_formatter.hpp"
#include "runtime/checks/runtime_checks.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace clsim {
namespace {

struct RaceViolation : Violation {
  Race race;

  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& formatter) const;
  static Finding buildFinding(const DiagnosticFormatter& formatter, ViolationGroup<RaceViolation> violations);
};

std::string_view getAccessVerb(const RacingAccess& access) {
  if (access.isAtomic)
    return access.isWrite ? "atomically updates" : "atomically reads";
  return access.isWrite ? "writes" : "reads";
}

std::string getAccessAction(const RacingAccess& access) {
  return access.isAtomic ? "atomic" : access.isWrite ? "write" : "read";
}

bool isBetweenGroups(const Race& race) {
  return race.earlier.item.group != race.later.item.group;
}

/// Returns whether the two accesses are the read and the write of one `+=`, `++` or similar.
bool isCompoundAssignment(const Race& race) {
  return race.earlier.site->getLocation() == race.later.site->getLocation() &&
         race.earlier.isWrite != race.later.isWrite && !race.earlier.isAtomic && !race.later.isAtomic;
}

bool isWriteRaceAtOneSite(const Race* race) {
  return race->earlier.site == race->later.site && race->earlier.isWrite && race->later.isWrite;
}

/// Returns the sort key that selects the example race; the lowest wins. Prefers the most severe race, then
/// one that no barrier can fix, then one in which a wrong value is read. For same-value races, prefers two
/// writes.
auto getExampleRank(const Race* race) {
  return std::tuple(race->benignKind, !isBetweenGroups(*race), !isCompoundAssignment(*race),
                    (race->earlier.isWrite && race->later.isWrite) !=
                        (race->benignKind == BenignRaceKind::SameValue),
                    ~race->count, race->later.site->position, race->earlier.site->position);
}

class RaceDiagnosticBuilder {
public:
  RaceDiagnosticBuilder(const DiagnosticFormatter& formatter, ViolationGroup<Race> races)
      : formatter_(formatter), races_(races), race_(**std::ranges::min_element(races, {}, getExampleRank)),
        // The primary location is the read, where the wrong value appears.
        primary_(race_.later.isWrite && !race_.earlier.isWrite ? race_.earlier : race_.later),
        secondary_(&primary_ == &race_.later ? race_.earlier : race_.later),
        fenceFlag_(getFenceFlagName(
            race_.space == ImageMemory && formatter.launch.kernel.globalFenceOrdersImages ? GlobalMemory
                                                                                          : race_.space)) {}

  Finding build() {
    describeAccesses();
    describeOtherLocations();
    finding_.anchor = findEarliestWrite();
    if (race_.benignKind != BenignRaceKind::None)
      explainBenignRace();
    else if (primary_.isAtomic && secondary_.isAtomic)
      explainScopes();
    else if (feedsCompareExchange())
      explainCompareExchangeRead();
    else if (involvesOtherGroups())
      explainBetweenGroups();
    else if (primary_.item.local == kAsyncCopyItem || secondary_.item.local == kAsyncCopyItem)
      explainCopy();
    else
      explainWithinGroup();
    if (race_.benignKind == BenignRaceKind::None && rereadsCounter())
      addHelp(finding_,
              "if each work-item needs a unique value, use what '{}' returns, and do "
              "not read '{}' again",
              secondary_.site->name, finding_.element);
    if (race_.benignKind == BenignRaceKind::None && !involvesOtherGroups() && !feedsCompareExchange())
      getMutableDetails<RaceDetails>(finding_).barrier = fmt::format("barrier({})", fenceFlag_);
    return std::move(finding_);
  }

private:
  [[nodiscard]] std::int64_t getObjectOffset(const RacingAccess& access) const {
    return static_cast<std::int64_t>(race_.offset - formatter_.getBufferOffset(access.pointerObject));
  }

  [[nodiscard]] SourceRange findEarliestWrite() const {
    std::set<SourceRange> writes;
    for (const Race* race : races_)
      for (const RacingAccess* access : {&race->earlier, &race->later})
        if (access->isWrite)
          writes.insert(access->site->getLocation());
    return writes.empty() ? primary_.site->getLocation() : *writes.begin();
  }

  /// Returns the access that is later in the source, if a barrier inside a loop is between the two but was
  /// not executed between them. They then belong to different iterations. Otherwise returns null.
  [[nodiscard]] const Site* findLastAccessOfIteration() const {
    const auto [head, tail] = std::ranges::minmax(race_.earlier.site, race_.later.site, {}, &Site::position);
    const Site* barrier = formatter_.findNearestBarrier(*tail);
    const bool isSeparated = barrier != nullptr && barrier->loop != kNoLoop &&
                             head->position < barrier->position && barrier->position < tail->position;
    return isSeparated && head->loop != kNoLoop && tail->loop != kNoLoop && race_.interveningSync == nullptr
               ? tail
               : nullptr;
  }

  /// Returns whether the example or any non-benign race is between groups.
  [[nodiscard]] bool involvesOtherGroups() const {
    return isBetweenGroups(race_) || std::ranges::any_of(races_, [](const Race* race) {
             return race->isInterGroup && race->benignKind == BenignRaceKind::None;
           });
  }

  /// Returns whether several work-items read and then write one address: `*p += x`, `if (x > *p) *p = x`.
  [[nodiscard]] bool isReadModifyWrite() const {
    const Site& read = *primary_.site;
    const Site& write = *secondary_.site;
    const bool readsThenWrites = !primary_.isWrite && !primary_.isAtomic && !secondary_.isAtomic &&
                                 !read.text.empty() && read.text == write.text &&
                                 read.position < write.position;
    return isCompoundAssignment(race_) ||
           (readsThenWrites && std::ranges::any_of(races_, [&](const Race* race) {
              return isWriteRaceAtOneSite(race) && race->later.site == &write;
            }));
  }

  [[nodiscard]] bool isNonAtomicReadAgainst(AtomicKind kind) const {
    return !primary_.isAtomic && !primary_.isWrite && secondary_.isAtomic &&
           secondary_.site->as<op::Atomic>().kind == kind;
  }

  /// Returns whether all races come from `do old = *p; while (atomic_cmpxchg(p, old, f(old)) != old);`.
  [[nodiscard]] bool feedsCompareExchange() const {
    return isNonAtomicReadAgainst(AtomicKind::CompareExchange) && secondary_.site->loop != kNoLoop &&
           primary_.site->position < secondary_.site->position &&
           std::ranges::all_of(
               races_,
               [&](const Race* race) {
                 const bool readsFirst = race->later.site == secondary_.site;
                 const RacingAccess& read = readsFirst ? race->earlier : race->later;
                 return (readsFirst || race->earlier.site == secondary_.site) && !read.isWrite &&
                        (read.site == primary_.site || read.site->loop == secondary_.site->loop);
               });
  }

  /// Returns whether the race matches the pattern `atomic_inc(count); out[*count] = x;`.
  [[nodiscard]] bool rereadsCounter() const {
    return isNonAtomicReadAgainst(AtomicKind::Add) && !secondary_.site->as<op::Atomic>().isResultUsed &&
           secondary_.site->position < primary_.site->position &&
           formatter_.findNearestBarrier(*primary_.site) == nullptr;
  }

  void suggestBarrier(std::string_view position) {
    addHelp(finding_, "put 'barrier({})' {}", fenceFlag_, position);
    finding_.notes.back().topic = Note::Topic::UnverifiedBarrier;
  }

  void describeAccesses() {
    std::uint64_t count = 0;
    for (const Race* race : races_)
      count += race->count;
    const std::string element =
        formatter_.formatElement(primary_.pointerObject, getObjectOffset(primary_), race_.size);
    const std::string message =
        race_.benignKind == BenignRaceKind::SameValue && !primary_.isWrite
            ? fmt::format("{} reads back '{}' and {} writes the same value to it, and nothing orders the two",
                          formatter_.formatItem(primary_.item), element,
                          formatter_.formatItem(secondary_.item))
        : race_.benignKind == BenignRaceKind::SameValue
            ? fmt::format("{} and {} both write '{}', with the same value, and nothing orders the two",
                          formatter_.formatItem(secondary_.item), formatter_.formatItem(primary_.item),
                          element)
        : primary_.isWrite && secondary_.isWrite && primary_.isAtomic == secondary_.isAtomic
            ? fmt::format("{} and {} both {} '{}', and nothing orders the two",
                          formatter_.formatItem(secondary_.item), formatter_.formatItem(primary_.item),
                          primary_.isAtomic ? "atomically update" : "write", element)
            : fmt::format("{} {} '{}' and {} {} it, and nothing orders the two",
                          formatter_.formatItem(primary_.item), getAccessVerb(primary_), element,
                          formatter_.formatItem(secondary_.item), getAccessVerb(secondary_));
    const bool isSameLocation = primary_.site->getLocation() == secondary_.site->getLocation();
    finding_ = makeFindingAt(FindingKind::DataRace, *primary_.site, count, message,
                             isSameLocation ? ""
                                            : fmt::format("{} {} here", formatter_.formatItem(primary_.item),
                                                          getAccessVerb(primary_)));
    finding_.severity = race_.benignKind == BenignRaceKind::None ? Severity::Error : Severity::Warning;
    getMutableDetails<RaceDetails>(finding_).storesSameValue = race_.benignKind == BenignRaceKind::SameValue;
    formatter_.setElement(finding_, primary_.pointerObject, getObjectOffset(primary_), race_.size);
    finding_.participants = {
        formatter_.makeParticipant(primary_.item, getAccessAction(primary_), *primary_.site),
        formatter_.makeParticipant(secondary_.item, getAccessAction(secondary_), *secondary_.site)};
    addLocation(finding_, secondary_.site->getLocation());
    if (!isSameLocation && isOnSameLine(primary_.site->getLocation(), secondary_.site->getLocation()))
      finding_.labels.push_back(
          {secondary_.site->getLocation(),
           fmt::format("{} {} here", formatter_.formatItem(secondary_.item), getAccessVerb(secondary_))});
    else if (!isSameLocation)
      addNoteAt(finding_,
                fmt::format("{} {} '{}' here", formatter_.formatItem(secondary_.item),
                            getAccessVerb(secondary_),
                            formatter_.formatElement(secondary_.pointerObject, getObjectOffset(secondary_),
                                                     race_.size)),
                secondary_.site->getLocation());
    if (primary_.pointerObject != secondary_.pointerObject)
      addNote(finding_, "'{}' and '{}' are the same buffer",
              formatter_.getObject(primary_.pointerObject).name,
              formatter_.getObject(secondary_.pointerObject).name);
  }

  void describeOtherLocations() {
    std::set<std::uint32_t> lines;
    for (const Race* race : races_)
      for (const Site* site : {race->earlier.site, race->later.site}) {
        addLocation(finding_, site->getLocation());
        if (!isOnSameLine(site->getLocation(), primary_.site->getLocation()) &&
            !isOnSameLine(site->getLocation(), secondary_.site->getLocation()))
          lines.insert(site->getLocation().line);
      }
    if (!lines.empty())
      addNote(finding_, "'{}' is part of the same race on {}", finding_.variable, formatLineList(lines));
  }

  void explainBenignRace() {
    if (race_.benignKind == BenignRaceKind::SameValue) {
      addNote(
          finding_,
          "OpenCL leaves this undefined, but devices store the value either way, so it is only a warning");
      addHelp(finding_, "let one work-item do the writing, or use 'atomic_xchg'");
    } else if (race_.benignKind == BenignRaceKind::VolatileRead) {
      addNote(finding_, "'volatile' does not make a read atomic, but OpenCL 1.x has no atomic load and "
                        "devices allow this, so it is only a warning");
      addHelp(finding_, "read it with 'atomic_add(p, 0)', or with 'atomic_load' in OpenCL C 2.0 and later");
    } else {
      addNote(finding_, "'mem_fence' reaches only its own work-group; devices make this work for 'volatile' "
                        "data, so it is only a warning");
      addHelp(finding_, "in OpenCL C 2.0 and later, use 'atomic_work_item_fence' with 'memory_scope_device'; "
                        "or read the data in a second kernel launch");
    }
  }

  void explainScopes() {
    addNote(finding_, "both are atomic, but their scope does not cover both {} and {}",
            formatter_.formatItemInGroup(secondary_.item), formatter_.formatItemInGroup(primary_.item));
    addHelp(finding_, "give both the scope '{}'",
            isBetweenGroups(race_) ? "memory_scope_device" : "memory_scope_work_group");
  }

  void explainCompareExchangeRead() {
    addNote(finding_,
            "a compiler may repeat a non-atomic read or reuse an earlier one, so '{}' may check "
            "one value while the new one comes from another",
            secondary_.site->name);
    addHelp(finding_,
            "if the read only makes a guess for '{}', start from any value instead, and "
            "retry with the value that the call finds",
            secondary_.site->name);
  }

  void explainCopy() {
    addNote(finding_, "an asynchronous copy does not wait for the group's earlier reads and writes");
    suggestBarrier("before the copy");
  }

  /// Adds a note if the kernel appears to synchronize through an atomic or fence that is too weak. Returns
  /// whether it did.
  bool explainWeakSynchronization() {
    const ViolationLog& violationLog = formatter_.violationLog;
    const auto liesBetween = [&](const Site* site) {
      const MemorySite* atomic = site != nullptr ? asMemorySite(*site) : nullptr;
      return site != nullptr && (atomic == nullptr || atomic->object != primary_.pointerObject) &&
             site != primary_.site && site != secondary_.site && !primary_.isAtomic && !secondary_.isAtomic &&
             (site->position > race_.earlier.site->position || site->position < race_.later.site->position);
    };
    if (liesBetween(violationLog.legacyFence) && isBetweenGroups(race_))
      addNote(finding_, "the '{}' on line {} cannot help: it reaches only its own work-group",
              violationLog.legacyFence->name, violationLog.legacyFence->getLocation().line);
    else if (liesBetween(violationLog.narrowAtomic) && isBetweenGroups(race_))
      addNote(finding_, "the atomic on line {} cannot help: its scope does not reach other groups",
              violationLog.narrowAtomic->getLocation().line);
    else if (liesBetween(violationLog.relaxedAtomic) && !isReadModifyWrite() &&
             primary_.isWrite != secondary_.isWrite)
      addNote(finding_,
              "the atomic on line {} orders no other memory: that takes a release by "
              "the writer and an acquire by the reader",
              violationLog.relaxedAtomic->getLocation().line);
    else
      return false;
    return true;
  }

  [[nodiscard]] std::string formatUpdatedAddress() const {
    const std::string& text = primary_.site->text;
    return text.starts_with('*') ? text.substr(1) : '&' + text;
  }

  void suggestAtomicUpdate() {
    const DataType* type = formatter_.getObject(primary_.pointerObject).type.get();
    while (type->element)
      type = type->element.get();
    const bool isNumeric = type->kind == DataType::Kind::Scalar || type->kind == DataType::Kind::Vector;
    const std::string fix =
        isNumeric && (getScalarInfo(type->scalar).isFloat || getScalarInfo(type->scalar).bytes < 4)
            ? fmt::format(
                  "OpenCL has no atomic arithmetic on '{}', so give each work-item an element of its own, "
                  "and combine those afterwards",
                  type->name)
            : fmt::format("use an atomic function, such as 'atomic_add{}' for a sum",
                          primary_.site->text.empty() ? ""
                                                      : fmt::format("({}, ...)", formatUpdatedAddress()));
    addHelp(finding_, "each reads the old value and writes back its own, so updates are lost; " + fix);
  }

  void explainBetweenGroups() {
    if (isBetweenGroups(race_))
      addNote(finding_, "{} is in {} and {} is in {}, and work-groups run in any order, or at the same time",
              formatter_.formatItem(primary_.item), formatter_.formatGroup(primary_.item.group),
              formatter_.formatItem(secondary_.item), formatter_.formatGroup(secondary_.item.group));
    else
      addNote(finding_,
              "these two are in {}, but work-items of different groups race in the same way, "
              "and work-groups run in any order, or at the same time",
              formatter_.formatGroup(primary_.item.group));
    if (const Site* barrier = formatter_.findNearestBarrier(*primary_.site))
      addNote(finding_,
              "the barrier on line {} cannot help: whatever its flags, it waits only "
              "for work-items of the same group",
              barrier->getLocation().line);
    const bool usesAtomicSignal = explainWeakSynchronization();
    if (isReadModifyWrite())
      return suggestAtomicUpdate();
    if (primary_.pointerObject != secondary_.pointerObject)
      return addHelp(finding_, "pass two different buffers");
    if (primary_.isWrite && secondary_.isWrite && !primary_.isAtomic && !secondary_.isAtomic)
      return addHelp(
          finding_,
          "give each work-item elements of its own to write; if that was the intent, check the index");
    if (primary_.isWrite && secondary_.isWrite)
      return addHelp(finding_, "set '{}' from the host, or in an earlier kernel launch", finding_.variable);
    addHelp(finding_, "finish the writing in one kernel launch and read in the next: only the end of a "
                      "launch waits for all groups");
    if (usesAtomicSignal)
      addHelp(finding_, "or, in OpenCL C 2.0 and later, publish the data with an atomic that releases and "
                        "one that acquires, both with 'memory_scope_device'");
    else if (!primary_.isAtomic && !secondary_.isAtomic)
      addHelp(finding_, "if a step both reads and writes, read from one buffer and write to another");
  }

  /// Explains why `syncPoint` does not order the accesses. Returns whether it also suggested a fix.
  bool explainSyncPoint(const Site& syncPoint) {
    const std::string memoryKind = race_.space == ImageMemory   ? "an image"
                                   : race_.space == LocalMemory ? "in '__local' memory"
                                                                : "in '__global' memory";
    const bool involvesImages = race_.space == ImageMemory || race_.syncFlags == kImageFence;
    if (!syncPoint.is<op::Barrier>()) {
      addNote(finding_, "the '{}' on line {} lies between them, but it orders no memory", syncPoint.name,
              syncPoint.getLocation().line);
    } else if (!hasFenceFlag(race_.syncFlags, race_.space)) {
      addNoteAt(finding_,
                fmt::format("this barrier lies between them, but {}, and '{}' is {}",
                            race_.syncFlags == 0 ? "it names no address space"
                            : involvesImages     ? "images and other memory have separate flags"
                                                 : "its fence covers the other address space",
                            finding_.variable, memoryKind),
                syncPoint.getLocation());
      addHelp(finding_, "add {} to its flags", fenceFlag_);
      finding_.anchor = syncPoint.getLocation();
      getMutableDetails<RaceDetails>(finding_).missingFlag = fenceFlag_;
      return true;
    } else if (syncPoint.syncScope != SyncScope::WorkGroup) {
      addNoteAt(finding_, "this barrier waits only for one sub-group, and the two are in different ones",
                syncPoint.getLocation());
      addHelp(finding_, "use 'barrier({})', which waits for the whole work-group", fenceFlag_);
      return true;
    } else {
      addNote(finding_, "they did not pass the barrier on line {} together", syncPoint.getLocation().line);
    }
    return false;
  }

  void explainWarps() {
    const std::uint32_t warpSize = formatter_.launch.device.warpSize;
    if (isReadModifyWrite())
      return;
    if (warpSize > 1 && std::ranges::none_of(races_, [](const Race* race) { return race->isInterWarp; }))
      addNote(finding_,
              "the outcome is fixed only while the work-items share a warp of {} in "
              "lock-step, which OpenCL does not promise",
              warpSize);
    else if (warpSize > 1 && primary_.item.local / warpSize != secondary_.item.local / warpSize)
      addNote(finding_,
              "they are in different warps, which do not move together: this may seem "
              "to work with up to {} work-items a group",
              warpSize);
    else if (warpSize == 1 && primary_.isWrite != secondary_.isWrite)
      addNote(finding_,
              "on a GPU this may seem to work while the two share a warp, which OpenCL does not promise");
  }

  void explainWithinGroup() {
    if (race_.interveningSync != nullptr && explainSyncPoint(*race_.interveningSync))
      return;
    const Site* tail = findLastAccessOfIteration();
    if (tail != nullptr)
      addNote(finding_,
              "both are in {}; the barrier on line {} orders them within an iteration, but "
              "nothing separates one iteration from the next",
              formatter_.formatGroup(primary_.item.group),
              formatter_.findNearestBarrier(*tail)->getLocation().line);
    else if (race_.interveningSync == nullptr)
      addNote(finding_, "both are in {}, and they pass no barrier between the two accesses",
              formatter_.formatGroup(primary_.item.group));
    explainWarps();
    const Site& earlier = *race_.earlier.site;
    const Site& later = *race_.later.site;
    if (isReadModifyWrite())
      suggestAtomicUpdate();
    else if (const auto sameSiteRace = std::ranges::find_if(races_, isWriteRaceAtOneSite);
             sameSiteRace != races_.end())
      addHelp(finding_,
              "several work-items write the same element on line {}: let only one do it, with 'if "
              "(get_local_id(0) == 0)', and put "
              "'barrier({})' before the others read it; or give each an element of its own",
              (*sameSiteRace)->later.site->getLocation().line, fenceFlag_);
    else if (isOnSameLine(earlier.getLocation(), later.getLocation()))
      addHelp(finding_,
              "read into a private variable, wait at 'barrier({})', then write{}; every "
              "work-item of the group must reach each barrier",
              fenceFlag_, later.loop != kNoLoop ? ", and wait again before the next iteration" : "");
    else if (tail != nullptr)
      suggestBarrier(fmt::format(
          "after line {} and before the next iteration, where every work-item of the group reaches it",
          tail->getLocation().line));
    else
      suggestBarrier(fmt::format(
          "between the accesses on {}{}, where every work-item of the group reaches it",
          formatLineList({earlier.getLocation().line, later.getLocation().line}),
          earlier.loop != kNoLoop && later.loop == earlier.loop ? ", and also between iterations" : ""));
  }

  const DiagnosticFormatter& formatter_;
  ViolationGroup<Race> races_;
  const Race& race_;
  const RacingAccess& primary_;
  const RacingAccess& secondary_;
  std::string_view fenceFlag_;
  Finding finding_;
};

DedupKey RaceViolation::getDedupKey(const DiagnosticFormatter& formatter) const {
  const std::string variable = formatter.getVariableKey(race.object);
  const Site& earlier = *race.earlier.site;
  const Site& later = *race.later.site;
  DedupKey key{{&earlier, &later}, {{earlier.getLocation(), variable}, {later.getLocation(), variable}}};
  // Each step of a manually unrolled loop races with itself on the same expression, so the steps are linked.
  const Site& write = race.earlier.isWrite ? earlier : later;
  if (isOnSameLine(earlier.getLocation(), later.getLocation()) &&
      earlier.getLocation() != later.getLocation() && !write.text.empty())
    key.links.push_back({{write.getLocation().file}, variable + ' ' + write.text});
  return key;
}

Finding RaceViolation::buildFinding(const DiagnosticFormatter& formatter,
                                    ViolationGroup<RaceViolation> violations) {
  std::vector<const Race*> races;
  for (const RaceViolation* violation : violations)
    races.push_back(&violation->race);
  return RaceDiagnosticBuilder(formatter, races).build();
}

} // namespace

void recordRace(ViolationReporter& reporter, const Race& race) {
  reporter.recordOccurrence(race.later.item, RaceViolation{{FindingKind::DataRace, race.earlier.site}, race},
                            {race.later.site->id, race.object});
}

} // namespace clsim
