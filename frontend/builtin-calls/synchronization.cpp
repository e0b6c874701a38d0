// Lowers barriers, fences, asynchronous copies and the address space queries.

#include "frontend/builtin-calls/builtin_call.hpp"
#include "frontend/lowering.hpp"

#include <llvm/ADT/StringMap.h>

namespace clsim {
namespace {

BuiltinLowering makeBarrier(SyncScope syncScope, unsigned defaultScope) {
  return [=](BuiltinCall& call) {
    auto& site = call.addSite<op::Barrier>();
    site.syncScope = syncScope;
    const bool hasScope = call.arguments.size() > 1;
    call.ir.getLowering().model.hasFineGrainedSync |= hasScope || syncScope != SyncScope::WorkGroup;
    call.ir.emitOperation(site,
                          {call.arguments[0], hasScope ? call.arguments[1] : call.ir.getInt32(defaultScope)});
    return nullptr;
  };
}

llvm::Value* lowerFence(BuiltinCall& call) {
  call.ir.getLowering().model.hasFineGrainedSync = true;
  call.ir.emitOperation(call.addSite<op::Fence>(), unpackOperands<op::Fence>(call.arguments));
  return nullptr;
}

BuiltinLowering makeLegacyFence(MemoryOrder order) {
  return [=](BuiltinCall& call) {
    IrEmitter& ir = call.ir;
    auto& site = call.addSite<op::Fence>();
    site.isLegacy = true;
    ir.getLowering().model.hasFineGrainedSync = true;
    ir.emitOperation(
        site, {call.arguments[0], ir.getInt32(static_cast<unsigned>(order)), ir.getInt32(kWorkGroupScope)});
    return nullptr;
  };
}

llvm::Value* lowerAsyncCopy(BuiltinCall& call) {
  auto& site = call.addSite<op::AsyncCopy>();
  const BuiltinParameter& destination = call.parameters[0];
  site.type = destination.shape.scalar;
  site.laneCount = std::bit_ceil(destination.shape.laneCount);
  site.alignment = site.getByteCount();
  site.space = destination.space;
  if (destination.shape.laneCount == 3)
    site.padding = computePaddingMask(*makeVectorType(site.type, 3));
  const Values& arguments = call.arguments;
  llvm::Value* stride = arguments.size() == 5 ? arguments[3] : call.ir.getInt64(1);
  return call.ir
      .emitOperation(site, {.destination = arguments[0],
                            .source = arguments[1],
                            .count = arguments[2],
                            .stride = stride,
                            .event = arguments.back()})
      .front();
}

llvm::Value* lowerWaitGroupEvents(BuiltinCall& call) {
  auto& site = call.addSite<op::WaitEvents>();
  site.alignment = sizeof(Word);
  call.ir.emitOperation(site, unpackOperands<op::WaitEvents>(call.arguments));
  return nullptr;
}

llvm::Value* emitAddressSpaceTest(BuiltinCall& call, AddressSpace space) {
  llvm::Value* actualSpace =
      call.ir.emitOperation(call.addSite<op::PointerSpace>(), {call.arguments[0]}).front();
  return call.ir.CreateICmpEQ(actualSpace, call.ir.getInt64(static_cast<unsigned>(space)));
}

BuiltinLowering makeAddressSpaceCast(AddressSpace space) {
  return [=](BuiltinCall& call) {
    return call.ir.CreateSelect(emitAddressSpaceTest(call, space),
                                call.ir.CreateAddrSpaceCast(call.arguments[0], call.resultType),
                                llvm::Constant::getNullValue(call.resultType));
  };
}

llvm::Value* lowerGetFence(BuiltinCall& call) {
  return call.ir.CreateSelect(emitAddressSpaceTest(call, AddressSpace::Local), call.ir.getInt32(kLocalFence),
                              call.ir.getInt32(kGlobalFence));
}

} // namespace

BuiltinLowering findSynchronizationBuiltin(std::string_view name) {
  static const llvm::StringMap<BuiltinLowering> kTable = {
      {"barrier", makeBarrier(SyncScope::WorkGroup, kWorkGroupScope)},
      {"work_group_barrier", makeBarrier(SyncScope::WorkGroup, kWorkGroupScope)},
      {"sub_group_barrier", makeBarrier(SyncScope::SubGroup, kSubGroupScope)},
      {"atomic_work_item_fence", lowerFence},
      {"mem_fence", makeLegacyFence(MemoryOrder::AcquireRelease)},
      {"read_mem_fence", makeLegacyFence(MemoryOrder::Acquire)},
      {"write_mem_fence", makeLegacyFence(MemoryOrder::Release)},
      {"async_work_group_copy", lowerAsyncCopy},
      {"async_work_group_strided_copy", lowerAsyncCopy},
      {"wait_group_events", lowerWaitGroupEvents},
      {"prefetch", [](BuiltinCall&) { return nullptr; }},
      {"__to_global", makeAddressSpaceCast(AddressSpace::Global)},
      {"__to_local", makeAddressSpaceCast(AddressSpace::Local)},
      {"__to_private", makeAddressSpaceCast(AddressSpace::Private)},
      {"get_fence", lowerGetFence},
  };
  return kTable.lookup(name);
}

} // namespace clsim
