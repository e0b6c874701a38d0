#include "memory-model/race_detector.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace clsim {

bool RaceDetector::checkAccess(const Access& access) {
  const std::uint64_t end = access.offset + access.size;
  ++accessCount_;
  for (std::uint64_t word = access.offset / kWordBytes; word * kWordBytes < end; ++word) {
    if (candidates_ != nullptr && !candidates_->containsWord(access.object, word))
      continue;
    WordHistories& histories =
        access.space == AddressSpace::Local ? groups_[access.item.group].localHistories : globalHistories_;
    SiteHistory*& history = histories.getListHead(access.object, word);
    const WordAccess wordAccess = makeWordAccess(access, word, history);
    for (const SiteHistory* siteHistory = history; siteHistory != nullptr; siteHistory = siteHistory->next)
      checkHistory(*siteHistory, wordAccess);
    updateHistory(histories, history, wordAccess);
  }
  return lastRacingAccess_ == accessCount_;
}

RaceDetector::WordAccess RaceDetector::makeWordAccess(const Access& access, std::uint64_t word,
                                                      const SiteHistory* history) {
  const std::uint64_t first = std::max(word * kWordBytes, access.offset);
  const std::uint64_t size = std::min((word + 1) * kWordBytes, access.offset + access.size) - first;
  WordAccess wordAccess{access,
                        static_cast<std::uint32_t>(makeByteMask(size) << 8 * (first % kWordBytes)),
                        access.isDefined && !access.isAtomic,
                        {order_.recordEpoch(access.item, access.getFenceSpace()), 0,
                         static_cast<std::uint32_t>(access.warpStep)}};
  if (deviceScopeFenceOrder_ != nullptr)
    std::ignore = deviceScopeFenceOrder_->recordEpoch(access.item, access.getFenceSpace());
  for (std::uint64_t offset = first; wordAccess.hasValue && offset < first + size; ++offset)
    wordAccess.record.value |= std::to_integer<std::uint32_t>(access.data[offset - access.offset])
                               << 8 * (offset % kWordBytes);
  if (access.isWrite)
    return wordAccess;
  std::uint32_t foreignMask = wordAccess.accessMask;
  for (const SiteHistory* siteHistory = history; siteHistory != nullptr; siteHistory = siteHistory->next)
    if (siteHistory->isStillStored && (siteHistory->getRecords().back().accessEpoch.item == access.item ||
                                       (siteHistory->recordList != nullptr &&
                                        siteHistory->recordList->earlierWriters.contains(access.item))))
      foreignMask &= ~siteHistory->byteMask;
  if (foreignMask != 0) {
    wordAccess.hasValue = false;
    wordAccess.record.value = 0;
  }
  return wordAccess;
}

void RaceDetector::checkHistory(const SiteHistory& siteHistory, const WordAccess& wordAccess) {
  const auto& [access, accessMask, hasValue, record] = wordAccess;
  const MemoryScope widestScope =
      access.space == AddressSpace::Local ? MemoryScope::WorkGroup : MemoryScope::Device;
  const std::uint32_t overlapMask = siteHistory.byteMask & accessMask;
  if (overlapMask == 0 || !(siteHistory.isWrite || access.isWrite) ||
      (siteHistory.isAtomic && access.isAtomic && std::min(siteHistory.scope, access.scope) >= widestScope))
    return;
  for (const auto& earlier : siteHistory.getRecords() | std::views::reverse) {
    if (!isRacing(siteHistory, earlier, access, record))
      continue;
    const bool isSameValue =
        siteHistory.hasValue && hasValue && ((earlier.value ^ record.value) & overlapMask) == 0;
    const BenignRaceKind benignKind = classifyRace(siteHistory, earlier, access, isSameValue);
    recordRace(siteHistory, earlier, access, benignKind);
    lastRacingAccess_ = accessCount_;
    // Continue only if an older record could give a more severe race.
    if (benignKind == BenignRaceKind::None || benignKind == BenignRaceKind::VolatileRead ||
        (isSameValue && siteHistory.hasSingleValue) ||
        (benignKind == BenignRaceKind::FencedVolatile && siteHistory.isFenceChain))
      break;
  }
}

bool RaceDetector::isRacing(const SiteHistory& siteHistory, const Record& earlier, const Access& access,
                            const Record& later) {
  const ItemId other = earlier.accessEpoch.item;
  if (siteHistory.isAtomic && access.isAtomic &&
      isInScope(std::min(siteHistory.scope, access.scope), other, access.item, config_.subGroupSize))
    return false;
  // Lock-step orders different steps of a warp, but not the lanes within one step.
  if (config_.assumeLockstep && isSameWarp(other, access.item) && earlier.warpStep != later.warpStep)
    return false;
  return !order_.happensBefore(earlier.accessEpoch, access.item, access.getFenceSpace());
}

