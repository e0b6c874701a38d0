// Coarse-grained shared virtual memory. An SVM pointer is the address of the Allocation's own storage.

#include "api/icd/entry.hpp"
#include "api/icd/host/pending_transfers.hpp"
#include "api/icd/memory_object.hpp"
#include "api/icd/platform.hpp"
#include "api/icd/reporter.hpp"
#include "api/icd/transfers.hpp"

#include <bit>

namespace clsim::icd {
namespace {

void* allocateSvm(cl_context handle, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
  Context& context = Context::fromHandle(handle);
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_VALUE);
  if ((flags & (CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS)) != 0)
    throwRuntimeFailure(invalidCode, "the device has only coarse-grained shared virtual memory");
  requireKnownFlags(flags, CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY, "flags");
  if (std::popcount(flags) > 1)
    throwInvalidUsage(invalidCode, "the flags exclude each other");
  if (size == 0 || size > kMaxAllocationBytes)
    throwInvalidUsage(invalidCode, "the size is {}, but must be from 1 to {} bytes", size,
                      kMaxAllocationBytes);
  if (std::popcount(alignment) > 1 || alignment > kBufferAlignment)
    throwRuntimeFailure(invalidCode, "the alignment is {}, not a power of two up to {}", alignment,
                        kBufferAlignment);
  const auto deviceMemory = std::make_shared<DeviceAllocation>("SVM allocation", size, nullptr, true);
  std::byte* address = deviceMemory->allocation->getBytes().data();
  context.sharedVirtualMemory.emplace(address, deviceMemory);
  return address;
}

void releaseSvm(Context& context, const void* address) {
  if (address != nullptr && context.sharedVirtualMemory.erase(static_cast<const std::byte*>(address)) == 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE),
                      "the pointer is not from clSVMAlloc, or has been freed already");
}

/// Unlike clReleaseMemObject, this does not keep the memory alive for the commands that use it.
void freeSvmImmediately(Context& context, const void* address) {
  const std::optional<MemoryView> view = findSvm(context, address);
  releaseSvm(context, address);
  const CommandStateList commands =
      view ? view->deviceMemory->history.getUnsynchronizedCommands() : CommandStateList();
  if (commands.empty() || !getHostOptions().monitorsHost())
    return;
  const CommandState& lastCommand = **std::ranges::max_element(commands, {}, &CommandState::serial);
  Finding finding{.kind = FindingKind::HostRace,
                  .message = fmt::format("clSVMFree frees {} while {} may still be using it",
                                         view->deviceMemory->name, lastCommand.name)};
  setPrimaryLocation(finding, CurrentCall::getCall()->stack);
  addHostNote(finding, lastCommand.call->stack,
              fmt::format("{} returns immediately, and nothing has waited for its command",
                          lastCommand.call->function));
  finding.notes.push_back({Note::Kind::Help, "call clFinish first, or use clEnqueueSVMFree"});
  reportHostFinding(finding, "freed " + lastCommand.name);
}

/// Returns the `size` bytes at `address` if it is in shared virtual memory. Throws ApiError if they exceed
/// the allocation.
std::optional<MemoryView> findSvmRange(const Context& context, const void* address, std::size_t size) {
  std::optional<MemoryView> view = findSvm(context, address);
  if (!view)
    return std::nullopt;
  if (size > view->region.getRowSize())
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "{} bytes at offset {} go past the end of {}, which has {}",
                      size, view->region.offset, view->deviceMemory->name, view->getAllocation().size());
  view->region.extent[0] = size;
  return view;
}

MemoryView requireSvmRange(const Context& context, const void* address, std::size_t size) {
  std::optional<MemoryView> view = findSvmRange(context, address, size);
  if (!view)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the pointer is not into a live allocation from clSVMAlloc");
  return *view;
}

void enqueueSvmFree(Submission& submission, cl_uint count, void** list,
                    void (*callback)(cl_command_queue, cl_uint, void**, void*), void* userData) {
  requireConsistentList(count, static_cast<const void*>(list), "svm_pointers");
  submission.submitCommand(CL_COMMAND_SVM_FREE, CL_FALSE,
                           [=, queue = submission.getQueueHandle(), &context = submission.getContext(),
                            pointers = std::vector(list, list + count)](RunningCommand& command) {
                             if (callback != nullptr) {
                               markHostSynchronized(CommandStateList(command.getState()->predecessors));
                               return postHostCallback([=, pointersCopy = pointers]() mutable {
                                 callback(queue, count, pointersCopy.data(), userData);
                               });
                             }
                             for (const void* pointer : pointers) {
                               if (const std::optional<MemoryView> view = findSvm(context, pointer))
                                 command.recordOrderedAccess(*view, AccessType::Write);
                               releaseSvm(context, pointer);
                             }
                           });
}

