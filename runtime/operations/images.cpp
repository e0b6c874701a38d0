#include "runtime/operations/images.hpp"

#include "builtins/floating_point.hpp"
#include "builtins/image_sampling.hpp"
#include "runtime/checks/image_violations.hpp"
#include "runtime/checks/uninitialized.hpp"
#include "runtime/fast_path.hpp"
#include "runtime/operations/entry_points.hpp"

#include <cassert>
#include <cstring>

namespace clsim {
namespace {

constexpr Word kChannelMask = 0xFFFFFFFF;

using Color = Images::Color;

/// Marks the channel `result` as undefined if any bit of `source` is.
void inheritUndefined(Value& result, const Value& source) {
  if (source.undefinedBits == 0)
    return;
  result.undefinedBits = kChannelMask;
  result.origin = std::max(result.origin, source.origin);
}

Color toColor(const Texel& texel) {
  return {{{texel[0]}, {texel[1]}, {texel[2]}, {texel[3]}}};
}

/// The memory representation of one pixel: one lane for each channel, or a single lane for a packed format.
class StoredPixel {
public:
  explicit StoredPixel(ImageFormat format)
      : format_(format), laneCount_(getChannelCount(format)), laneBytes_(getPixelBytes(format) / laneCount_) {
  }

  Color read(Memory& memory, WorkItem& item, const ImageSite& site, const KernelAddress& address) {
    memory.read(item, site, address, laneBytes_, std::span(lanes_).first(laneCount_));
    for (std::size_t lane = 0; lane < laneCount_; ++lane)
      std::memcpy(&bytes_[lane * laneBytes_], &lanes_[lane].bits, laneBytes_);
    Color color = toColor(decodeTexel(format_, bytes_.data()));
    for (std::size_t channel = 0; channel < color.size(); ++channel)
      if (const Value* lane = findChannelLane(getChannelInfo(format_.order).readSwizzle[channel]))
        inheritUndefined(color[channel], *lane);
    return color;
  }

  void write(Memory& memory, WorkItem& item, const ImageSite& site, const KernelAddress& address,
             std::span<const Value> color) {
    Texel texel{};
    for (std::size_t channel = 0; channel < texel.size(); ++channel) {
      texel[channel] = static_cast<std::uint32_t>(color[channel].bits);
      if (Value* lane = findChannelLane(kChannelLetters[channel]))
        inheritUndefined(*lane, color[channel]);
    }
    encodeTexel(format_, texel, bytes_.data());
    for (std::size_t lane = 0; lane < laneCount_; ++lane)
      std::memcpy(&lanes_[lane].bits, &bytes_[lane * laneBytes_], laneBytes_);
    memory.write(item, site, address, laneBytes_, std::span(lanes_).first(laneCount_));
  }

private:
  Value* findChannelLane(char channel) {
    const std::size_t position = getChannelInfo(format_.order).storedChannels.find(channel);
    return position == std::string_view::npos ? nullptr
                                              : &lanes_[std::min<std::size_t>(position, laneCount_ - 1)];
  }

  ImageFormat format_;
  unsigned laneCount_;
  unsigned laneBytes_;
  std::array<Value, 4> lanes_{};
  std::array<std::byte, kMaxPixelBytes> bytes_{};
};

} // namespace

/// One call to read_image or write_image.
class Images::Access {
public:
  Access(Images& images, WorkItem& item, const ImageSite& site, const Value& image,
         const std::array<Value, 3>& coordinates)
      : images_(images), memory_(images.memory_), reporter_(images.reporter_), item_(item), site_(site),
        image_(image), layout_(images.getLayout(image.bits)), coordinateCount_(site.coordinateCount) {
    for (std::size_t axis = 0; axis < coordinateCount_; ++axis) {
      const Word bits = coordinates[axis].bits;
      coordinates_[axis] =
          site.coordinateType == Scalar::Float ? decodeFloat(Scalar::Float, bits) : fromWord<int>(bits);
      areCoordinatesDefined_ = areCoordinatesDefined_ &&
                               requireDefined(reporter_, item.id, site, coordinates[axis], ValueUse::Address);
    }
    yieldIfShared(item, site, image.bits);
  }

