// Unit tests of the memory model, with explicitly constructed accesses.

#include "core/random.hpp"
#include "memory-model/allocation.hpp"
#include "memory-model/pooled_page_buffer.hpp"
#include "memory-model/race_detector.hpp"
#include "memory-model/storage.hpp"
#include "memory-model/weak_memory.hpp"

#include <algorithm>

#include <gtest/gtest.h>

namespace clsim {
namespace {

constexpr ItemId kFirstItem{GroupId{0}, 0};
constexpr ItemId kSameGroupItem{GroupId{0}, 1};
constexpr ItemId kOtherGroupItem{GroupId{1}, 0};

TEST(RaceFilter, MatchesFullAccessHistory) {
  struct RecordedAccess {
    std::uint64_t group, epoch;
    std::uint32_t item;
    RaceMode mode;
  };
  const auto isRace = [](const RecordedAccess& a, const RecordedAccess& b) {
    const bool isCompatible = a.mode == b.mode && (a.mode == RaceMode::Read || a.mode == RaceMode::Atomic);
    if (a.group != b.group)
      return !isCompatible;
    return a.epoch == b.epoch && a.item != b.item && !isCompatible &&
           std::min(a.mode, b.mode) < RaceMode::Atomic;
  };
  Random random(1);
  for (int iteration = 0; iteration < 20000; ++iteration) {
    ShadowWord shadowWord =
        shadow_word::makeTag(shadow_word::makePhase(4, 0), 1) | 0x22; // A write by an earlier launch.
    std::vector<RecordedAccess> history;
    std::array<std::uint64_t, 2> epochs{};
    for (bool isRaceFree = true; isRaceFree && history.size() < 8;) {
      const std::uint64_t group = random.drawBelow(5) / 4;
      epochs[group] += random.drawBelow(2);
      const RecordedAccess next{group, epochs[group], static_cast<std::uint32_t>(random.drawBelow(3)),
                                static_cast<RaceMode>(1U << random.drawBelow(4))};
      isRaceFree =
          std::ranges::none_of(history, [&](const RecordedAccess& earlier) { return isRace(earlier, next); });
      ASSERT_EQ(recordAccess(shadowWord,
                             shadow_word::makeTag(shadow_word::makePhase(5 + group, next.epoch), next.item),
                             next.mode, shadow_word::makePhase(5, 0)),
                isRaceFree);
      history.push_back(next);
    }
  }
}

TEST(VectorClock, JoinMatchesReferenceMap) {
  using ClockAndMap = std::pair<VectorClock, std::map<std::uint64_t, std::uint64_t>>;
  Random random(2);
  std::vector<ClockAndMap> itemClocks(24); // Indexed by work-item.
  std::vector<ClockAndMap> atomicClocks(6);
  const auto joinAndCheck = [](ClockAndMap& target, const ClockAndMap& other) {
    target.first.join(other.first);
    for (const auto& [key, time] : other.second)
      target.second[key] = std::max(target.second[key], time);
    for (const auto& [key, time] : target.second)
      ASSERT_EQ(target.first.at(key), time);
    ASSERT_EQ(target.first.at(12345), 0U);
  };
  for (std::uint64_t time = 1; time < 4000; ++time) {
    const std::uint64_t item = random.drawBelow(itemClocks.size());
    ClockAndMap& atomicClock = atomicClocks[random.drawBelow(atomicClocks.size())];
    if (random.drawBelow(2) == 0) {
      joinAndCheck(itemClocks[item], atomicClock);
      continue;
    }
    ClockAndMap releasedClock = itemClocks[item];
    const std::uint64_t key = (2 * item + 1) << 2 * item;
    releasedClock.first.recordRelease(key, time);
    releasedClock.second[key] = time;
    if (random.drawBelow(4) == 0)
      atomicClock = {};
    joinAndCheck(atomicClock, releasedClock);
  }
}

class RaceDetection : public ::testing::Test {
protected:
  void accessNonAtomic(ItemId item, SiteId site, std::optional<std::uint32_t> storedValue,
                       std::uint64_t offset = 0, std::uint32_t size = 4) {
    const std::uint32_t value = storedValue.value_or(0);
    applyAccess({.item = item,
                 .site = &sites[site],
                 .object = 1,
                 .offset = offset,
                 .size = size,
                 .isRead = !storedValue,
                 .isWrite = storedValue.has_value(),
                 .data = reinterpret_cast<const std::byte*>(&value)});
  }