CommandAction makeSvmCopyAction(const Context& context, void* target, const void* source, std::size_t size) {
  const std::optional<MemoryView> targetView = findSvmRange(context, target, size);
  const std::optional<MemoryView> sourceView = findSvmRange(context, source, size);
  if (targetView && sourceView)
    return makeCopyAction(*targetView, *sourceView);
  if (targetView)
    return makeWriteAction(*targetView, source, Region::makeLinear(0, size));
  if (sourceView)
    return makeReadAction(*sourceView, target, Region::makeLinear(0, size));
  return [=](RunningCommand& command) {
    const ByteSet sourceBytes({toAddress(source), toAddress(source) + size});
    const ByteSet targetBytes({toAddress(target), toAddress(target) + size});
    beginHostMemoryAccess(*command.getState(), sourceBytes, false);
    beginHostMemoryAccess(*command.getState(), targetBytes, true);
    std::memmove(target, source, size);
    registerTransferSource(command.getState(), sourceBytes.subtract(targetBytes));
    registerTransferDestination(command.getState(), targetBytes);
  };
}

void enqueueSvmCopy(Submission& submission, cl_bool blocking, void* target, const void* source,
                    std::size_t size) {
  requireNotNull(target, "dst_ptr");
  requireNotNull(source, "src_ptr");
  submission.submitCommand(CL_COMMAND_SVM_MEMCPY, blocking,
                           makeSvmCopyAction(submission.getContext(), target, source, size));
}

void enqueueSvmFill(Submission& submission, void* address, const void* pattern, std::size_t patternSize,
                    std::size_t size) {
  submission.submitCommand(
      CL_COMMAND_SVM_MEMFILL, CL_FALSE,
      makeFillAction(requireSvmRange(submission.getContext(), address, size), pattern, patternSize));
}

void enqueueSvmMap(Submission& submission, cl_bool blocking, cl_map_flags flags, void* address,
                   std::size_t size) {
  submitMap(submission, CL_COMMAND_SVM_MAP, blocking, flags,
            requireSvmRange(submission.getContext(), address, size), nullptr);
}

void enqueueSvmUnmap(Submission& submission, void* address) {
  submitUnmap(submission, CL_COMMAND_SVM_UNMAP, requireSvmRange(submission.getContext(), address, 0), address,
              nullptr);
}

void enqueueSvmMigrate(Submission& submission, cl_uint count, const void** addresses,
                       const std::size_t* sizes, cl_mem_migration_flags flags) {
  requireNonEmptyList(count, static_cast<const void*>(addresses), "svm_pointers");
  std::vector<MemoryView> views;
  for (cl_uint i = 0; i < count; ++i) {
    MemoryView& view = views.emplace_back(
        requireSvmRange(submission.getContext(), addresses[i], sizes != nullptr ? sizes[i] : 0));
    if (view.region.getRowSize() == 0)
      view.region = Region::makeLinear(0, view.getAllocation().size());
  }
  submission.submitCommand(CL_COMMAND_SVM_MIGRATE_MEM, CL_FALSE, makeMigrateAction(std::move(views), flags));
}

} // namespace

std::optional<MemoryView> findSvm(const Context& context, const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  const auto next = context.sharedVirtualMemory.upper_bound(byte);
  if (next == context.sharedVirtualMemory.begin())
    return std::nullopt;
  const auto& [start, deviceMemory] = *std::prev(next);
  const auto offset = static_cast<std::uint64_t>(byte - start);
  if (offset >= deviceMemory->allocation->size())
    return std::nullopt;
  return MemoryView{deviceMemory, Region::makeLinear(offset, deviceMemory->allocation->size() - offset)};
}

void addSvmEntries(cl_icd_dispatch& table) {
  table.clSVMAlloc = [](cl_context context, cl_svm_mem_flags flags, std::size_t size, cl_uint alignment) {
    return Entry<"clSVMAlloc", &allocateSvm>::call(context, flags, size, alignment, nullptr);
  };
  table.clSVMFree = [](cl_context context, void* address) {
    runApiCall("clSVMFree", [&] { freeSvmImmediately(Context::fromHandle(context), address); });
  };
  CLSIM_COMMAND(clEnqueueSVMFree, enqueueSvmFree);
  CLSIM_COMMAND(clEnqueueSVMMemcpy, enqueueSvmCopy);
  CLSIM_COMMAND(clEnqueueSVMMemFill, enqueueSvmFill);
  CLSIM_COMMAND(clEnqueueSVMMap, enqueueSvmMap);
  CLSIM_COMMAND(clEnqueueSVMUnmap, enqueueSvmUnmap);
  CLSIM_COMMAND(clEnqueueSVMMigrateMem, enqueueSvmMigrate);
}

} // namespace clsim::icd