  Color read(Sampler sampler) {
    if (site_.isRaw)
      return {readRaw()};
    if (!checkTexelType())
      return {};
    checkSampler(sampler);
    const SampledPixels pixels =
        computeSampledPixels(layout_, sampler, std::span(coordinates_).first(coordinateCount_));
    if (pixels.isOutOfBounds) {
      reportOutOfBounds();
      return {};
    }
    if (pixels.count == 1 || site_.texelType != Scalar::Float)
      return readPixel(pixels.taps.front().pixel);
    return blendTaps(std::span(pixels.taps).first(pixels.count));
  }

  void write(std::span<const Value> color) {
    if (site_.isRaw)
      return writeRaw(color.front());
    if (!checkTexelType())
      return;
    if (const auto offset = findPixelOffset(
            layout_, toPixelIndex(layout_.shape, std::span(coordinates_).first(coordinateCount_))))
      StoredPixel(layout_.format).write(memory_, item_, site_, {image_, {*offset}}, color);
    else
      reportOutOfBounds();
  }

private:
  Value readRaw() {
    Value value;
    forEachRawPiece([&](std::uint64_t offset, unsigned first, unsigned bytes, bool /*isInside*/) {
      Value piece;
      memory_.read(item_, site_, {image_, {offset}}, bytes, {&piece, 1});
      value = {value.bits | piece.bits << 8 * first, value.undefinedBits | piece.undefinedBits << 8 * first,
               std::max(value.origin, piece.origin)};
    });
    return value;
  }

  void writeRaw(const Value& value) {
    forEachRawPiece([&](std::uint64_t offset, unsigned first, unsigned bytes, bool isInside) {
      const Value piece{value.bits >> 8 * first & makeByteMask(bytes),
                        value.undefinedBits >> 8 * first & makeByteMask(bytes), value.origin};
      if (isInside)
        memory_.write(item_, site_, {image_, {offset}}, bytes, {&piece, 1});
    });
  }

  /// Calls `visit` once for the value of a raw (block) access, or for each byte if it crosses the end of a
  /// row. A byte outside the image gets the offset of the same byte in the nearest pixel.
  template <class Visit>
  void forEachRawPiece(const Visit& visit) {
    constexpr std::int64_t kEdgeCheckedPixelBytes = 4;
    const std::int64_t pixelBytes = getPixelBytes(layout_.format);
    const std::int64_t size = getScalarInfo(site_.texelType).bytes;
    const std::int64_t rowBytes = static_cast<std::int64_t>(layout_.width) * pixelBytes;
    const auto x = static_cast<std::int64_t>(coordinates_[0]);
    const auto y = static_cast<std::int64_t>(coordinates_[1]);
    const bool isInRow = x >= 0 && x + size <= rowBytes;
    if (pixelBytes > std::max(size, kEdgeCheckedPixelBytes))
      return reportViolation(ImageViolation::Error::BlockOfWidePixels);
    if (!isInRow && pixelBytes < kEdgeCheckedPixelBytes)
      return reportOutOfBounds();
    const std::int64_t row = std::clamp<std::int64_t>(y, 0, static_cast<std::int64_t>(layout_.height) - 1);
    const std::int64_t step = isInRow ? size : 1;
    for (std::int64_t position = x; position < x + size; position += step) {
      const std::int64_t byteInPixel = (position % pixelBytes + pixelBytes) % pixelBytes;
      const std::int64_t nearest =
          std::clamp<std::int64_t>(position - byteInPixel, 0, rowBytes - pixelBytes) + byteInPixel;
      visit(row * layout_.rowPitch + nearest, position - x, step, nearest == position && row == y);
    }
  }

  Color readPixel(const PixelIndex& pixel) {
    const std::optional<std::uint64_t> offset = findPixelOffset(layout_, pixel);
    if (!offset)
      return toColor(getBorderColor(layout_.format));
    if (const std::byte* bytes = images_.checkPixelAccess(item_, site_, image_.bits, *offset, RaceMode::Read))
      return toColor(images_.views_[getObjectId(image_.bits)].codec->decode(bytes));
    return StoredPixel(layout_.format).read(memory_, item_, site_, {image_, {*offset}});
  }

