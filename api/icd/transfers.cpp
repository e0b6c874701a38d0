#include "api/icd/transfers.hpp"

#include "api/icd/data_movement.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/host/host_mapping.hpp"
#include "api/icd/host/pending_transfers.hpp"
#include "api/icd/memory_object.hpp"
#include "builtins/image_format.hpp"

#include <bit>

namespace clsim::icd {
namespace {

using std::size_t;

MemoryView getBufferView(cl_mem buffer, const Submission& submission, const Region& region) {
  return MemoryObject::getBuffer(buffer, submission.getContext()).getView(region);
}

Region makeRectRegion(const size_t* origin, const size_t* region, size_t rowPitch, size_t slicePitch) {
  requireNotNull(origin, "origin");
  requireNotNull(region, "region");
  return makeValidatedRegion(origin, {region[0], region[1], region[2]}, rowPitch, slicePitch);
}

CommandAction makeUncheckedFillAction(MemoryView target, std::vector<std::byte> pattern) {
  return [target = std::move(target), pattern = std::move(pattern)](RunningCommand& command) {
    command.recordWrite(target);
    fillView(target, pattern);
  };
}

CommandAction makeUncheckedCopyAction(MemoryView target, MemoryView source) {
  return [target = std::move(target), source = std::move(source)](RunningCommand& command) {
    command.recordRead(source);
    command.recordWrite(target);
    copyOnDevice(target, source);
  };
}

// A read passes `void*` as the host pointer and a write `const void*`, which selects the submitTransfer()
// overload.

/// Returns the view at `host` if it is unmapped shared virtual memory. Such memory belongs to the device, so
/// the transfer is a device copy.
std::optional<MemoryView> findUnmappedSvm(const Context& context, const void* host, Region hostRegion) {
  std::optional<MemoryView> view = findSvm(context, host);
  if (!view || hostRegion.getEndOffset() > view->region.getRowSize())
    return std::nullopt;
  hostRegion.offset += view->region.offset;
  view->region = hostRegion;
  const auto isMappedOverlap = [&](const auto& mapping) {
    return !mapping->isUnmapEnqueued && mapping->region.overlaps(hostRegion);
  };
  return std::ranges::any_of(view->deviceMemory->mappings, isMappedOverlap) ? std::nullopt : view;
}

void submitTransfer(Submission& submission, cl_command_type type, cl_bool blocking,
                    const MemoryObject& object, const MemoryView& source, void* host, Region hostRegion) {
  object.requireHostAccess(true, false);
  const std::optional<MemoryView> target = findUnmappedSvm(submission.getContext(), host, hostRegion);
  submission.submitCommand(type, blocking,
                           target ? makeUncheckedCopyAction(*target, source)
                                  : makeReadAction(source, host, hostRegion));
}

void submitTransfer(Submission& submission, cl_command_type type, cl_bool blocking,
                    const MemoryObject& object, const MemoryView& target, const void* host,
                    Region hostRegion) {
  object.requireHostAccess(false, true);
  const std::optional<MemoryView> source = findUnmappedSvm(submission.getContext(), host, hostRegion);
  submission.submitCommand(type, blocking,
                           source ? makeUncheckedCopyAction(target, *source)
                                  : makeWriteAction(target, host, hostRegion));
}

template <cl_command_type type, class HostPointer>
void transferBuffer(Submission& submission, cl_mem handle, cl_bool blocking, size_t offset, size_t size,
                    HostPointer host) {
  MemoryObject& buffer = MemoryObject::getBuffer(handle, submission.getContext());
  submitTransfer(submission, type, blocking, buffer, buffer.getView(Region::makeLinear(offset, size)), host,
                 Region::makeLinear(0, size));
}

template <cl_command_type type, class HostPointer>
void transferRectangle(Submission& submission, cl_mem handle, cl_bool blocking, const size_t* bufferOrigin,
                       const size_t* hostOrigin, const size_t* region, size_t bufferRowPitch,
                       size_t bufferSlicePitch, size_t hostRowPitch, size_t hostSlicePitch,
                       HostPointer host) {
  MemoryObject& buffer = MemoryObject::getBuffer(handle, submission.getContext());
  submitTransfer(submission, type, blocking, buffer,
                 buffer.getView(makeRectRegion(bufferOrigin, region, bufferRowPitch, bufferSlicePitch)), host,
                 makeRectRegion(hostOrigin, region, hostRowPitch, hostSlicePitch));
}

template <cl_command_type type, class HostPointer>
void transferImage(Submission& submission, cl_mem handle, cl_bool blocking, const size_t* origin,
                   const size_t* region, size_t rowPitch, size_t slicePitch, HostPointer host) {
  MemoryObject& image = MemoryObject::getImage(handle, submission.getContext());
  const MemoryView pixels = getPixelView(image, origin, region);
  submitTransfer(submission, type, blocking, image, pixels, host,
                 makeValidatedRegion(nullptr, pixels.region.extent, rowPitch, slicePitch));
}

void copyBuffer(Submission& submission, cl_mem source, cl_mem target, size_t sourceOffset,
                size_t targetOffset, size_t size) {
  submission.submitCommand(
      CL_COMMAND_COPY_BUFFER, CL_FALSE,
      makeCopyAction(getBufferView(target, submission, Region::makeLinear(targetOffset, size)),
                     getBufferView(source, submission, Region::makeLinear(sourceOffset, size))));
}

void copyRectangle(Submission& submission, cl_mem source, cl_mem target, const size_t* sourceOrigin,
                   const size_t* targetOrigin, const size_t* region, size_t sourceRowPitch,
                   size_t sourceSlicePitch, size_t targetRowPitch, size_t targetSlicePitch) {
  MemoryObject& sourceObject = MemoryObject::getBuffer(source, submission.getContext());
  MemoryObject& targetObject = MemoryObject::getBuffer(target, submission.getContext());
  submission.submitCommand(
      CL_COMMAND_COPY_BUFFER_RECT, CL_FALSE,
      makeCopyAction(
          targetObject.getView(makeRectRegion(targetOrigin, region, targetRowPitch, targetSlicePitch)),
          sourceObject.getView(makeRectRegion(sourceOrigin, region, sourceRowPitch, sourceSlicePitch))));
}

void copyImage(Submission& submission, cl_mem source, cl_mem target, const size_t* sourceOrigin,
               const size_t* targetOrigin, const size_t* region) {
  MemoryObject& sourceObject = MemoryObject::getImage(source, submission.getContext());
  MemoryObject& targetObject = MemoryObject::getImage(target, submission.getContext());
  if (sourceObject.getImageLayout().format != targetObject.getImageLayout().format)
    throwInvalidUsage(CLSIM_CODE(IMAGE_FORMAT_MISMATCH), "{} and {} have different formats",
                      sourceObject.deviceMemory->name, targetObject.deviceMemory->name);
  submission.submitCommand(CL_COMMAND_COPY_IMAGE, CL_FALSE,
                           makeCopyAction(getPixelView(targetObject, targetOrigin, region),
                                          getPixelView(sourceObject, sourceOrigin, region)));
}

void copyImageToBuffer(Submission& submission, cl_mem image, cl_mem buffer, const size_t* origin,
                       const size_t* region, size_t offset) {
  const MemoryView pixels =
      getPixelView(MemoryObject::getImage(image, submission.getContext()), origin, region);
  submission.submitCommand(
      CL_COMMAND_COPY_IMAGE_TO_BUFFER, CL_FALSE,
      makeCopyAction(getBufferView(buffer, submission, Region::makePacked(offset, pixels.region.extent)),
                     pixels));
}

void copyBufferToImage(Submission& submission, cl_mem buffer, cl_mem image, size_t offset,
                       const size_t* origin, const size_t* region) {
  const MemoryView pixels =
      getPixelView(MemoryObject::getImage(image, submission.getContext()), origin, region);
  submission.submitCommand(
      CL_COMMAND_COPY_BUFFER_TO_IMAGE, CL_FALSE,
      makeCopyAction(pixels,
                     getBufferView(buffer, submission, Region::makePacked(offset, pixels.region.extent))));
}

void fillBuffer(Submission& submission, cl_mem buffer, const void* pattern, size_t patternSize, size_t offset,
                size_t size) {
  submission.submitCommand(CL_COMMAND_FILL_BUFFER, CL_FALSE,
                           makeFillAction(getBufferView(buffer, submission, Region::makeLinear(offset, size)),
                                          pattern, patternSize));
}

void fillImage(Submission& submission, cl_mem handle, const void* color, const size_t* origin,
               const size_t* region) {
  MemoryObject& image = MemoryObject::getImage(handle, submission.getContext());
  requireNotNull(color, "fill_color");
  const ImageFormat format = image.getImageLayout().format;
  Texel texel{};
  std::memcpy(texel.data(), color, format.order == ChannelOrder::Depth ? sizeof(float) : sizeof texel);
  std::vector<std::byte> pixel(getPixelBytes(format));
  encodeTexel(format, texel, pixel.data());
  submission.submitCommand(CL_COMMAND_FILL_IMAGE, CL_FALSE,
                           makeUncheckedFillAction(getPixelView(image, origin, region), std::move(pixel)));
}

void migrateMemoryObjects(Submission& submission, cl_uint count, const cl_mem* objects,
                          cl_mem_migration_flags flags) {
  requireNonEmptyList(count, static_cast<const void*>(objects), "mem_objects");
  std::vector<MemoryView> views;
  for (cl_mem handle : std::span(objects, count)) {
    MemoryObject& object = MemoryObject::fromHandle(handle);
    submission.getContext().requireSameContext(*object.context, "a memory object");
    views.push_back(object.getFullView());
  }
  submission.submitCommand(CL_COMMAND_MIGRATE_MEM_OBJECTS, CL_FALSE,
                           makeMigrateAction(std::move(views), flags));
}

} // namespace

CommandAction makeReadAction(MemoryView source, void* host, Region hostRegion) {
  requireNotNull(host, "ptr");
  return [source = std::move(source), host, hostRegion](RunningCommand& command) {
    const ByteSet addresses = hostRegion.toByteSet().shiftBy(toAddress(host));
    if (source.getHostMapping().isHostArrayRange(source, addresses)) {
      command.recordOrderedAccess(source, AccessType::Read);
      return source.getHostMapping().readIntoHostArray(source, command.getState());
    }
    command.recordRead(source);
    beginHostMemoryAccess(*command.getState(), addresses, true);
    copyToHost(host, hostRegion, source);
    registerTransferDestination(command.getState(), addresses);
  };
}

CommandAction makeWriteAction(MemoryView target, const void* host, Region hostRegion) {
  requireNotNull(host, "ptr");
  return [target = std::move(target), host, hostRegion](RunningCommand& command) {
    const ByteSet addresses = hostRegion.toByteSet().shiftBy(toAddress(host));
    if (target.getHostMapping().isHostArrayRange(target, addresses)) {
      command.recordOrderedAccess(target, AccessType::Write);
      target.getHostMapping().syncToDevice(target, command.getState(), true);
    } else {
      command.recordWrite(target);
      beginHostMemoryAccess(*command.getState(), addresses, false);
      copyFromHost(target, host, hostRegion);
    }
    registerTransferSource(command.getState(), addresses);
  };
}

CommandAction makeCopyAction(MemoryView target, MemoryView source) {
  if (target.deviceMemory == source.deviceMemory && target.region.overlaps(source.region))
    throwInvalidUsage(CLSIM_CODE(MEM_COPY_OVERLAP), "the source and the destination overlap in {}",
                      target.deviceMemory->name);
  return makeUncheckedCopyAction(std::move(target), std::move(source));
}

CommandAction makeFillAction(MemoryView target, const void* pattern, size_t patternSize) {
  requireNotNull(pattern, "pattern");
  if (!std::has_single_bit(patternSize) || patternSize > sizeof(cl_long16))
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the pattern has {} bytes, not a power of two up to 128",
                      patternSize);
  if (target.region.offset % patternSize != 0 || target.region.getRowSize() % patternSize != 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE),
                      "the offset and the size must be multiples of the pattern's {} bytes", patternSize);
  const auto* bytes = static_cast<const std::byte*>(pattern);
  return makeUncheckedFillAction(std::move(target), {bytes, bytes + patternSize});
}

