#include "jit/access_functions.hpp"

#include "runtime/fast_path.hpp"
#include "runtime/machine.hpp"

namespace clsim {
namespace {

template <class Lane, bool IsWrite>
struct AccessFunctions {
  /// Loads or stores one lane at `address`, which has passed the access check.
  [[gnu::always_inline]] static Word transferLane(WorkItem& item, std::byte* address, Word base,
                                                  Word displacement, Word storedBits, bool mayPoll) {
    const Word oldBits = fast::loadBits(address, sizeof(Lane));
    if (IsWrite)
      fast::storeBits(address, storedBits, sizeof(Lane));
    if (mayPoll && IsWrite)
      fast::hashChange(item, oldBits != static_cast<Lane>(storedBits));
    else if (mayPoll && fast::isShared(item, base))
      fast::hashRead(item, base + displacement, oldBits);
    return oldBits;
  }

  [[gnu::always_inline]] static std::byte* checkAccess(WorkItem& item, const MemorySite& site, Word base,
                                                       Word displacement, fast::AccessShape shape) {
    if (site.isKnownPrivateObject())
      return fast::preparePrivateAccess(
          item, fast::PrivateObject::fromObject(item.machine->launch.kernel.objects[site.object]),
          displacement, shape, IsWrite);
    if constexpr (IsWrite)
      return fast::prepareStore(item, site, base, displacement, shape);
    else // The caller only reads through the pointer.
      return const_cast<std::byte*>(fast::prepareLoad(item, site, base, displacement, shape));
  }

  [[gnu::always_inline]] static void callSlowPath(WorkItem& item, const MemorySite& site, Word* words,
                                                  std::size_t laneCount) {
    if (IsWrite)
      performSlowAccess(item, site, {words, 2 + laneCount}, {});
    else
      performSlowAccess(item, site, {words, 2}, {words + 2, laneCount});
  }

  /// `LaneCount` is 0 if the lane count must be read from the site.
  template <unsigned LaneCount>
  [[gnu::always_inline]] static void accessLanes(WorkItem& item, const MemorySite& site, Word* words) {
    const std::span lanes(words + 2, LaneCount != 0 ? LaneCount : site.laneCount);
    std::byte* address =
        checkAccess(item, site, words[0], words[1], {sizeof(Lane) * lanes.size(), site.alignment});
    if (address == nullptr)
      return callSlowPath(item, site, words, lanes.size());
    const bool mayPoll = site.mayPoll && !site.isKnownPrivateObject();
    for (std::size_t i = 0; i < lanes.size(); ++i)
      lanes[i] =
          transferLane(item, address + i * sizeof(Lane), words[0], words[1], IsWrite ? lanes[i] : 0, mayPoll);
  }

  [[gnu::noinline]] static Word accessAnyScalar(WorkItem& item, const MemorySite& site, Word base,
                                                Word displacement, Word storedBits) {
    std::array words = {base, displacement, storedBits};
    accessLanes<1>(item, site, words.data());
    return words[2];
  }

  static constexpr fast::AccessShape kScalarShape{sizeof(Lane), sizeof(Lane)};
  static constexpr RaceMode kMode = IsWrite ? RaceMode::Write : RaceMode::Read;
  template <bool IsGlobal>
  static constexpr RegionKind kCommonKind{std::countr_zero(sizeof(Lane)), IsGlobal};

  template <bool IsGlobal>
  [[gnu::always_inline]] static std::byte* checkCommonAccess(WorkItem& item, Word base, Word displacement) {
    return fast::checkRegionAccess(item.regions[getObjectId(base)], kCommonKind<IsGlobal>,
                                   getObjectOffset(base, displacement), kScalarShape, kMode,
                                   item.getTag(IsGlobal));
  }

