#pragma once

// The object behind a `cl_mem`.

#include "api/icd/context.hpp"
#include "api/icd/device_allocation.hpp"
#include "core/image.hpp"

namespace clsim::icd {

/// A buffer, a sub-buffer or an image.
struct MemoryObject : TypedObject<MemoryObject, cl_mem> {
  static constexpr ObjectKind kKind{"memory object", CLSIM_CODE(INVALID_MEM_OBJECT), "clReleaseMemObject"};

  ~MemoryObject() override;

  // These throw ApiError unless `handle` is a live object of that type in `context`.
  static MemoryObject& getBuffer(cl_mem handle, const Context& context);
  static MemoryObject& getImage(cl_mem handle, const Context& context);

  void answerQuery(const Query& query) const;
  /// Returns the view of `region`, which is relative to the start of the object. Throws ApiError unless it
  /// lies within the object.
  [[nodiscard]] MemoryView getView(Region region);
  [[nodiscard]] MemoryView getFullView() { return getView(Region::makeLinear(0, size)); }
  [[nodiscard]] const ImageLayout& getImageLayout() const {
    return layout.value(); // NOLINT(*-optional-access)
  }
  void requireHostAccess(bool reads, bool writes) const;

  /// Validates `flags` against `hostPointer`, and creates an object that has no memory yet.
  static std::shared_ptr<MemoryObject> createUnallocated(Context& context, cl_mem_flags flags,
                                                         void* hostPointer);
  /// Creates an object over part of this one. Flags that `childFlags` does not specify are inherited.
  [[nodiscard]] std::shared_ptr<MemoryObject> makeChild(cl_mem_flags childFlags, std::size_t start,
                                                        std::size_t byteCount);
  /// Allocates `byteCount` bytes, which have the host's contents under CL_MEM_USE_HOST_PTR and are
  /// uninitialized otherwise.
  void allocateMemory(std::size_t byteCount, std::string_view typeName);

  std::shared_ptr<Context> context;
  std::shared_ptr<MemoryObject> parent;
  std::shared_ptr<DeviceAllocation> deviceMemory;
  std::size_t offset = 0; ///< Relative to the start of the allocation.
  std::size_t size = 0;
  cl_mem_object_type type = CL_MEM_OBJECT_BUFFER;
  cl_mem_flags flags = 0;
  std::vector<cl_mem_properties> properties;
  std::byte* hostPointer = nullptr;  ///< Null unless CL_MEM_USE_HOST_PTR is set.
  std::optional<ImageLayout> layout; ///< Set only for an image.
  DestructorCallbacks destructorCallbacks;
};

/// Returns a copy of `list`. Throws ApiError unless it is null or empty, since no supported extension defines
/// a memory object property.
std::vector<cl_mem_properties> validateMemoryProperties(const cl_mem_properties* list);

/// Returns the pixels of `image` that the API's `origin` and `region` select. Array layers are always slices.
MemoryView getPixelView(MemoryObject& image, const std::size_t* origin, const std::size_t* region);
/// Returns whether the image is an array or has three dimensions.
bool hasSlices(const ImageLayout& layout);

/// Returns the view from `address` to the end of the shared virtual memory allocation that contains it, if
/// any.
std::optional<MemoryView> findSvm(const Context& context, const void* address);

} // namespace clsim::icd