  Color blendTaps(std::span<const SampledPixels::Tap> taps) {
    Color result{};
    std::array<double, 4> sums{};
    for (const SampledPixels::Tap& tap : taps) {
      const Color color = readPixel(tap.pixel);
      for (std::size_t channel = 0; channel < result.size(); ++channel) {
        sums[channel] += tap.weight * decodeFloat(Scalar::Float, color[channel].bits);
        inheritUndefined(result[channel], color[channel]);
      }
    }
    for (std::size_t channel = 0; channel < result.size(); ++channel)
      result[channel].bits = encodeFloat(Scalar::Float, sums[channel]);
    return result;
  }

  bool checkTexelType() {
    const bool matches = site_.texelType == getTexelType(layout_.format);
    if (!matches)
      reportViolation(ImageViolation::Error::WrongType);
    return matches;
  }

  void checkSampler(Sampler sampler) {
    const bool repeats =
        sampler.addressing == Addressing::Repeat || sampler.addressing == Addressing::MirroredRepeat;
    if (sampler.linear && site_.texelType != Scalar::Float)
      reportViolation(ImageViolation::Error::FilteredIntegers);
    else if (site_.coordinateType != Scalar::Float && (sampler.linear || sampler.normalized))
      reportViolation(ImageViolation::Error::IntegerCoordinates);
    else if (repeats && !sampler.normalized)
      reportViolation(ImageViolation::Error::UnnormalizedRepeat);
  }

  void reportOutOfBounds() {
    if (shouldReportAddress(reporter_, areCoordinatesDefined_))
      reportViolation(ImageViolation::Error::OutOfBounds);
  }

  void reportViolation(ImageViolation::Error error) {
    const FindingKind kind =
        error == ImageViolation::Error::OutOfBounds ? FindingKind::OutOfBounds : FindingKind::AccessMode;
    const ObjectId object = getObjectId(image_.bits);
    reporter_.report(item_.id, ImageViolation{{kind, &site_}, error, object, &layout_, coordinates_},
                     {static_cast<std::uint64_t>(error), object});
  }