BenignRaceKind RaceDetector::classifyRace(const SiteHistory& siteHistory, const Record& earlier,
                                          const Access& access, bool isSameValue) {
  if (isSameValue)
    return BenignRaceKind::SameValue;
  const bool wasVolatile = siteHistory.site->isVolatile && !siteHistory.isAtomic;
  const bool isVolatile = access.site->isVolatile && !access.isAtomic;
  if ((wasVolatile && !siteHistory.isWrite && access.isAtomic) ||
      (isVolatile && !access.isWrite && siteHistory.isAtomic))
    return BenignRaceKind::VolatileRead;
  if ((wasVolatile || siteHistory.isAtomic) && (isVolatile || access.isAtomic) &&
      (wasVolatile || isVolatile) && deviceScopeFenceOrder_ != nullptr &&
      deviceScopeFenceOrder_->happensBefore(earlier.accessEpoch, access.item, access.getFenceSpace()))
    return BenignRaceKind::FencedVolatile;
  return BenignRaceKind::None;
}

void RaceDetector::recordRace(const SiteHistory& siteHistory, const Record& earlier, const Access& access,
                              BenignRaceKind benignKind) {
  auto& [race, lastAccess] = races_[{siteHistory.site->id, access.site->id, access.object}];
  const ItemId other = earlier.accessEpoch.item;
  const bool isSameGroup = other.group == access.item.group;
  const bool isInterWarp = !isSameWarp(other, access.item);
  // Prefer an example between warps, because it also occurs under lock-step.
  if (race.count == 0 || benignKind < race.benignKind ||
      (benignKind == race.benignKind && isInterWarp && !race.isInterWarp)) {
    race.earlier = {other,
                    siteHistory.site,
                    siteHistory.pointerObject,
                    siteHistory.isWrite,
                    siteHistory.isAtomic,
                    siteHistory.scope};
    race.later = {access.item,    access.site,     access.pointerObject,
                  access.isWrite, access.isAtomic, access.scope};
    race.object = access.object;
    race.space = access.getFenceSpace();
    race.offset = access.offset;
    race.size = access.size;
    race.benignKind = benignKind;
    const SyncPoint& syncPoint = groups_[access.item.group].lastSyncPoint;
    race.interveningSync =
        isSameGroup && earlier.accessEpoch.time < syncPoint.time ? syncPoint.site : nullptr;
    race.syncFlags = syncPoint.flags;
  }
  (isSameGroup ? race.isIntraGroup : race.isInterGroup) = true;
  race.isInterWarp = race.isInterWarp || isInterWarp;
  if (lastAccess != accessCount_)
    ++race.count;
  lastAccess = accessCount_;
}

void RaceDetector::updateHistory(WordHistories& histories, SiteHistory*& history,
                                 const WordAccess& wordAccess) {
  const auto& [access, accessMask, hasValue, record] = wordAccess;
  SiteHistory* matching = nullptr;
  SiteHistory** end = &history;
  for (; *end != nullptr; end = &(*end)->next) {
    SiteHistory& existing = **end;
    if (access.isWrite && existing.isStillStored && (existing.byteMask & accessMask) != 0 &&
        (!hasValue || ((existing.getNewest().value ^ record.value) & existing.byteMask & accessMask) != 0)) {
      existing.isStillStored = false;
      if (existing.recordList != nullptr)
        existing.recordList->earlierWriters = {};
    }
    if (existing.site == access.site && existing.byteMask == accessMask &&
        existing.isWrite == access.isWrite && existing.scope == access.scope && existing.hasValue == hasValue)
      matching = &existing;
  }
  if (matching == nullptr) {
    matching = *end = histories.addHistory({.site = access.site,
                                            .byteMask = accessMask,
                                            .pointerObject = access.pointerObject,
                                            .scope = access.scope,
                                            .isWrite = access.isWrite,
                                            .isAtomic = access.isAtomic,
                                            .hasValue = hasValue,
                                            .inlineRecord = record});
  } else if (Record& newest = matching->getNewest();
             newest.accessEpoch.item == access.item && newest.value == record.value) {
    newest = record;
  } else {
    const ItemId last = newest.accessEpoch.item;
    SiteHistory::RecordList& recordList = histories.ensureRecordList(*matching);
    if (matching->isStillStored)
      recordList.earlierWriters.insert(last);
    appendRecord(*matching, record, access.getFenceSpace());
  }
  matching->isStillStored = access.isWrite && hasValue;
}

