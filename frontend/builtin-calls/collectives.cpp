// Lowers the work-group and sub-group collectives: reductions, scans, broadcasts, shuffles and ballots.

#include "frontend/builtin-calls/blocks.hpp"
#include "frontend/builtin-calls/work_items.hpp"

#include <map>

namespace clsim {
namespace {

using llvm::Value;

struct CollectiveInfo {
  SyncScope syncScope;
  CollectiveKind kind;
  Combiner combiner = Combiner::Add;
  Value* uniformOperand = nullptr; ///< A value that all participants must agree on. See op::Collective.
  std::string_view uniformOperandName = "id";
};

/// Emits `collective` on this work-item's `contribution`, and returns its result. `control` is the source id
/// of a broadcast or shuffle, or the cluster size of a reduction.
Value* emitCollective(BuiltinCall& call, const CollectiveInfo& collective, Scalar type, Value* contribution,
                      Value* control = nullptr) {
  IrEmitter& ir = call.ir;
  const Values lanes = ir.extractLanes(contribution);
  auto& site = call.addSite<op::Collective>();
  site.syncScope = collective.syncScope;
  site.kind = collective.kind;
  site.combiner = collective.combiner;
  site.uniformOperandName = collective.uniformOperandName;
  site.type = type;
  site.laneCount = static_cast<std::uint16_t>(lanes.size());
  const auto getOrZero = [&](Value* operand) { return operand != nullptr ? operand : ir.getInt64(0); };
  Values results = ir.emitOperation(
      site, {.control = getOrZero(control), .uniform = getOrZero(collective.uniformOperand)}, lanes);
  for (Value*& result : results)
    result = ir.fromWord(result, contribution->getType()->getScalarType());
  return ir.combineLanes(results, contribution->getType());
}

Value* emitCollectiveOnArgument(BuiltinCall& call, const CollectiveInfo& collective,
                                Value* control = nullptr) {
  return emitCollective(call, collective, call.parameters[0].shape.scalar, call.arguments[0], control);
}

Value* extendToInt(IrEmitter& ir, Value* predicate) {
  return ir.CreateZExt(predicate, ir.getInt32Ty());
}

BuiltinLowering makeReduction(CollectiveInfo collective, bool isLogical) {
  return [=](BuiltinCall& call) {
    IrEmitter& ir = call.ir;
    Value* clusterSize = call.arguments.size() > 1 ? call.arguments[1] : nullptr;
    if (!isLogical)
      return emitCollectiveOnArgument(call, collective, clusterSize);
    Value* predicate = extendToInt(ir, ir.CreateIsNotNull(call.arguments[0]));
    return ir.CreateAnd(emitCollective(call, collective, Scalar::Int, predicate, clusterSize), 1);
  };
}

BuiltinLowering findReduction(llvm::StringRef name, SyncScope syncScope) {
  if (name == "all" || name == "any")
    return makeReduction({syncScope, CollectiveKind::Reduce, name == "all" ? Combiner::And : Combiner::Or},
                         true);
  CollectiveInfo collective{syncScope, CollectiveKind::Reduce};
  if (name.consume_front("scan_inclusive_"))
    collective.kind = CollectiveKind::InclusiveScan;
  else if (name.consume_front("scan_exclusive_"))
    collective.kind = CollectiveKind::ExclusiveScan;
  else if (name.consume_front("clustered_reduce_"))
    collective = {SyncScope::ActiveLanes, CollectiveKind::ClusteredReduce};
  else if (!name.consume_front("reduce_"))
    return nullptr;
  const bool isLogical = name.consume_front("logical_");
  constexpr std::array<llvm::StringLiteral, 7> kCombiners = {"add", "mul", "min", "max", "and", "or", "xor"};
  const auto* found = llvm::find(kCombiners, name);
  collective.combiner = static_cast<Combiner>(found - kCombiners.begin());
  return found == kCombiners.end() ? nullptr : makeReduction(collective, isLogical);
}

BuiltinLowering makeBroadcast(SyncScope syncScope) {
  return [=](BuiltinCall& call) {
    IrEmitter& ir = call.ir;
    Value* sourceId = ir.toWord(call.arguments.back());
    for (std::size_t d = call.arguments.size() - 2; d-- > 0;)
      sourceId = ir.CreateAdd(ir.CreateMul(sourceId, emitLocalSize(ir, d)), call.arguments[d + 1]);
    return emitCollectiveOnArgument(call, {syncScope, CollectiveKind::Broadcast}, sourceId);
  };
}

/// Shuffles among the active lanes, which synchronize regardless of the ids that they pass. If `isUniform`,
/// all must pass the same id.
BuiltinLowering makeShuffleById(bool isUniform) {
  return [=](BuiltinCall& call) {
    Value* sourceId = call.arguments[1];
    return emitCollectiveOnArgument(call,
                                    {.syncScope = SyncScope::ActiveLanes,
                                     .kind = CollectiveKind::Shuffle,
                                     .uniformOperand = isUniform ? sourceId : nullptr},
                                    sourceId);
  };
}

/// Reads the value of the lane whose id is `opcode` applied to this lane's id and the second argument.
BuiltinLowering makeRelativeShuffle(llvm::Instruction::BinaryOps opcode) {
  return [=](BuiltinCall& call) {
    IrEmitter& ir = call.ir;
    return emitCollectiveOnArgument(
        call, {SyncScope::ActiveLanes, CollectiveKind::Shuffle},
        ir.CreateBinOp(opcode, emitSubGroupLocalId(ir), ir.toWord(call.arguments[1])));
  };
}

Value* lowerSubGroupRotate(BuiltinCall& call) {
  IrEmitter& ir = call.ir;
  Value* lane = emitSubGroupLocalId(ir);
  Value* size = call.arguments.size() > 2 ? ir.toWord(call.arguments[2]) : emitMaxSubGroupSize(ir);
  Value* forwardDistance =
      ir.CreateAdd(ir.CreateSRem(ir.CreateSExt(call.arguments[1], ir.getInt64Ty()), size), size);
  Value* clusterStart = ir.CreateSub(lane, ir.CreateURem(lane, size));
  return emitCollectiveOnArgument(
      call,
      {.syncScope = SyncScope::ActiveLanes,
       .kind = CollectiveKind::Shuffle,
       .uniformOperand = call.arguments[1],
       .uniformOperandName = "distance"},
      ir.CreateAdd(clusterStart, ir.CreateURem(ir.CreateAdd(lane, forwardDistance), size)));
}

/// Intel's up and down shuffles index the concatenation of two values per lane, which is twice the sub-group
/// size.
BuiltinLowering makeIntelShuffle(bool isUp) {
  return [=](BuiltinCall& call) {
    IrEmitter& ir = call.ir;
    Value* size = emitMaxSubGroupSize(ir);
    Value* lane = emitSubGroupLocalId(ir);
    Value* distance = ir.toWord(call.arguments[2]);
    Value* index = isUp ? ir.CreateSub(ir.CreateAdd(lane, size), distance) : ir.CreateAdd(lane, distance);
    Value* isInFirst = ir.CreateICmpULT(index, size);
    Value* sourceId = ir.CreateSelect(isInFirst, index, ir.CreateSub(index, size));
    const auto emitShuffle = [&](unsigned argument) {
      return emitCollective(call, {SyncScope::ActiveLanes, CollectiveKind::Shuffle},
                            call.parameters[0].shape.scalar, call.arguments[argument], sourceId);
    };
    Value* first = emitShuffle(0);
    return ir.CreateSelect(isInFirst, first, emitShuffle(1));
  };
}

Value* lowerBroadcastFirst(BuiltinCall& call) {
  return emitCollectiveOnArgument(call, {SyncScope::ActiveLanes, CollectiveKind::BroadcastFirst});
}

Value* lowerElect(BuiltinCall& call) {
  Value* precedingLaneCount = emitCollective(call, {SyncScope::ActiveLanes, CollectiveKind::ExclusiveScan},
                                             Scalar::Int, call.ir.getInt32(1));
  return extendToInt(call.ir, call.ir.CreateIsNull(precedingLaneCount));
}

Value* lowerAllEqual(BuiltinCall& call) {
  Value* value = call.arguments[0];
  const auto equalityPredicate =
      value->getType()->isFloatingPointTy() ? llvm::CmpInst::FCMP_OEQ : llvm::CmpInst::ICMP_EQ;
  Value* isEqual =
      extendToInt(call.ir, call.ir.CreateCmp(equalityPredicate, value, lowerBroadcastFirst(call)));
  return emitCollective(call, {SyncScope::ActiveLanes, CollectiveKind::Reduce, Combiner::And}, Scalar::Int,
                        isEqual);
}

// A ballot is a uint4 with one bit per lane.

/// Returns the ballot of the lanes whose id is less than `end`.
Value* emitMaskBelow(IrEmitter& ir, Value* end) {
  constexpr PureFunction kComputeMaskWord = [](const Word* operands) {
    const Word bits = std::min<Word>(operands[0] - std::min(operands[0], operands[1]), 32);
    return (Word{1} << bits) - 1;
  };
  Values maskWords;
  for (std::uint64_t first = 0; first < 128; first += 32)
    maskWords.push_back(ir.callPure(kComputeMaskWord, {end, ir.getInt64(first)}, ir.getInt32Ty()));
  return ir.combineLanes(maskWords, llvm::FixedVectorType::get(ir.getInt32Ty(), 4));
}

/// A bound of a range of lanes, relative to the current lane. End is the size of a full sub-group, even in a
/// partial one.
enum class LaneBound : std::uint8_t { Start, Self, AfterSelf, End };

/// Returns the ballot of the lanes in the half-open range [`from`, `to`).
Value* emitLaneMask(IrEmitter& ir, LaneBound from, LaneBound to) {
  const auto emitMaskUpTo = [&](LaneBound bound) {
    return emitMaskBelow(
        ir, bound == LaneBound::Start ? ir.getInt64(0)
            : bound == LaneBound::End
                ? emitMaxSubGroupSize(ir)
                : ir.CreateAdd(emitSubGroupLocalId(ir), ir.getInt64(bound == LaneBound::Self ? 0 : 1)));
  };
  Value* notBelowStart = ir.CreateNot(emitMaskUpTo(from));
  return ir.CreateAnd(notBelowStart, emitMaskUpTo(to));
}

BuiltinLowering makeMaskQuery(LaneBound from, LaneBound to) {
  return [=](BuiltinCall& call) { return emitLaneMask(call.ir, from, to); };
}

Value* lowerBallot(BuiltinCall& call) {
  IrEmitter& ir = call.ir;
  Value* laneBit = emitLaneMask(ir, LaneBound::Self, LaneBound::AfterSelf);
  Value* vote = ir.CreateSelect(ir.CreateIsNull(call.arguments[0]),
                                llvm::Constant::getNullValue(laneBit->getType()), laneBit);
  return emitCollective(call, {SyncScope::ActiveLanes, CollectiveKind::Reduce, Combiner::Or}, Scalar::UInt,
                        vote);
}

Word countBallotBits(const Word* maskWords) {
  return std::popcount(maskWords[0] | maskWords[1] << 32U) +
         std::popcount(maskWords[2] | maskWords[3] << 32U);
}

Word findLowestBallotBit(const Word* maskWords) {
  const Word low = maskWords[0] | maskWords[1] << 32U;
  return low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(maskWords[2] | maskWords[3] << 32U);
}

Word findHighestBallotBit(const Word* maskWords) {
  const Word high = maskWords[2] | maskWords[3] << 32U;
  return (high != 0 ? 63 + std::bit_width(high)
                    : std::bit_width(maskWords[0] | maskWords[1] << 32U) - Word{1}) &
         0xFFFFFFFFU;
}

BuiltinLowering makeBallotQuery(PureFunction function, LaneBound from, LaneBound to) {
  return [=](BuiltinCall& call) {
    IrEmitter& ir = call.ir;
    return ir.callPure(function, ir.extractLanes(ir.CreateAnd(call.arguments[0], emitLaneMask(ir, from, to))),
                       call.resultType);
  };
}

Value* lowerBallotBitExtract(BuiltinCall& call) {
  Values operands = call.ir.extractLanes(call.arguments[0]);
  operands.push_back(call.arguments[1]);
  return call.ir.callPure([](const Word* args) { return args[args[4] / 32 % 4] >> args[4] % 32 & 1U; },
                          operands, call.resultType);
}

} // namespace

void emitUniformArgumentCheck(BuiltinCall& call, llvm::Value* argument, std::string_view name) {
  emitCollective(call,
                 {.syncScope = SyncScope::SubGroup,
                  .kind = CollectiveKind::BroadcastFirst,
                  .uniformOperand = argument,
                  .uniformOperandName = name},
                 Scalar::Int, call.ir.getInt32(0));
}

BuiltinLowering findCollectiveBuiltin(std::string_view name) {
  using enum LaneBound;
  static const std::map<std::string_view, BuiltinLowering> kTable = {
      {"work_group_broadcast", makeBroadcast(SyncScope::WorkGroup)},
      {"sub_group_broadcast", makeBroadcast(SyncScope::SubGroup)},
      {"sub_group_non_uniform_broadcast", makeShuffleById(true)},
      {"sub_group_broadcast_first", lowerBroadcastFirst},
      {"sub_group_shuffle", makeShuffleById(false)},
      {"sub_group_shuffle_xor", makeRelativeShuffle(llvm::Instruction::Xor)},
      {"sub_group_shuffle_up", makeRelativeShuffle(llvm::Instruction::Sub)},
      {"sub_group_shuffle_down", makeRelativeShuffle(llvm::Instruction::Add)},
      {"intel_sub_group_broadcast", makeBroadcast(SyncScope::SubGroup)},
      {"intel_sub_group_shuffle", makeShuffleById(false)},
      {"intel_sub_group_shuffle_xor", makeRelativeShuffle(llvm::Instruction::Xor)},
      {"intel_sub_group_shuffle_up", makeIntelShuffle(true)},
      {"intel_sub_group_shuffle_down", makeIntelShuffle(false)},
      {"sub_group_rotate", lowerSubGroupRotate},
      {"sub_group_clustered_rotate", lowerSubGroupRotate},
      {"sub_group_elect", lowerElect},
      {"sub_group_non_uniform_all_equal", lowerAllEqual},
      {"sub_group_ballot", lowerBallot},
      {"sub_group_inverse_ballot", makeBallotQuery(countBallotBits, Self, AfterSelf)},
      {"sub_group_ballot_bit_extract", lowerBallotBitExtract},
      {"sub_group_ballot_bit_count", makeBallotQuery(countBallotBits, Start, End)},
      {"sub_group_ballot_inclusive_scan", makeBallotQuery(countBallotBits, Start, AfterSelf)},
      {"sub_group_ballot_exclusive_scan", makeBallotQuery(countBallotBits, Start, Self)},
      {"sub_group_ballot_find_lsb", makeBallotQuery(findLowestBallotBit, Start, End)},
      {"sub_group_ballot_find_msb", makeBallotQuery(findHighestBallotBit, Start, End)},
      {"get_sub_group_eq_mask", makeMaskQuery(Self, AfterSelf)},
      {"get_sub_group_ge_mask", makeMaskQuery(Self, End)},
      {"get_sub_group_gt_mask", makeMaskQuery(AfterSelf, End)},
      {"get_sub_group_le_mask", makeMaskQuery(Start, AfterSelf)},
      {"get_sub_group_lt_mask", makeMaskQuery(Start, Self)},
  };
  if (const auto found = kTable.find(name); found != kTable.end())
    return found->second;
  if (isBlockAccess(name))
    return lowerBlockAccess;
  llvm::StringRef suffix(name);
  if (suffix.consume_front("intel_sub_group_"))
    return findReduction(suffix, SyncScope::SubGroup);
  if (suffix.consume_front("work_group_"))
    return findReduction(suffix, SyncScope::WorkGroup);
  if (suffix.consume_front("sub_group_non_uniform_"))
    return findReduction(suffix, SyncScope::ActiveLanes);
  return suffix.consume_front("sub_group_") ? findReduction(suffix, SyncScope::SubGroup) : nullptr;
}

} // namespace clsim