  Images& images_;
  Memory& memory_;
  ViolationReporter& reporter_;
  WorkItem& item_;
  const ImageSite& site_;
  const Value& image_;
  const ImageLayout& layout_;
  std::size_t coordinateCount_;
  std::array<double, 3> coordinates_{};
  bool areCoordinatesDefined_ = true;
};

Images::Images(ObjectTable& objects, Memory& memory, ViolationReporter& reporter)
    : objects_(objects), memory_(memory), reporter_(reporter) {
  for (std::size_t id = 0; id < objects.size(); ++id) {
    const Binding& binding = objects[static_cast<ObjectId>(id)];
    if (binding.image == nullptr)
      continue;
    const ImageLayout& layout = *binding.image;
    views_.resize(id + 1);
    FastPathView& view = views_[id] = {
        &PixelCodec::get(layout.format), getTexelType(layout.format), getPixelBytes(layout.format),
        objects[binding.owner].isOnlyImage ? ImageMemory : GlobalMemory,
        layout.shape == ImageShape::Image1DArray || layout.shape == ImageShape::Image2DArray};
    assert(view.pixelBytes != 0 && view.pixelBytes <= kMaxPixelBytes &&
           "the fast path needs a supported image format");
    const std::array sizes = {layout.width, layout.height, layout.depth};
    const std::array strides = {std::uint64_t{view.pixelBytes}, layout.rowPitch, layout.slicePitch};
    for (std::size_t index = 0; index < getCoordinateCount(layout.shape); ++index) {
      view.sizes[index] = static_cast<std::int64_t>(sizes[getAxis(layout.shape, index)]);
      view.strides[index] = strides[getAxis(layout.shape, index)];
    }
  }
}

[[gnu::always_inline]] inline std::byte* Images::checkPixelAccess(WorkItem& item, const ImageSite& site,
                                                                  Word image, std::uint64_t offset,
                                                                  RaceMode mode) {
  // A possible spin loop must hash the pixel's channels, which only the slow path does.
  if (site.mayPoll || item.accessFlags->hasAny(AccessFlags::kSlowPathOnly))
    return nullptr;
  const FastPathView& view = views_[getObjectId(image)];
  const Region& region = item.regions[getObjectId(image)];
  const fast::AccessShape shape{view.pixelBytes, 1};
  if (mode == RaceMode::Read && region.readOnlyLimit != 0)
    return fast::checkReadOnlyAccess(region, offset, shape);
  return fast::checkRegionAccess(region, region.kind, offset, shape, mode,
                                 shadow_word::makeTag(item.group->phases[view.space], item.id.local));
}

bool Images::tryFastRead(WorkItem& item, const op::ImageRead& site, const Word* operands,
                         std::span<Word, 4> color) {
  constexpr auto kIndices = kOperandIndices<op::ImageRead>;
  const FastPathView& view = views_[getObjectId(operands[kIndices.image])];
  const Sampler sampler = Sampler::fromBits(operands[kIndices.sampler]);
  if (item.accessFlags->hasAny() || site.isRaw || site.texelType != view.texelType || sampler.linear ||
      sampler.normalized || sampler.addressing == Addressing::Repeat ||
      sampler.addressing == Addressing::MirroredRepeat ||
      (view.isArray && site.coordinateType == Scalar::Float))
    return false;

  std::uint64_t offset = 0;
  for (std::size_t index = 0; index < site.coordinateCount; ++index) {
    std::int64_t position = fromWord<int>(operands[kIndices.coordinates[0] + index]);
    if (site.coordinateType == Scalar::Float) {
      const auto floatCoordinate = fromWord<float>(operands[kIndices.coordinates[0] + index]);
      if (!(floatCoordinate >= 0 && floatCoordinate < 0x1p31F))
        return false;
      position = static_cast<std::int64_t>(floatCoordinate);
    }
    const std::int64_t clamped = std::clamp<std::int64_t>(position, 0, view.sizes[index] - 1);
    if (clamped != position && sampler.addressing != Addressing::ClampToEdge)
      return false;
    offset += clamped * view.strides[index];
  }
  const std::byte* pixel = checkPixelAccess(item, site, operands[kIndices.image], offset, RaceMode::Read);
  if (pixel != nullptr)
    std::ranges::copy(view.codec->decode(pixel), color.begin());
  return pixel != nullptr;
}

bool Images::tryFastWrite(WorkItem& item, const op::ImageWrite& site, const Word* operands) {
  constexpr auto kIndices = kOperandIndices<op::ImageWrite>;
  const FastPathView& view = views_[getObjectId(operands[kIndices.image])];
  if (item.accessFlags->hasAny() || site.isRaw || site.texelType != view.texelType)
    return false;
  std::uint64_t offset = 0;
  for (std::size_t index = 0; index < site.coordinateCount; ++index) {
    const std::int64_t position = fromWord<int>(operands[kIndices.coordinates[0] + index]);
    if (position < 0 || position >= view.sizes[index])
      return false;
    offset += position * view.strides[index];
  }
  std::byte* pixel = checkPixelAccess(item, site, operands[kIndices.image], offset, RaceMode::Write);
  if (pixel == nullptr)
    return false;
  Texel texel{};
  std::ranges::transform(std::span(operands + kIndices.color[0], texel.size()), texel.begin(),
                         fromWord<std::uint32_t>);
  view.codec->encode(texel, pixel);
  return true;
}

Word Images::queryProperty(const op::ImageQuery& site, Word image) const {
  const ImageLayout& layout = getLayout(image);
  switch (site.property) {
  case ImageProperty::Width:
    return layout.width;
  case ImageProperty::Height:
    return layout.height;
  case ImageProperty::Depth:
    return layout.depth;
  case ImageProperty::ChannelType:
    return static_cast<Word>(layout.format.type);
  case ImageProperty::ChannelOrder:
    break;
  }
  return static_cast<Word>(layout.format.order);
}

Color Images::read(WorkItem& item, const op::ImageRead& site,
                   const op::ImageRead::Operands<Value>& operands) {
  return Access(*this, item, site, operands.image, operands.coordinates)
      .read(Sampler::fromBits(operands.sampler.bits));
}

void Images::write(WorkItem& item, const op::ImageWrite& site,
                   const op::ImageWrite::Operands<Value>& operands) {
  Access(*this, item, site, operands.image, operands.coordinates).write(operands.color);
}

} // namespace clsim