/// Adds `record` to `siteHistory`. If possible, it evicts the second-newest record, so that most histories
/// never need pruning.
void RaceDetector::appendRecord(SiteHistory& siteHistory, const Record& record, FenceSpace space) {
  std::vector<Record>& records = siteHistory.recordList->records;
  const Record last = records.back();
  siteHistory.hasSingleValue = siteHistory.hasSingleValue && last.value == record.value;
  siteHistory.isFenceChain =
      siteHistory.isFenceChain && deviceScopeFenceOrder_ != nullptr &&
      deviceScopeFenceOrder_->happensBefore(last.accessEpoch, record.accessEpoch.item, space);
  const auto isRedundant = [&](const Record& older) {
    const ItemId item = older.accessEpoch.item;
    if (!config_.hasFineGrainedSync &&
        siteHistory.hasSingleValue) // `last` represents the same warp and sub-group as `older`.
      return isInScope(MemoryScope::SubGroup, item, last.accessEpoch.item, config_.subGroupSize) &&
             (config_.warpSize == 1 || isSameWarp(item, last.accessEpoch.item));
    return (older.value == record.value || last.value != record.value) &&
           subsumes(siteHistory, record, older, space) && subsumes(siteHistory, record, last, space);
  };
  if (records.size() > 1 && isRedundant(records.end()[-2])) {
    records.end()[-2] = last;
    records.back() = record;
    return;
  }
  records.push_back(record);
  if (records.size() >= siteHistory.recordList->pruneThreshold)
    pruneRecords(siteHistory, space);
}

/// Returns whether every access that races with `older` also races with `newest`.
bool RaceDetector::subsumes(const SiteHistory& siteHistory, const Record& newest, const Record& older,
                            FenceSpace space) {
  const ItemId item = older.accessEpoch.item;
  // A later access may be exempt from racing with `newest`, by scope or by warp, but not with `older`.
  const bool hasSameExemptions =
      (!siteHistory.isAtomic ||
       isInScope(siteHistory.scope, item, newest.accessEpoch.item, config_.subGroupSize)) &&
      (!config_.assumeLockstep || isSameWarp(item, newest.accessEpoch.item));
  return hasSameExemptions && order_.happensBefore(older.accessEpoch, newest.accessEpoch.item, space);
}

/// Removes the records that the newest subsumes. One with a different value is kept, because a race with the
/// newest may be benign.
void RaceDetector::pruneRecords(SiteHistory& siteHistory, FenceSpace space) {
  std::vector<Record>& records = siteHistory.recordList->records;
  assert(records.size() > 1 && "pruning starts at the second-newest record");
  const Record newest = records.back();
  bool hasOtherValue = false;
  auto output = records.rbegin() + 1;
  for (auto record = output; record != records.rend(); ++record)
    if (!subsumes(siteHistory, newest, *record, space) ||
        (record->value != newest.value && !std::exchange(hasOtherValue, true)))
      *output++ = *record;
  records.erase(records.begin(), output.base());
  if (!config_.hasFineGrainedSync)
    keepRepresentatives(siteHistory);
  siteHistory.recordList->pruneThreshold = static_cast<std::uint32_t>(2 * records.size() + 2);
}

/// With only barriers, an access that races with any record also races with the newest, or with the newest
/// from another work-item, warp, sub-group or group, so only those are kept. To classify benign races, the
/// same selection is repeated among the records that differ from each kept value.
void RaceDetector::keepRepresentatives(SiteHistory& siteHistory) const {
  std::vector<Record>& records = siteHistory.recordList->records;
  std::vector<bool> keepMask(records.size());
  const auto markNewestOwners = [&](auto isEligible, auto getOwner) {
    const Record* first = nullptr;
    for (std::size_t i = records.size(); i-- > 0;)
      if (isEligible(records[i]) && (first == nullptr || getOwner(records[i]) != getOwner(*first))) {
        keepMask[i] = true;
        if (std::exchange(first, &records[i]) != nullptr)
          return;
      }
  };
  const auto markAtEachLevel = [&](auto isEligible) {
    for (const std::uint32_t width : {1U, config_.warpSize, config_.subGroupSize, ~0U})
      markNewestOwners(isEligible, [=](const Record& r) {
        return ItemId{r.accessEpoch.item.group, r.accessEpoch.item.local / width};
      });
  };
  markAtEachLevel([](const Record&) { return true; });
  const std::vector<bool> baseMask = keepMask;
  for (std::size_t i = 0; !siteHistory.hasSingleValue && i < records.size(); ++i)
    if (baseMask[i])
      markAtEachLevel([&](const Record& r) { return r.value != records[i].value; });
  std::size_t index = 0;
  std::erase_if(records, [&](const Record&) { return !keepMask[index++]; });
}

void RaceDetector::onSyncPoint(GroupId group, const Site& site, unsigned flags) {
  groups_[group].lastSyncPoint = {&site, flags, order_.getGroupTime(group)};
}

std::vector<Race> RaceDetector::getRaces() const {
  std::vector<Race> result;
  for (const auto& [sites, entry] : races_)
    result.push_back(entry.race);
  return result;
}

} // namespace clsim
