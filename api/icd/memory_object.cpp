#include "api/icd/memory_object.hpp"

#include "api/icd/data_movement.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/platform.hpp"

#include <bit>

namespace clsim::icd {
namespace {

constexpr cl_mem_flags kKernelAccessFlags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
constexpr cl_mem_flags kHostAccessFlags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags kHostPointerFlags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

void requireValidFlags(cl_mem_flags flags, cl_mem_flags knownFlags) {
  requireKnownFlags(flags, knownFlags, "flags");
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_VALUE);
  if (std::popcount(flags & kKernelAccessFlags) > 1)
    throwInvalidUsage(invalidCode,
                      "CL_MEM_READ_WRITE, CL_MEM_READ_ONLY and CL_MEM_WRITE_ONLY exclude each other");
  if (std::popcount(flags & kHostAccessFlags) > 1)
    throwInvalidUsage(
        invalidCode,
        "CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY and CL_MEM_HOST_WRITE_ONLY exclude each other");
  if ((flags & CL_MEM_USE_HOST_PTR) != 0 && (flags & kHostPointerFlags) != CL_MEM_USE_HOST_PTR)
    throwInvalidUsage(invalidCode,
                      "CL_MEM_USE_HOST_PTR excludes CL_MEM_ALLOC_HOST_PTR and CL_MEM_COPY_HOST_PTR");
}

/// Returns the flags of a child object, which may restrict the access of `parent` but not extend it.
cl_mem_flags inheritFlags(cl_mem_flags child, cl_mem_flags parent) {
  requireValidFlags(child, kKernelAccessFlags | kHostAccessFlags);
  const auto conflictsWithParent = [&](cl_mem_flags childMask, cl_mem_flags parentMask) {
    return (child & childMask) != 0 && (parent & parentMask) != 0 &&
           (child & childMask) != (parent & parentMask);
  };
  if (conflictsWithParent(kKernelAccessFlags, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) ||
      conflictsWithParent(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY, kHostAccessFlags))
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE),
                      "the flags allow an access that the parent buffer's flags forbid");
  for (const cl_mem_flags group : {kKernelAccessFlags, kHostAccessFlags, kHostPointerFlags})
    if ((child & group) == 0)
      child |= parent & group;
  return child;
}

cl_mem createBuffer(cl_context context, cl_mem_flags flags, std::size_t size, void* hostPointer) {
  const auto buffer = MemoryObject::createUnallocated(Context::fromHandle(context), flags, hostPointer);
  if (size == 0 || size > kMaxAllocationBytes)
    throwInvalidUsage(CLSIM_CODE(INVALID_BUFFER_SIZE), "the size is {}, but must be from 1 to {} bytes", size,
                      kMaxAllocationBytes);
  buffer->allocateMemory(size, "buffer");
  if ((flags & CL_MEM_COPY_HOST_PTR) != 0)
    copyFromHost(buffer->getFullView(), hostPointer, Region::makeLinear(0, size));
  return buffer->retainForHost();
}

cl_mem createBufferWithProperties(cl_context context, const cl_mem_properties* list, cl_mem_flags flags,
                                  std::size_t size, void* hostPointer) {
  std::vector<cl_mem_properties> properties = validateMemoryProperties(list);
  cl_mem buffer = createBuffer(context, flags, size, hostPointer);
  MemoryObject::fromHandle(buffer).properties = std::move(properties);
  return buffer;
}

cl_mem createSubBuffer(cl_mem handle, cl_mem_flags flags, cl_buffer_create_type type, const void* info) {
  MemoryObject& parent = MemoryObject::fromHandle(handle);
  if (parent.layout || parent.parent)
    throwInvalidUsage(MemoryObject::kKind.invalidCode, "the parent is {}, not a buffer",
                      parent.layout ? "an image" : "a sub-buffer");
  if (type != CL_BUFFER_CREATE_TYPE_REGION)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "the type is {:#x}, not CL_BUFFER_CREATE_TYPE_REGION", type);
  requireNotNull(info, "buffer_create_info");
  const auto [start, size] = *static_cast<const cl_buffer_region*>(info);
  if (size == 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_BUFFER_SIZE), "the region is empty");
  const auto child = parent.makeChild(flags, start, size);
  if (start % kBufferAlignment != 0)
    throwInvalidUsage(CLSIM_CODE(MISALIGNED_SUB_BUFFER_OFFSET),
                      "the origin, {}, is not a multiple of the {} bytes of CL_DEVICE_MEM_BASE_ADDR_ALIGN",
                      start, kBufferAlignment);
  return child->retainForHost();
}

void setDestructorCallback(cl_mem handle, void (*callback)(cl_mem, void*), void* userData) {
  MemoryObject::fromHandle(handle).destructorCallbacks.addCallback(callback, handle, userData);
}

} // namespace

MemoryObject::~MemoryObject() {
  // A destructor callback tells the host that the commands that used the object have finished.
  if (!destructorCallbacks.empty() && deviceMemory)
    markHostSynchronized(deviceMemory->history.getUnsynchronizedCommands());
}

MemoryObject& MemoryObject::getBuffer(cl_mem handle, const Context& context) {
  MemoryObject& object = fromHandle(handle);
  if (object.layout)
    throwInvalidUsage(kKind.invalidCode, "an image is given where a buffer is needed");
  context.requireSameContext(*object.context, "the buffer");
  return object;
}

MemoryObject& MemoryObject::getImage(cl_mem handle, const Context& context) {
  MemoryObject& object = fromHandle(handle);
  if (!object.layout)
    throwInvalidUsage(kKind.invalidCode, "a buffer is given where an image is needed");
  context.requireSameContext(*object.context, "the image");
  return object;
}

