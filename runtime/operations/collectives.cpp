// Computes the results of work-group and sub-group reductions, scans, broadcasts and shuffles.

#include "builtins/floating_point.hpp"
#include "builtins/wide_integer.hpp"
#include "runtime/operations/arithmetic.hpp"
#include "runtime/operations/sync_points.hpp"

#include <cmath>

namespace clsim {
namespace {

Word getIdentity(Combiner combiner, Scalar type) {
  const ScalarInfo& scalar = getScalarInfo(type);
  switch (combiner) {
  case Combiner::Multiply:
    return scalar.isFloat ? encodeFloat(type, 1) : 1;
  case Combiner::Min:
    return scalar.isFloat ? encodeFloat(type, HUGE_VAL) : wrapTo(type, getMaxValue(type));
  case Combiner::Max:
    return scalar.isFloat ? encodeFloat(type, -HUGE_VAL) : wrapTo(type, getMinValue(type));
  case Combiner::And:
    return makeByteMask(scalar.bytes);
  default:
    return 0;
  }
}

Word combineFloats(Combiner combiner, Scalar type, double left, double right) {
  if (combiner == Combiner::Add || combiner == Combiner::Multiply)
    return encodeFloat(type, combiner == Combiner::Add ? left + right : left * right);
  const bool takesRight = std::isnan(left) || (combiner == Combiner::Min ? right < left : right > left);
  return encodeFloat(type, takesRight ? right : left);
}

Word combineBits(Combiner combiner, Scalar type, Word left, Word right) {
  if (getScalarInfo(type).isFloat)
    return combineFloats(combiner, type, decodeFloat(type, left), decodeFloat(type, right));
  if (combiner == Combiner::Multiply)
    return left * right & makeByteMask(getScalarInfo(type).bytes);
  constexpr std::array kAsAtomic = {AtomicKind::Add, AtomicKind::Load, AtomicKind::Min, AtomicKind::Max,
                                    AtomicKind::And, AtomicKind::Or,   AtomicKind::Xor};
  return computeAtomicResult(kAsAtomic[static_cast<std::size_t>(combiner)], type, left, right, 0);
}

class CollectiveEvaluator {
public:
  CollectiveEvaluator(const op::Collective& site, std::span<Lane* const> lanes, unsigned component,
                      std::uint32_t subGroupSize)
      : site_(site), lanes_(lanes), component_(component),
        firstLaneIndex_(
            site.syncScope == SyncScope::WorkGroup ? 0 : lanes.front()->index / subGroupSize * subGroupSize) {
  }

  void compute() const {
    const CollectiveKind kind = site_.kind;
    if (kind == CollectiveKind::Broadcast || kind == CollectiveKind::BroadcastFirst ||
        kind == CollectiveKind::Shuffle) {
      for (const Lane* lane : lanes_)
        getResult(*lane) = kind == CollectiveKind::BroadcastFirst ? getContribution(*lanes_.front())
                                                                  : readSourceLane(getControlOperand(*lane));
      return;
    }
    const Word clusterSize = kind == CollectiveKind::ClusteredReduce
                                 ? std::max<Word>(getControlOperand(*lanes_.front()).bits, 1)
                                 : ~Word{0};
    const auto getClusterIndex = [&](const Lane* lane) {
      return (lane->index - firstLaneIndex_) / clusterSize;
    };
    for (auto first = lanes_.begin(); first != lanes_.end();) {
      const auto end = std::find_if(first, lanes_.end(), [&](const Lane* lane) {
        return getClusterIndex(lane) != getClusterIndex(*first);
      });
      combineLanes({first, end}, kind);
      first = end;
    }
  }

private:
  static Value getControlOperand(const Lane& lane) {
    return unpackOperands<op::Collective>(getWorkItem(lane).syncOperands).control;
  }
  [[nodiscard]] const Value& getContribution(const Lane& lane) const {
    return getWorkItem(lane).syncOperands[kNamedOperandCount<op::Collective> + component_];
  }
  [[nodiscard]] Value& getResult(const Lane& lane) const { return getWorkItem(lane).syncResults[component_]; }

  /// Returns the contribution of the lane whose id is `source`. A lane that does not participate gives an
  /// undefined value, which is reported only if it is used.
  [[nodiscard]] Value readSourceLane(const Value& source) const {
    const Word allBits = makeByteMask(getScalarInfo(site_.type).bytes);
    if (source.undefinedBits != 0)
      return {0, allBits, source.origin};
    const auto found = std::ranges::lower_bound(
        lanes_, source.bits, {}, [&](const Lane* lane) { return Word{lane->index - firstLaneIndex_}; });
    if (found == lanes_.end() || (*found)->index - firstLaneIndex_ != source.bits)
      return {0, allBits, origin::makeOrigin(site_.id, 0, source.bits, true)};
    return getContribution(**found);
  }

  void combineLanes(std::span<Lane* const> lanes, CollectiveKind kind) const {
    Value total{.bits = getIdentity(site_.combiner, site_.type)};
    for (const Lane* lane : lanes) {
      const Value& laneValue = getContribution(*lane);
      const Value previousTotal = total;
      total = {lane == lanes.front() ? laneValue.bits
                                     : combineBits(site_.combiner, site_.type, total.bits, laneValue.bits),
               (total.undefinedBits | laneValue.undefinedBits) != 0
                   ? makeByteMask(getScalarInfo(site_.type).bytes)
                   : 0,
               std::max(total.origin, laneValue.origin)};
      getResult(*lane) = kind == CollectiveKind::ExclusiveScan ? previousTotal : total;
    }
    if (kind == CollectiveKind::Reduce || kind == CollectiveKind::ClusteredReduce)
      for (const Lane* lane : lanes)
        getResult(*lane) = total;
  }

  const op::Collective& site_;
  std::span<Lane* const> lanes_;
  unsigned component_;
  std::uint32_t firstLaneIndex_;
};

} // namespace

void SyncPoints::computeCollective(const op::Collective& site, std::span<Lane* const> lanes) const {
  for (unsigned component = 0; component < site.laneCount; ++component)
    CollectiveEvaluator(site, lanes, component, launch_.device.subGroupSize).compute();
}

} // namespace clsim
