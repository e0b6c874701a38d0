// The commands that map and unmap buffers, images and shared virtual memory.

#include "api/icd/data_movement.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/host/host_mapping.hpp"
#include "api/icd/memory_object.hpp"
#include "api/icd/transfers.hpp"

namespace clsim::icd {
namespace {

constexpr cl_map_flags kMapWriteFlags = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;

void requireMappable(const MemoryObject& object, cl_map_flags flags) {
  object.requireHostAccess((flags & CL_MAP_READ) != 0, (flags & kMapWriteFlags) != 0);
}

void* mapBuffer(Submission& submission, cl_mem handle, cl_bool blocking, cl_map_flags flags,
                std::size_t offset, std::size_t size) {
  MemoryObject& buffer = MemoryObject::getBuffer(handle, submission.getContext());
  const MemoryView view = buffer.getView(Region::makeLinear(offset, size));
  requireMappable(buffer, flags);
  return submitMap(submission, CL_COMMAND_MAP_BUFFER, blocking, flags, view, handle);
}

void* mapImage(Submission& submission, cl_mem handle, cl_bool blocking, cl_map_flags flags,
               const std::size_t* origin, const std::size_t* region, std::size_t* rowPitch,
               std::size_t* slicePitch) {
  MemoryObject& image = MemoryObject::getImage(handle, submission.getContext());
  const MemoryView view = getPixelView(image, origin, region);
  const bool isSliced = hasSlices(image.getImageLayout());
  requireNotNull(rowPitch, "image_row_pitch");
  if (isSliced)
    requireNotNull(slicePitch, "image_slice_pitch");
  requireMappable(image, flags);
  *rowPitch = view.region.rowPitch;
  storeIfNotNull(slicePitch, isSliced ? view.region.slicePitch : 0);
  return submitMap(submission, CL_COMMAND_MAP_IMAGE, blocking, flags, view, handle);
}

void unmapMemoryObject(Submission& submission, cl_mem handle, void* pointer) {
  MemoryObject& object = MemoryObject::fromHandle(handle);
  submission.getContext().requireSameContext(*object.context, "the memory object");
  submitUnmap(submission, CL_COMMAND_UNMAP_MEM_OBJECT, object.getFullView(), pointer, handle);
}

} // namespace

void* submitMap(Submission& submission, cl_command_type type, cl_bool blocking, cl_map_flags flags,
                const MemoryView& view, cl_mem memoryHandle) {
  requireKnownFlags(flags, CL_MAP_READ | kMapWriteFlags, "map_flags");
  const bool invalidatesRegion = (flags & CL_MAP_WRITE_INVALIDATE_REGION) != 0;
  if (invalidatesRegion && flags != CL_MAP_WRITE_INVALIDATE_REGION)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE),
                      "CL_MAP_WRITE_INVALIDATE_REGION excludes CL_MAP_READ and CL_MAP_WRITE");
  if (view.region.getRowSize() == 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the size is 0");
  void* pointer = view.getHostMapping().getHostAddress() + view.region.offset;
  const auto mapping =
      std::make_shared<MappedRegion>(MappedRegion{memoryHandle, pointer, view.region, flags != CL_MAP_READ});
  view.deviceMemory->mappings.push_back(mapping);
  submission.submitCommand(type, blocking, [view, mapping, invalidatesRegion](RunningCommand& command) {
    command.recordOrderedAccess(view, mapping->isWritable ? AccessType::Write : AccessType::Read);
    if (invalidatesRegion)
      markViewUninitialized(view);
    view.getHostMapping().syncToHost(view, command.getState());
    mapping->mapCommand = command.getState();
    command.getState()->syncActions.emplace_back([weakMemory = std::weak_ptr(view.deviceMemory)] {
      if (const std::shared_ptr<DeviceAllocation> deviceMemory = weakMemory.lock())
        deviceMemory->hostMapping->onMapSynchronized();
    });
  });
  return pointer;
}

void submitUnmap(Submission& submission, cl_command_type type, MemoryView view, const void* pointer,
                 cl_mem memoryHandle) {
  const auto& mappings = view.deviceMemory->mappings;
  const auto found = std::ranges::find_if(mappings, [&](const auto& mapping) {
    return mapping->memoryHandle == memoryHandle && mapping->pointer == pointer && !mapping->isUnmapEnqueued;
  });
  if (found == mappings.end())
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the pointer is not one at which {} is mapped",
                      view.deviceMemory->name);
  (*found)->isUnmapEnqueued = true;
  view.region = (*found)->region;
  submission.submitCommand(
      type, CL_FALSE, [view = std::move(view), mapping = *found](RunningCommand& command) {
        std::erase(view.deviceMemory->mappings, mapping);
        // Unmapping a read-only mapping moves no data, so it needs no ordering with other commands.
        if (mapping->isWritable)
          command.recordOrderedAccess(view, AccessType::Write);
        else
          command.beginAccess(view);
        view.getHostMapping().syncToDevice(view, command.getState(), mapping->isWritable);
      });
}

void addMappingEntries(cl_icd_dispatch& table) {
  CLSIM_COMMAND(clEnqueueMapBuffer, mapBuffer);
  CLSIM_COMMAND(clEnqueueMapImage, mapImage);
  CLSIM_COMMAND(clEnqueueUnmapMemObject, unmapMemoryObject);
}

} // namespace clsim::icd
