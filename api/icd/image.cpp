// The entry points that create and query images.

#include "api/icd/data_movement.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/memory_object.hpp"
#include "api/icd/platform.hpp"
#include "builtins/image_format.hpp"

namespace clsim::icd {
namespace {

struct ShapeInfo {
  cl_mem_object_type type;
  ImageShape shape;
  Size3 maxExtent; ///< Width, height, and depth or layer count; 1 for an unused dimension.

  [[nodiscard]] bool isArray() const {
    return shape == ImageShape::Image1DArray || shape == ImageShape::Image2DArray;
  }
};

constexpr auto kShapes = std::to_array<ShapeInfo>({
    {CL_MEM_OBJECT_IMAGE1D, ImageShape::Image1D, {kMaxImageExtent, 1, 1}},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageShape::Image1DBuffer, {kMaxImageBufferPixels, 1, 1}},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageShape::Image1DArray, {kMaxImageExtent, 1, kMaxImageLayers}},
    {CL_MEM_OBJECT_IMAGE2D, ImageShape::Image2D, {kMaxImageExtent, kMaxImageExtent, 1}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY,
     ImageShape::Image2DArray,
     {kMaxImageExtent, kMaxImageExtent, kMaxImageLayers}},
    {CL_MEM_OBJECT_IMAGE3D, ImageShape::Image3D, {kMaxImage3DExtent, kMaxImage3DExtent, kMaxImage3DExtent}},
});

const ShapeInfo& getShapeInfo(cl_mem_object_type type,
                              ErrorCode invalidCode = CLSIM_CODE(INVALID_IMAGE_DESCRIPTOR)) {
  const auto* found = std::ranges::find(kShapes, type, &ShapeInfo::type);
  if (found == kShapes.end())
    throwInvalidUsage(invalidCode, "{:#x} is not a type of image", type);
  return *found;
}

ImageFormat validateImageFormat(const cl_image_format* apiFormat) {
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_IMAGE_FORMAT_DESCRIPTOR);
  if (apiFormat == nullptr)
    throwInvalidUsage(invalidCode, "'image_format' is null");
  const auto [order, type] = *apiFormat;
  if (order < CL_R || order > CL_ABGR || type < CL_SNORM_INT8 || type > CL_UNORM_INT_101010_2)
    throwInvalidUsage(invalidCode, "{:#x} and {:#x} are not a channel order and a channel type", order, type);
  const ImageFormat format{static_cast<ChannelOrder>(order), static_cast<ChannelType>(type)};
  if (!isSupported(format))
    throwRuntimeFailure(
        CLSIM_CODE(IMAGE_FORMAT_NOT_SUPPORTED),
        "clGetSupportedImageFormats does not list channel order {:#x} with channel type {:#x}", order, type);
  return format;
}

Size3 validateImageExtent(const cl_image_desc& description, const ShapeInfo& shape) {
  Size3 extent{description.image_width, description.image_height,
               shape.isArray() ? description.image_array_size : description.image_depth};
  const std::array names{"width", "height", shape.isArray() ? "number of layers" : "depth"};
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    if (shape.maxExtent[dimension] == 1)
      extent[dimension] = 1;
    if (extent[dimension] == 0 || extent[dimension] > shape.maxExtent[dimension])
      throwInvalidUsage(CLSIM_CODE(INVALID_IMAGE_SIZE), "the {} is {}, but must be from 1 to {}",
                        names[dimension], extent[dimension], shape.maxExtent[dimension]);
  }
  return extent;
}

/// Returns the layout of the pixels at `hostPointer`, or in the parent buffer.
Region getSourceRegion(const cl_image_desc& description, const Size3& bytes, unsigned pixelSize,
                       const void* hostPointer) {
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_IMAGE_DESCRIPTOR);
  const std::size_t slicePitch =
      getShapeInfo(description.image_type).maxExtent[2] > 1 ? description.image_slice_pitch : 0;
  if (hostPointer == nullptr && description.buffer == nullptr &&
      (description.image_row_pitch != 0 || slicePitch != 0))
    throwInvalidUsage(invalidCode, "a pitch is given without 'host_ptr'");
  if (description.image_row_pitch % pixelSize != 0)
    throwInvalidUsage(invalidCode, "the row pitch, {}, is not a whole number of {}-byte pixels",
                      description.image_row_pitch, pixelSize);
  return makeValidatedRegion(nullptr, bytes, description.image_row_pitch, slicePitch, invalidCode);
}

/// Returns whether the formats differ only in how a kernel interprets the same bytes.
bool areFormatsCompatible(ImageFormat left, ImageFormat right) {
  const auto getBaseOrder = [](ChannelOrder order) {
    return order == ChannelOrder::SRGBA   ? ChannelOrder::RGBA
           : order == ChannelOrder::SBGRA ? ChannelOrder::BGRA
           : order == ChannelOrder::Depth ? ChannelOrder::R
                                          : order;
  };
  return left.type == right.type && getBaseOrder(left.order) == getBaseOrder(right.order);
}