CommandAction makeMigrateAction(std::vector<MemoryView> views, cl_mem_migration_flags flags) {
  requireKnownFlags(flags, CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, "flags");
  if ((flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0)
    return nullptr;
  return [views = std::move(views)](RunningCommand& command) {
    for (const MemoryView& view : views) {
      command.recordWrite(view);
      markViewUninitialized(view);
    }
  };
}

void addTransferEntries(cl_icd_dispatch& table) {
  CLSIM_COMMAND(clEnqueueReadBuffer, transferBuffer<CL_COMMAND_READ_BUFFER, void*>);
  CLSIM_COMMAND(clEnqueueWriteBuffer, transferBuffer<CL_COMMAND_WRITE_BUFFER, const void*>);
  CLSIM_COMMAND(clEnqueueReadBufferRect, transferRectangle<CL_COMMAND_READ_BUFFER_RECT, void*>);
  CLSIM_COMMAND(clEnqueueWriteBufferRect, transferRectangle<CL_COMMAND_WRITE_BUFFER_RECT, const void*>);
  CLSIM_COMMAND(clEnqueueReadImage, transferImage<CL_COMMAND_READ_IMAGE, void*>);
  CLSIM_COMMAND(clEnqueueWriteImage, transferImage<CL_COMMAND_WRITE_IMAGE, const void*>);
  CLSIM_COMMAND(clEnqueueCopyBuffer, copyBuffer);
  CLSIM_COMMAND(clEnqueueCopyBufferRect, copyRectangle);
  CLSIM_COMMAND(clEnqueueCopyImage, copyImage);
  CLSIM_COMMAND(clEnqueueCopyImageToBuffer, copyImageToBuffer);
  CLSIM_COMMAND(clEnqueueCopyBufferToImage, copyBufferToImage);
  CLSIM_COMMAND(clEnqueueFillBuffer, fillBuffer);
  CLSIM_COMMAND(clEnqueueFillImage, fillImage);
  CLSIM_COMMAND(clEnqueueMigrateMemObjects, migrateMemoryObjects);
}

} // namespace clsim::icd