std::shared_ptr<MemoryObject> MemoryObject::createUnallocated(Context& context, cl_mem_flags flags,
                                                              void* hostPointer) {
  requireValidFlags(flags, kKernelAccessFlags | kHostAccessFlags | kHostPointerFlags);
  if ((hostPointer != nullptr) != ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0))
    throwInvalidUsage(CLSIM_CODE(INVALID_HOST_PTR), "{}",
                      hostPointer == nullptr
                          ? "the flags ask for the host's memory, but 'host_ptr' is null"
                          : "'host_ptr' is given without CL_MEM_COPY_HOST_PTR or CL_MEM_USE_HOST_PTR");
  auto object = std::make_shared<MemoryObject>();
  object->context = context.getSharedPtr();
  object->flags = flags == 0 ? CL_MEM_READ_WRITE : flags;
  if ((flags & CL_MEM_USE_HOST_PTR) != 0)
    object->hostPointer = static_cast<std::byte*>(hostPointer);
  return object;
}

std::shared_ptr<MemoryObject> MemoryObject::makeChild(cl_mem_flags childFlags, std::size_t start,
                                                      std::size_t byteCount) {
  auto child = std::make_shared<MemoryObject>();
  child->context = context;
  child->parent = getSharedPtr();
  child->flags = inheritFlags(childFlags, flags);
  child->deviceMemory = deviceMemory;
  child->offset = getView(Region::makeLinear(start, byteCount)).region.offset;
  child->size = byteCount;
  child->hostPointer = hostPointer != nullptr ? hostPointer + start : nullptr;
  return child;
}

void MemoryObject::allocateMemory(std::size_t byteCount, std::string_view typeName) {
  size = byteCount;
  if (const std::optional<MemoryView> svm = findSvm(*context, hostPointer)) {
    if (byteCount > svm->region.getRowSize())
      throwInvalidUsage(CLSIM_CODE(INVALID_BUFFER_SIZE), "{} bytes are asked for, but {} has only {} there",
                        byteCount, svm->deviceMemory->name, svm->region.getRowSize());
    deviceMemory = svm->deviceMemory;
    offset = svm->region.offset;
    return;
  }
  deviceMemory = std::make_shared<DeviceAllocation>(typeName, byteCount, hostPointer);
}

MemoryView MemoryObject::getView(Region region) {
  // Compared in this order so that an offset near 2^64 cannot overflow.
  if (region.offset > size || region.getEndOffset() - region.offset > size - region.offset)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE),
                      "{} bytes at offset {} go past the end of {}{}, which has {}",
                      region.getEndOffset() - region.offset, region.offset, parent ? "a part of " : "",
                      deviceMemory->name, size);
  region.offset += offset;
  return {deviceMemory, region, getSharedPtr()};
}

void MemoryObject::requireHostAccess(bool reads, bool writes) const {
  if (reads && (flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) != 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_OPERATION), "the flags of {} do not let the host read it",
                      deviceMemory->name);
  if (writes && (flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)) != 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_OPERATION), "the flags of {} do not let the host write it",
                      deviceMemory->name);
}

void MemoryObject::answerQuery(const Query& query) const {
  switch (query.getName()) {
  case CL_MEM_TYPE:
    return query.writeValue<cl_mem_object_type>(type);
  case CL_MEM_FLAGS:
    return query.writeValue<cl_mem_flags>(flags);
  case CL_MEM_SIZE:
    return query.writeValue<std::size_t>(size);
  case CL_MEM_HOST_PTR:
    return query.writeValue<void*>(hostPointer);
  case CL_MEM_MAP_COUNT:
    return query.writeValue<cl_uint>(static_cast<cl_uint>(std::ranges::count_if(
        deviceMemory->mappings, [&](const auto& mapping) { return mapping->memoryHandle == getHandle(); })));
  case CL_MEM_REFERENCE_COUNT:
    return query.writeValue<cl_uint>(getHostReferenceCount());
  case CL_MEM_CONTEXT:
    return query.writeValue<cl_context>(context->getHandle());
  case CL_MEM_ASSOCIATED_MEMOBJECT:
    return query.writeValue<cl_mem>(parent ? parent->getHandle() : nullptr);
  case CL_MEM_OFFSET:
    return query.writeValue<std::size_t>(parent ? offset - parent->offset : 0);
  case CL_MEM_USES_SVM_POINTER:
    return query.writeValue<cl_bool>(findSvm(*context, hostPointer) ? CL_TRUE : CL_FALSE);
  case CL_MEM_PROPERTIES:
    return query.writeList(properties);
  default:
    query.rejectUnknownName();
  }
}

std::vector<cl_mem_properties> validateMemoryProperties(const cl_mem_properties* list) {
  if (list != nullptr && list[0] != 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_PROPERTY),
                      "{:#x} is not a property that this device's memory objects have", list[0]);
  return copyProperties(list);
}

void addMemoryObjectEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateBuffer, createBuffer);
  CLSIM_ENTRY(clCreateBufferWithProperties, createBufferWithProperties);
  CLSIM_ENTRY(clCreateSubBuffer, createSubBuffer);
  CLSIM_ENTRY(clRetainMemObject, MemoryObject::retainHandle);
  CLSIM_ENTRY(clReleaseMemObject, MemoryObject::releaseHandle);
  CLSIM_ENTRY(clGetMemObjectInfo, getInfo<MemoryObject>);
  CLSIM_ENTRY(clSetMemObjectDestructorCallback, setDestructorCallback);
}

} // namespace clsim::icd