/// Creates an image that shares the memory of a buffer or, for a 2D image, of another image.
std::shared_ptr<MemoryObject> createImageOverObject(cl_mem handle, const Context& context, cl_mem_flags flags,
                                                    ImageLayout& layout, std::size_t bytes) {
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_IMAGE_DESCRIPTOR);
  if (layout.shape == ImageShape::Image1DBuffer)
    return MemoryObject::getBuffer(handle, context).makeChild(flags, 0, bytes);
  MemoryObject& parent = MemoryObject::fromHandle(handle);
  context.requireSameContext(*parent.context, "'mem_object'");
  if (!parent.layout) {
    if (layout.rowPitch * layout.height > parent.size)
      throwInvalidUsage(invalidCode, "{} rows of {} bytes do not fit in a buffer of {}", layout.height,
                        layout.rowPitch, parent.size);
    return parent.makeChild(flags, 0, bytes);
  }
  const ImageLayout& parentLayout = *parent.layout;
  if (parentLayout.shape != layout.shape || parentLayout.width != layout.width ||
      parentLayout.height != layout.height)
    throwInvalidUsage(invalidCode, "an image over another must be of the same type and size");
  if (!areFormatsCompatible(parentLayout.format, layout.format))
    throwInvalidUsage(
        CLSIM_CODE(INVALID_IMAGE_FORMAT_DESCRIPTOR),
        "an image over another may differ in format only as sRGB does from RGB, or DEPTH from R");
  layout.rowPitch = parentLayout.rowPitch;
  layout.slicePitch = parentLayout.slicePitch;
  return parent.makeChild(flags, 0, parent.size);
}

cl_mem createImage(cl_context contextHandle, cl_mem_flags flags, const cl_image_format* apiFormat,
                   const cl_image_desc* description, void* hostPointer) {
  Context& context = Context::fromHandle(contextHandle);
  auto image = MemoryObject::createUnallocated(context, flags, hostPointer);
  const ImageFormat format = validateImageFormat(apiFormat);
  const ErrorCode invalidCode = CLSIM_CODE(INVALID_IMAGE_DESCRIPTOR);
  if (description == nullptr)
    throwInvalidUsage(invalidCode, "'image_desc' is null");
  const ShapeInfo& shape = getShapeInfo(description->image_type);
  if (description->num_mip_levels != 0 || description->num_samples != 0)
    throwInvalidUsage(invalidCode, "'num_mip_levels' and 'num_samples' must be 0");
  const bool hasParentObject = description->buffer != nullptr;
  if (shape.shape != ImageShape::Image2D && hasParentObject != (shape.shape == ImageShape::Image1DBuffer))
    throwInvalidUsage(
        invalidCode,
        "CL_MEM_OBJECT_IMAGE1D_BUFFER takes a buffer, CL_MEM_OBJECT_IMAGE2D may, and no other type does");

  const Size3 extent = validateImageExtent(*description, shape);
  const unsigned pixelSize = getPixelBytes(format);
  const Size3 bytes{extent[0] * pixelSize, extent[1], extent[2]};
  const Region sourceRegion = getSourceRegion(*description, bytes, pixelSize, hostPointer);
  const Region storedRegion =
      image->hostPointer != nullptr || hasParentObject ? sourceRegion : Region::makePacked(0, bytes);
  if (storedRegion.getEndOffset() > kMaxAllocationBytes)
    throwRuntimeFailure(CLSIM_CODE(MEM_OBJECT_ALLOCATION_FAILURE),
                        "the image takes {} bytes, and the most is {}", storedRegion.getEndOffset(),
                        kMaxAllocationBytes);

  ImageLayout layout{
      shape.shape, format, extent[0], extent[1], extent[2], storedRegion.rowPitch, storedRegion.slicePitch};
  if (hasParentObject)
    image = createImageOverObject(description->buffer, context, flags, layout, storedRegion.getEndOffset());
  else
    image->allocateMemory(storedRegion.getEndOffset(), "image");
  image->type = shape.type;
  image->layout = layout;
  if ((flags & CL_MEM_COPY_HOST_PTR) != 0)
    copyFromHost(image->getView(storedRegion), hostPointer, sourceRegion);
  return image->retainForHost();
}

cl_mem createImageWithProperties(cl_context context, const cl_mem_properties* list, cl_mem_flags flags,
                                 const cl_image_format* format, const cl_image_desc* description,
                                 void* hostPointer) {
  std::vector<cl_mem_properties> properties = validateMemoryProperties(list);
  cl_mem image = createImage(context, flags, format, description, hostPointer);
  MemoryObject::fromHandle(image).properties = std::move(properties);
  return image;
}

cl_mem createImage2D(cl_context context, cl_mem_flags flags, const cl_image_format* format, std::size_t width,
                     std::size_t height, std::size_t rowPitch, void* hostPointer) {
  const cl_image_desc description{CL_MEM_OBJECT_IMAGE2D, width, height, 1, 0, rowPitch};
  return createImage(context, flags, format, &description, hostPointer);
}

cl_mem createImage3D(cl_context context, cl_mem_flags flags, const cl_image_format* format, std::size_t width,
                     std::size_t height, std::size_t depth, std::size_t rowPitch, std::size_t slicePitch,
                     void* hostPointer) {
  const cl_image_desc description{CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, rowPitch, slicePitch};
  return createImage(context, flags, format, &description, hostPointer);
}