  /// Yields to the scheduler, then accesses an aligned scalar with one shadow word, in a shared region of
  /// kCommonKind.
  template <bool IsGlobal, bool MayPoll>
  [[gnu::noinline]] static Word yieldAndAccessScalar(WorkItem& item, const MemorySite& site, Word base,
                                                     Word displacement, Word storedBits) {
    // Calls the scheduler directly, so that the fiber switch is inlined here.
    item.machine->runGuarded([&] { item.machine->scheduler.yieldBeforeAccess(*item.lane, site); });
    if (!item.accessFlags->hasAny(AccessFlags::kSlowPathOnly)) [[likely]]
      if (std::byte* address = checkCommonAccess<IsGlobal>(item, base, displacement)) [[likely]]
        return transferLane(item, address, base, displacement, storedBits, MayPoll);
    std::array words = {base, displacement, storedBits};
    callSlowPath(item, site, words.data(), 1);
    return words[2];
  }

  /// The fast path for an aligned scalar in a region of kCommonKind, if no yield is needed. It uses no stack
  /// frame.
  template <bool IsGlobal, bool MayPoll>
  static Word accessCommonScalar(WorkItem& item, const MemorySite& site, Word base, Word displacement,
                                 Word storedBits) {
    const ObjectId object = getObjectId(base);
    if (object < item.regionCount) [[likely]] {
      if (std::byte* address =
              item.accessFlags->hasAny() ? nullptr : checkCommonAccess<IsGlobal>(item, base, displacement))
          [[likely]]
        return transferLane(item, address, base, displacement, storedBits, MayPoll);
      const Region& region = item.regions[object];
      if (item.accessFlags->hasAny(AccessFlags::kPreemptive) && region.isShared &&
          region.kind == kCommonKind<IsGlobal>)
        return yieldAndAccessScalar<IsGlobal, MayPoll>(item, site, base, displacement, storedBits);
    }
    return accessAnyScalar(item, site, base, displacement, storedBits);
  }

  static ScalarAccessFunction selectScalarFunction(const MemorySite& site) {
    if (site.isKnownPrivateObject() || site.alignment != sizeof(Lane))
      return accessAnyScalar;
    if (site.space == AddressSpace::Local)
      return site.mayPoll ? accessCommonScalar<false, true> : accessCommonScalar<false, false>;
    return site.mayPoll ? accessCommonScalar<true, true> : accessCommonScalar<true, false>;
  }

  static GeneralAccessFunction selectGeneralFunction(const MemorySite& site) {
    return site.laneCount == 2 ? accessLanes<2> : site.laneCount == 4 ? accessLanes<4> : accessLanes<0>;
  }
};

/// Calls `visitor` with the AccessFunctions instantiation for the Load or Store `site`.
template <class Visitor>
auto visitAccessFunctions(const MemorySite& site, Visitor visitor) {
  return visitUnsignedType(site.type, [&]<class Lane>(Lane) {
    return site.is<op::Store>() ? visitor(AccessFunctions<Lane, true>())
                                : visitor(AccessFunctions<Lane, false>());
  });
}

template <Scalar Type>
void performFastAtomic(WorkItem& item, const MemorySite& site, Word* words) {
  const auto& atomicSite = site.as<op::Atomic>();
  words[kNamedOperandCount<op::Atomic>] =
      fast::performAtomic(item, atomicSite, atomicSite.kind, Type, unpackOperands<op::Atomic>(words));
}

void performGenericAtomic(WorkItem& item, const MemorySite& site, Word* words) {
  performAssumingDefined(item, site, {words, kNamedOperandCount<op::Atomic>},
                         {words + kNamedOperandCount<op::Atomic>, 1});
}

} // namespace

ScalarAccessFunction findScalarAccessFunction(const MemorySite& site) {
  if (site.is<op::Atomic>() || site.laneCount != 1)
    return nullptr;
  return visitAccessFunctions(site, [&](auto functions) { return functions.selectScalarFunction(site); });
}

GeneralAccessFunction getGeneralAccessFunction(const MemorySite& site) {
  if (!site.is<op::Atomic>())
    return visitAccessFunctions(site, [&](auto functions) { return functions.selectGeneralFunction(site); });
  return site.type == Scalar::Int    ? performFastAtomic<Scalar::Int>
         : site.type == Scalar::UInt ? performFastAtomic<Scalar::UInt>
                                     : performGenericAtomic;
}

} // namespace clsim
