#include "interpreter/assembler.hpp"

#include <algorithm>
#include <cassert>
#include <map>

namespace clsim {
namespace {

constexpr Register kUnassigned = ~Register{0};

class Assembler {
public:
  Assembler(std::vector<VirtualInstruction> virtualInsts, Register virtualRegisterCount, RegisterCode& code)
      : virtualInsts_(std::move(virtualInsts)), isDead_(virtualInsts_.size()),
        liveRanges_(virtualRegisterCount), code_(code) {}

  void assembleAll(const FixedRegisters& fixed, const KernelModel& kernel) {
    eliminateDeadCode();
    assert(!virtualInsts_.empty() && !isDead_.back() && "the last handler must not fall through");
    computeLiveRanges();
    coalescePhiMoves();
    for (const auto& [target, bits] : fixed.constants)
      if (liveRanges_[target].useCount != 0)
        code_.fixedRegisters.constants.emplace_back(getPhysicalRegister(target), bits);
    for (const auto& [target, index] : fixed.launchInputs)
      if (liveRanges_[target].useCount != 0)
        code_.fixedRegisters.launchInputs.emplace_back(getPhysicalRegister(target), index);

    std::vector<std::int32_t> addresses(virtualInsts_.size());
    for (std::size_t i = 1; i < virtualInsts_.size(); ++i)
      addresses[i] = addresses[i - 1] + (isDead_[i - 1] ? 0 : 1);
    for (std::size_t i = 0; i < virtualInsts_.size(); ++i)
      if (!isDead_[i])
        emitInstruction(i, addresses, kernel);
  }

private:
  struct LiveRange {
    std::uint32_t useCount = 0;
    std::size_t definition = 0;
    std::size_t lastUse = 0;
    bool isBlockLocal = false;
    Register physicalRegister = kUnassigned;
    Register coalescedWith = kUnassigned; ///< The phi register that it is computed directly into.
  };

  void eliminateDeadCode() {
    for (const VirtualInstruction& virtualInst : virtualInsts_)
      for (const Register operand : virtualInst.operands)
        ++liveRanges_[operand].useCount;
    for (std::size_t i = virtualInsts_.size(); i-- > 0;) {
      const VirtualInstruction& virtualInst = virtualInsts_[i];
      isDead_[i] = virtualInst.resultCount == 1 && virtualInst.site == nullptr &&
                   liveRanges_[virtualInst.result].useCount == 0;
      if (isDead_[i])
        for (const Register operand : virtualInst.operands)
          --liveRanges_[operand].useCount;
    }
  }

  void computeLiveRanges() {
    for (std::size_t i = 0; i < virtualInsts_.size(); ++i) {
      const VirtualInstruction& virtualInst = virtualInsts_[i];
      if (isDead_[i])
        continue;
      for (const Register operand : virtualInst.operands) {
        LiveRange& range = liveRanges_[operand];
        range.lastUse = i;
        range.isBlockLocal = range.isBlockLocal && virtualInsts_[range.definition].block == virtualInst.block;
      }
      for (std::uint32_t lane = 0; !virtualInst.isPhiMove && lane < virtualInst.resultCount; ++lane) {
        LiveRange& range = liveRanges_[virtualInst.result + lane];
        range.definition = range.lastUse = i;
        range.isBlockLocal = true;
      }
    }
  }

  /// Rewrites `next = i + 1; ...; i = next` to `i = i + 1`, if nothing reads the old `i` in between.
  void coalescePhiMoves() {
    constexpr std::size_t kMaxDistance = 256;
    for (std::size_t i = 0; i < virtualInsts_.size(); ++i) {
      const VirtualInstruction& move = virtualInsts_[i];
      if (isDead_[i] || !move.isPhiMove)
        continue;
      LiveRange& source = liveRanges_[move.operands.front()];
      if (!source.isBlockLocal || virtualInsts_[source.definition].resultCount != 1 ||
          i - source.definition > kMaxDistance)
        continue;
      const auto readsPhi = [&](const VirtualInstruction& virtualInst) {
        return std::ranges::count(virtualInst.operands, move.result) != 0;
      };
      if (std::ranges::any_of(
              std::span(virtualInsts_).subspan(source.definition + 1, i - source.definition - 1), readsPhi))
        continue;
      source.coalescedWith = move.result;
      source.isBlockLocal = false;
      isDead_[i] = true;
    }
  }