cl_image_format toApiFormat(ImageFormat format) {
  return {static_cast<cl_channel_order>(format.order), static_cast<cl_channel_type>(format.type)};
}

void getSupportedFormats(cl_context context, cl_mem_flags /*flags*/, cl_mem_object_type type,
                         cl_uint capacity, cl_image_format* formats, cl_uint* count) {
  Context::fromHandle(context);
  getShapeInfo(type, CLSIM_CODE(INVALID_VALUE));
  if (formats != nullptr && capacity == 0)
    throwInvalidUsage(CLSIM_CODE(INVALID_VALUE), "there is no room for an answer");
  const std::span<const ImageFormat> supportedFormats = getSupportedImageFormats();
  if (formats != nullptr)
    std::ranges::transform(supportedFormats.first(std::min<std::size_t>(capacity, supportedFormats.size())),
                           formats, toApiFormat);
  storeIfNotNull(count, static_cast<cl_uint>(supportedFormats.size()));
}

void getImageInfo(cl_mem handle, cl_uint name, std::size_t capacity, void* value, std::size_t* size) {
  const MemoryObject& image = MemoryObject::getImage(handle, *MemoryObject::fromHandle(handle).context);
  const ImageLayout& layout = image.getImageLayout();
  const ShapeInfo& shape = getShapeInfo(image.type);
  const Query query(name, capacity, value, size);
  switch (name) {
  case CL_IMAGE_FORMAT:
    return query.writeValue<cl_image_format>(toApiFormat(layout.format));
  case CL_IMAGE_ELEMENT_SIZE:
    return query.writeValue<std::size_t>(getPixelBytes(layout.format));
  case CL_IMAGE_ROW_PITCH:
    return query.writeValue<std::size_t>(layout.rowPitch);
  case CL_IMAGE_SLICE_PITCH:
    return query.writeValue<std::size_t>(hasSlices(layout) ? layout.slicePitch : 0);
  case CL_IMAGE_WIDTH:
    return query.writeValue<std::size_t>(layout.width);
  case CL_IMAGE_HEIGHT:
    return query.writeValue<std::size_t>(shape.maxExtent[1] > 1 ? layout.height : 0);
  case CL_IMAGE_DEPTH:
    return query.writeValue<std::size_t>(shape.shape == ImageShape::Image3D ? layout.depth : 0);
  case CL_IMAGE_ARRAY_SIZE:
    return query.writeValue<std::size_t>(shape.isArray() ? layout.depth : 0);
  case CL_IMAGE_BUFFER:
    return query.writeValue<cl_mem>(image.parent && !image.parent->layout ? image.parent->getHandle()
                                                                          : nullptr);
  case CL_IMAGE_NUM_MIP_LEVELS:
  case CL_IMAGE_NUM_SAMPLES:
    return query.writeValue<cl_uint>(0);
  default:
    query.rejectUnknownName();
  }
}

} // namespace

bool hasSlices(const ImageLayout& layout) {
  return std::ranges::find(kShapes, layout.shape, &ShapeInfo::shape)->maxExtent[2] > 1;
}

MemoryView getPixelView(MemoryObject& image, const std::size_t* origin, const std::size_t* region) {
  requireNotNull(origin, "origin");
  requireNotNull(region, "region");
  const ImageLayout& layout = image.getImageLayout();
  const auto moveLayersLast = [&](const std::size_t* coordinates) {
    return layout.shape == ImageShape::Image1DArray ? Size3{coordinates[0], coordinates[2], coordinates[1]}
                                                    : Size3{coordinates[0], coordinates[1], coordinates[2]};
  };
  Size3 start = moveLayersLast(origin);
  Size3 extent = moveLayersLast(region);
  const Size3 imageExtent{layout.width, layout.height, layout.depth};
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    if (start[dimension] > imageExtent[dimension] ||
        extent[dimension] > imageExtent[dimension] - start[dimension])
      throwInvalidUsage(CLSIM_CODE(INVALID_VALUE),
                        "the region {}x{}x{} at {},{},{} does not lie within the {}x{}x{} pixels of {}",
                        extent[0], extent[1], extent[2], start[0], start[1], start[2], imageExtent[0],
                        imageExtent[1], imageExtent[2], image.deviceMemory->name);
  start[0] *= getPixelBytes(layout.format);
  extent[0] *= getPixelBytes(layout.format);
  return image.getView(makeValidatedRegion(start.data(), extent, layout.rowPitch, layout.slicePitch));
}

void addImageEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateImage, createImage);
  CLSIM_ENTRY(clCreateImageWithProperties, createImageWithProperties);
  CLSIM_ENTRY(clCreateImage2D, createImage2D);
  CLSIM_ENTRY(clCreateImage3D, createImage3D);
  CLSIM_ENTRY(clGetSupportedImageFormats, getSupportedFormats);
  CLSIM_ENTRY(clGetImageInfo, getImageInfo);
}

} // namespace clsim::icd