  void updateAtomic(ItemId item, MemoryOrder memoryOrder, MemoryScope scope = MemoryScope::Device) {
    applyAccess({.item = item,
                 .site = &sites[2],
                 .object = 2,
                 .size = 4,
                 .isRead = true,
                 .isWrite = true,
                 .isAtomic = true,
                 .order = memoryOrder,
                 .scope = scope});
  }

  void applyAccess(const Access& access) {
    order.applyAcquire(access);
    detector.checkAccess(access);
    order.applyRelease(access);
  }

  std::array<MemorySite, 3> sites = {{{{.id = 0}}, {{.id = 1}}, {{.id = 2}}}};
  HappensBefore order{32, true};
  RaceDetector detector{{}, order, nullptr, nullptr};
};

TEST_F(RaceDetection, BarrierOrdersOnlyItsGroupAndFencedSpaces) {
  accessNonAtomic(kFirstItem, 0, 1);
  order.applyGroupBarrier(kFirstItem.group, kLocalFence);
  accessNonAtomic(kSameGroupItem, 1, std::nullopt);
  order.applyGroupBarrier(kFirstItem.group, kGlobalFence);
  accessNonAtomic(kSameGroupItem, 1, std::nullopt);
  ASSERT_EQ(detector.getRaces().size(), 1U);
  EXPECT_EQ(detector.getRaces()[0].count, 1U);
  accessNonAtomic(kOtherGroupItem, 1, std::nullopt);
  EXPECT_EQ(detector.getRaces()[0].count, 2U);
}

TEST_F(RaceDetection, AdjacentBytesDoNotRace) {
  accessNonAtomic(kFirstItem, 0, 1, 0, 3);
  accessNonAtomic(kOtherGroupItem, 0, 2, 3, 3);
  EXPECT_TRUE(detector.getRaces().empty());
}

TEST_F(RaceDetection, DifferentValueIsReportedAfterManyEqualStores) {
  accessNonAtomic(kFirstItem, 0, 1);
  accessNonAtomic(kSameGroupItem, 0, 1);
  EXPECT_EQ(detector.getRaces().at(0).benignKind, BenignRaceKind::SameValue);
  accessNonAtomic(kFirstItem, 0, 2, 4);
  for (int repeat = 0; repeat < 20; ++repeat)
    accessNonAtomic(kFirstItem, 0, 1, 4);
  accessNonAtomic(kSameGroupItem, 0, 1, 4);
  EXPECT_EQ(detector.getRaces().at(0).benignKind, BenignRaceKind::None);
}

TEST_F(RaceDetection, WriteRacesWithAnyUnorderedReader) {
  for (std::uint32_t reader = 1; reader <= 40; ++reader) {
    accessNonAtomic({GroupId{reader}, 0}, 1, std::nullopt);
    updateAtomic({GroupId{reader}, 0}, reader == 3 ? MemoryOrder::Relaxed : MemoryOrder::Release);
  }
  updateAtomic(kFirstItem, MemoryOrder::Acquire);
  accessNonAtomic(kFirstItem, 0, 1);
  ASSERT_EQ(detector.getRaces().size(), 1U);
  EXPECT_EQ(detector.getRaces()[0].earlier.item.group, GroupId{3});
}

TEST_F(RaceDetection, ReleaseSynchronizesOnlyWithinItsScope) {
  const AccessEpoch before = order.recordEpoch(kFirstItem, GlobalMemory);
  updateAtomic(kFirstItem, MemoryOrder::Release, MemoryScope::WorkGroup);
  const AccessEpoch after = order.recordEpoch(kFirstItem, GlobalMemory);
  updateAtomic(kSameGroupItem, MemoryOrder::Acquire);
  updateAtomic(kOtherGroupItem, MemoryOrder::Acquire);
  EXPECT_TRUE(order.happensBefore(before, kSameGroupItem, GlobalMemory));
  EXPECT_FALSE(order.happensBefore(before, kSameGroupItem, LocalMemory));
  EXPECT_FALSE(order.happensBefore(after, kSameGroupItem, GlobalMemory));
  EXPECT_FALSE(order.happensBefore(before, kOtherGroupItem, GlobalMemory));
}

TEST_F(RaceDetection, WeakMemoryReadIsStaleUntilAcquire) {
  WeakMemory weakMemory(order);
  std::byte memory{3};
  std::uint8_t initShadow = 0xFF;
  const auto readByte = [&] {
    std::byte observed = memory;
    weakMemory.applyRead({.item = kOtherGroupItem, .object = 1, .size = 1}, &observed, &initShadow);
    return std::to_integer<int>(observed);
  };
  EXPECT_EQ(readByte(), 3);
  memory = std::byte{7};
  weakMemory.applyWrite({.item = kFirstItem, .object = 1, .size = 1, .data = &memory}, &initShadow);
  updateAtomic(kFirstItem, MemoryOrder::Release);
  EXPECT_EQ(readByte(), 3);
  updateAtomic(kOtherGroupItem, MemoryOrder::Acquire);
  EXPECT_EQ(readByte(), 7);
}

TEST(Storage, UndoRestoresBytesAndDefinedness) {
  Storage storage(10000, Storage::InitialState::Initialized);
  storage.data()[9999] = std::byte{1};
  storage.savePages(9990, 10);
  storage.data()[9999] = std::byte{2};
  storage.ensureInitShadow()[9999] = 0;
  EXPECT_TRUE(storage.isPoison(9999));
  storage.undo();
  EXPECT_EQ(storage.data()[9999], std::byte{1});
  EXPECT_FALSE(storage.isPoison(9999));
}

TEST(Storage, UndoIgnoresStalePooledBackup) {
  constexpr std::uint64_t kSize = 1U << 20U;
  for (const std::byte initialByte : {std::byte{1}, std::byte{2}}) {
    Storage storage(kSize, Storage::InitialState::Initialized);
    storage.data()[0] = initialByte;
    storage.savePages(0, 1);
    storage.ensureConcreteShadow()[0] = 0xFF;
    storage.data()[0] = std::byte{9};
    storage.undo();
    EXPECT_EQ(storage.data()[0], initialByte);
    EXPECT_EQ(storage.getConcreteShadow()[0], 0);
  }
}

TEST(PooledPageBuffer, IsReusedOnlyForSamePoolKey) {
  constexpr std::size_t kSize = 1U << 20U;
  constexpr std::uint64_t kPoolKey = 0xABCD'0000;
  *PooledPageBuffer(kSize, kPoolKey).data() = std::byte{1};
  EXPECT_EQ(*PooledPageBuffer(kSize, kPoolKey + 1).data(), std::byte{0});
  const PooledPageBuffer reused(kSize, kPoolKey);
  EXPECT_EQ(*reused.data(), std::byte{1});
  EXPECT_EQ(*PooledPageBuffer(kSize, kPoolKey).data(), std::byte{0});
}

TEST(Allocation, CopyPreservesDefinedness) {
  const auto source = Allocation::createUninitialized(8);
  const auto destination = Allocation::createZeroed(8);
  source->markInitialized(0, 3);
  destination->copyFrom(2, *source, 0, 4);
  EXPECT_TRUE(destination->isInitialized(0, 5));
  EXPECT_TRUE(destination->hasPoison(5, 1));
  EXPECT_TRUE(destination->clone()->isInitialized(6, 2));
}

} // namespace
} // namespace clsim