  Register getPhysicalRegister(Register virtualRegister) {
    LiveRange& range = liveRanges_[virtualRegister];
    if (range.coalescedWith != kUnassigned)
      return getPhysicalRegister(range.coalescedWith);
    if (range.physicalRegister == kUnassigned)
      range.physicalRegister = code_.registerCount++;
    return range.physicalRegister;
  }

  Register allocateResults(const VirtualInstruction& virtualInst) {
    const auto lanes = std::span(liveRanges_).subspan(virtualInst.result, virtualInst.resultCount);
    if (virtualInst.resultCount == 1 && !lanes.front().isBlockLocal)
      return getPhysicalRegister(virtualInst.result);
    const bool isBlockLocal = std::ranges::all_of(lanes, &LiveRange::isBlockLocal);
    std::vector<Register>& freeList = freeLists_[virtualInst.resultCount];
    Register first = code_.registerCount;
    if (isBlockLocal && !freeList.empty()) {
      first = freeList.back();
      freeList.pop_back();
    } else {
      code_.registerCount += virtualInst.resultCount;
    }
    if (isBlockLocal)
      activeRanges_.emplace(std::ranges::max(lanes, {}, &LiveRange::lastUse).lastUse,
                            std::pair(first, virtualInst.resultCount));
    for (std::uint32_t lane = 0; lane < virtualInst.resultCount; ++lane)
      lanes[lane].physicalRegister = first + lane;
    return first;
  }

  void emitInstruction(std::size_t index, const std::vector<std::int32_t>& addresses,
                       const KernelModel& kernel) {
    for (; !activeRanges_.empty() && activeRanges_.begin()->first < index;
         activeRanges_.erase(activeRanges_.begin()))
      freeLists_[activeRanges_.begin()->second.second].push_back(activeRanges_.begin()->second.first);
    VirtualInstruction& virtualInst = virtualInsts_[index];
    assert((virtualInst.handler != nullptr || (virtualInst.site != nullptr && virtualInst.hasDetails)) &&
           "selecting a handler requires a site");
    assert(std::ranges::max(virtualInst.targets) < virtualInsts_.size() &&
           "a jump must target an instruction");
    for (Register& operand : virtualInst.operands)
      operand = getPhysicalRegister(operand);
    const auto getOperand = [&](std::size_t i) {
      return i < virtualInst.operands.size() ? virtualInst.operands[i] : 0;
    };
    Instruction& instruction = code_.instructions.emplace_back(
        Instruction{.handler = virtualInst.handler,
                    .result = virtualInst.resultCount != 0 ? allocateResults(virtualInst) : 0,
                    .a = getOperand(0),
                    .b = getOperand(1),
                    .c = getOperand(2)});
    if (virtualInst.isJump)
      instruction.jump = {addresses[virtualInst.targets[0]] - addresses[index],
                          addresses[virtualInst.targets[1]] - addresses[index]};
    else
      instruction.immediate = virtualInst.immediate;
    if (virtualInst.hasDetails) {
      const std::vector<Register>& operands =
          code_.operandLists.emplace_back(std::move(virtualInst.operands));
      instruction.details = &code_.details.emplace_back(
          InstructionDetails{virtualInst.site, operands.data(), static_cast<std::uint32_t>(operands.size()),
                             virtualInst.resultCount});
      code_.maxOperationWords = std::max(code_.maxOperationWords, operands.size() + virtualInst.resultCount);
    }
    if (virtualInst.handler == nullptr)
      selectOperationHandler(instruction, kernel, code_.decodedVariant, virtualInst.indexing);
  }

  std::vector<VirtualInstruction> virtualInsts_;
  std::vector<bool> isDead_;
  std::vector<LiveRange> liveRanges_;
  std::map<std::uint32_t, std::vector<Register>> freeLists_; ///< Indexed by register count.
  /// Maps the last use of each allocated range to its first register and register count.
  std::multimap<std::size_t, std::pair<Register, std::uint32_t>> activeRanges_;
  RegisterCode& code_;
};

} // namespace

void assemble(std::vector<VirtualInstruction> virtualInsts, const FixedRegisters& fixed,
              Register virtualRegisterCount, const KernelModel& kernel, RegisterCode& code) {
  Assembler(std::move(virtualInsts), virtualRegisterCount, code).assembleAll(fixed, kernel);
}

} // namespace clsim
