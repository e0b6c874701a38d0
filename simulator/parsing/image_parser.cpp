#include "simulator/parsing/image_parser.hpp"

#include "builtins/image_format.hpp"
#include "simulator/io/files.hpp"
#include "simulator/io/npy.hpp"
#include "simulator/io/png.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

namespace clsim {
namespace {

using Extents = std::vector<std::uint64_t>;

constexpr std::uint64_t kMaxExtent = std::uint64_t{1} << 28U;

/// Returns a name such as "rgba-unorm_int8".
std::string formatImageFormat(ImageFormat format) {
  return toLowerCase(
      fmt::format("{}-{}", getChannelInfo(format.order).name, getChannelInfo(format.type).name));
}

std::optional<ImageFormat> parseImageFormat(std::string_view text) {
  if (text.find('-') == std::string_view::npos || std::isalpha(static_cast<unsigned char>(text[0])) == 0)
    return std::nullopt;
  const std::string name = toLowerCase(text);
  std::vector<std::string> knownNames;
  for (const ImageFormat format : getSupportedImageFormats())
    if (knownNames.emplace_back(formatImageFormat(format)) == name)
      return format;
  throw InputError(
      fmt::format("there is no image format {}; {}", quote(text), suggestAlternatives(name, knownNames)));
}

std::size_t getExtentCount(ImageShape shape) {
  return shape <= ImageShape::Image1DBuffer ? 1 : shape <= ImageShape::Image2D ? 2 : 3;
}

ImageLayout makeImageLayout(ImageShape shape, const Extents& extents, ImageFormat format) {
  if (extents.size() != getExtentCount(shape))
    throw InputError(fmt::format("this image needs a size such as {}, as in image:SIZE:rgba-float:zeros",
                                 std::string_view("8x8x8").substr(0, 2 * getExtentCount(shape) - 1)));
  ImageLayout layout{.shape = shape, .format = format, .width = extents[0]};
  if (extents.size() > 1)
    (shape == ImageShape::Image1DArray ? layout.depth : layout.height) = extents[1];
  if (extents.size() > 2)
    layout.depth = extents[2];
  if (std::ranges::max(extents) > kMaxExtent ||
      __uint128_t{layout.width} * layout.height * layout.depth * getPixelBytes(format) >
          Allocation::kMaxBytes)
    throw InputError(
        fmt::format("the image is larger than the limit of {} GiB", Allocation::kMaxBytes >> 30U));
  layout.rowPitch = layout.width * getPixelBytes(format);
  layout.slicePitch = layout.rowPitch * layout.height;
  return layout;
}

/// Returns the RGBA format for a PNG's pixels that a kernel reads with the same type and color space as
/// `format`.
ImageFormat getPngPixelFormat(ImageFormat format, bool is16Bit = false) {
  if (getTexelType(format) != Scalar::Float)
    return {ChannelOrder::RGBA, is16Bit ? ChannelType::UnsignedInt16 : ChannelType::UnsignedInt8};
  return {getChannelInfo(format.order).isSrgb ? ChannelOrder::SRGBA : ChannelOrder::RGBA,
          is16Bit ? ChannelType::UnormInt16 : ChannelType::UnormInt8};
}

std::vector<std::byte> convertPixels(std::span<const std::byte> pixels, ImageFormat from, ImageFormat to) {
  const std::size_t count = pixels.size() / getPixelBytes(from);
  std::vector<std::byte> converted(count * getPixelBytes(to));
  for (std::size_t i = 0; i < count; ++i)
    encodeTexel(to, decodeTexel(from, &pixels[i * getPixelBytes(from)]), &converted[i * getPixelBytes(to)]);
  return converted;
}

/// The fields of an image value. An omitted size or format comes from the image's file.
struct ImageSpec {
  Extents extents;
  std::optional<ImageFormat> format;
  std::string_view initializer;
};

BufferInitializer readPng(std::string_view bytes, ImageShape shape, ImageSpec& image) {
  const PngImage png =
      decodePng(bytes, !image.format || getScalarInfo(getChannelInfo(image.format->type).storage).bytes > 1);
  const ImageFormat format = image.format.value_or(getPngPixelFormat({}, png.is16Bit));
  image.format = format;
  if (image.extents.empty())
    image.extents = getExtentCount(shape) == 1 ? Extents{png.width} : Extents{png.width, png.height};
  return BufferInitializer::fromBytes(
      convertPixels(png.pixels, getPngPixelFormat(format, png.is16Bit), format));
}

ImageFormat chooseImageFormat(Scalar scalar, std::uint64_t channelCount) {
  const ChannelOrder order = channelCount == 1   ? ChannelOrder::R
                             : channelCount == 2 ? ChannelOrder::RG
                                                 : ChannelOrder::RGBA;
  if (channelCount == 3 || channelCount > 4)
    throw InputError(
        fmt::format("its last axis gives {} channels, and an image has 1, 2 or 4", channelCount));
  const Scalar storageType = scalar == Scalar::Double  ? Scalar::Float
                             : scalar == Scalar::Long  ? Scalar::Int
                             : scalar == Scalar::ULong ? Scalar::UInt
                                                       : scalar;
  using enum ChannelTypeInfo::Encoding;
  const auto type = std::ranges::find_if(getChannelTypes(), [&](const ChannelTypeInfo& row) {
    return row.storage == storageType && (row.encoding == Integer || row.encoding == Float);
  });
  return {order, type->type};
}

BufferInitializer readNpy(std::string_view bytes, ImageShape shape, ImageSpec& image) {
  const NpyArray array(bytes);
  Extents axes = array.getShape();
  const std::uint64_t channelCount = axes.size() == getExtentCount(shape) + 1 ? axes.back() : 1;
  if (axes.size() == getExtentCount(shape) + 1)
    axes.pop_back();
  if (image.extents.empty())
    image.extents.assign(axes.rbegin(), axes.rend());
  const ImageFormat format =
      image.format ? *image.format : chooseImageFormat(array.getScalar(), channelCount);
  image.format = format;
  return BufferInitializer::fromBytes(array.convertElements(getPixelType(format)));
}

ImageSpec parseImageSpec(std::string_view text) {
  if (text.starts_with('@'))
    return {.initializer = text};
  const auto peekField = [&] { return text.substr(0, text.find(':')); };
  const auto skipField = [&] { text.remove_prefix(std::min(peekField().size() + 1, text.size())); };
  if (peekField() != "image")
    throw InputError("an image is @FILE.png, @FILE.npy, or written as in image:64x64:rgba-float:zeros");
  skipField();
  ImageSpec image;
  if (!text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0) {
    for (const std::string_view extent : split(peekField(), "x,"))
      image.extents.push_back(parseCount(extent, 1));
    skipField();
  }
  image.format = parseImageFormat(peekField());
  if (image.format)
    skipField();
  image.initializer = text.empty() ? "zeros" : text;
  return image;
}

} // namespace

TypeRef getPixelType(ImageFormat format) {
  DataType type =
      *makeArrayType(makeScalarType(getChannelInfo(format.type).storage), getChannelCount(format));
  type.name = formatImageFormat(format);
  return std::make_shared<DataType>(std::move(type));
}

ImageArgument parseImage(std::string_view text, ImageShape shape, const ValueContext& context) {
  ImageSpec image = parseImageSpec(text);
  std::optional<BufferInitializer> initializer;
  const std::string extension = image.initializer.starts_with('@') ? getExtension(image.initializer) : "";
  if (extension == ".png" || extension == ".npy") {
    const std::string path = joinPath(context.directory, image.initializer.substr(1));
    const std::string bytes = readFile(path);
    initializer = withErrorContext(
        path, [&] { return (extension == ".png" ? readPng : readNpy)(bytes, shape, image); });
  }
  const ImageLayout layout = makeImageLayout(shape, image.extents, image.format.value_or(ImageFormat{}));
  const TypeRef pixelDataType = getPixelType(layout.format);
  const std::uint64_t pixelCount = layout.width * layout.height * layout.depth;
  if (!initializer)
    initializer = parseBufferInitializer(image.initializer, pixelDataType, context, pixelCount);
  if (initializer->size != pixelCount * pixelDataType->size)
    throw InputError(fmt::format("the image has {} pixels of {}, but the values make {}", pixelCount,
                                 pixelDataType->name, initializer->size / pixelDataType->size));
  return {{initializer->allocate()}, layout};
}

std::string getDefaultImageValue(ImageShape shape, const NDRange& range) {
  std::vector<std::string> extents;
  for (std::size_t d = 0; d < getExtentCount(shape); ++d)
    extents.push_back(std::to_string(range.offset[d] + range.global[d]));
  return fmt::format("image:{}:{}:range", join(extents, "x"), formatImageFormat({}));
}

Sampler parseSampler(std::string_view text) {
  // The addressing modes come first, in the order of their constants.
  constexpr std::string_view kSamplerKeywords =
      "none|clamp-to-edge|clamp|repeat|mirrored-repeat|nearest|linear|normalized";
  Sampler sampler;
  for (const std::string_view keyword : split(text, ",")) {
    const std::size_t keywordIndex = parseChoice(keyword, kSamplerKeywords);
    if (keyword == "normalized")
      sampler.normalized = true;
    else if (keyword == "nearest" || keyword == "linear")
      sampler.linear = keyword == "linear";
    else
      sampler.addressing = static_cast<Addressing>(2 * keywordIndex);
  }
  if (sampler.addressing >= Addressing::Repeat && !sampler.normalized)
    throw InputError("a sampler that repeats must also be 'normalized'");
  return sampler;
}

std::string encodePng(const BufferView& buffer) {
  if (!buffer.image)
    throw InputError(
        fmt::format("'{}' is not an image, so it cannot be a PNG: use .npy or .csv", buffer.name));
  const ImageLayout& layout = *buffer.image;
  // By convention, a single red channel is a grayscale image.
  const bool isGray = layout.format.order == ChannelOrder::R;
  const bool is16Bit =
      layout.format.type == ChannelType::UnormInt16 || layout.format.type == ChannelType::SnormInt16 ||
      layout.format.type == ChannelType::UnsignedInt16 || layout.format.type == ChannelType::SignedInt16;
  ImageFormat png = getPngPixelFormat(layout.format, is16Bit);
  png.order = isGray ? ChannelOrder::R : png.order;
  return encodePng(PngImage{layout.width, layout.height * layout.depth, is16Bit, isGray,
                            convertPixels(buffer.bytes, layout.format, png)});
}

} // namespace clsim
