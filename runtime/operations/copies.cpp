// Copies and fills that are too long for a vector load or store, or whose length is not a constant.

#include "runtime/checks/uninitialized.hpp"
#include "runtime/operations/entry_points.hpp"
#include "runtime/operations/memory.hpp"

#include <bit>

namespace clsim {

void Memory::copy(WorkItem& item, const op::Copy& site, const op::Copy::Operands<Value>& operands) {
  const std::uint64_t size = operands.bytes.bits;
  if (!requireDefined(components_.reporter, item.id, site, operands.bytes, ValueUse::Address) || size == 0)
    return;
  const unsigned laneBytes = 1U << std::countr_zero(size | site.alignment | 8U);
  std::vector<Value>& lanes = copyBuffers_[&item];
  yieldIfShared(item, *site.sourceLoad, operands.source.bits);
  std::optional<ResolvedAccess> source =
      resolveAccess(item, *site.sourceLoad, {operands.source}, size, AccessIntent::Read);
  lanes.assign(source ? size / laneBytes : 0, {});
  if (source)
    read(item, *source, laneBytes, lanes);
  yieldIfShared(item, site, operands.destination.bits);
  if (std::optional<ResolvedAccess> destination =
          resolveAccess(item, site, {operands.destination}, size, AccessIntent::Write)) {
    lanes.resize(size / laneBytes);
    write(item, *destination, laneBytes, lanes);
  }
}

void Memory::fill(WorkItem& item, const op::Fill& site, const op::Fill::Operands<Value>& operands) {
  const auto& [address, byte, bytes] = operands;
  if (!requireDefined(components_.reporter, item.id, site, bytes, ValueUse::Address) || bytes.bits == 0)
    return;
  yieldIfShared(item, site, address.bits);
  if (std::optional<ResolvedAccess> destination =
          resolveAccess(item, site, {address}, bytes.bits, AccessIntent::Write)) {
    const unsigned laneBytes = 1U << std::countr_zero(bytes.bits | 8U);
    const Word everyByte = makeByteMask(laneBytes) / 0xFF;
    std::vector<Value>& lanes = copyBuffers_[&item];
    lanes.assign(bytes.bits / laneBytes,
                 {byte.bits * everyByte, byte.undefinedBits * everyByte, byte.origin});
    write(item, *destination, laneBytes, lanes);
  }
}

} // namespace clsim
