// Lowers the image built-ins: reads, writes and queries.

#include "builtins/image_sampling.hpp"
#include "clsim/error.hpp"
#include "frontend/builtin-calls/vector_lane.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace clsim {
namespace {

using llvm::Value;

ImageShape getImageShape(const BuiltinCall& call) {
  return llvm::StringSwitch<ImageShape>(call.parameters.front().opaqueType)
      .StartsWith("image1d_array", ImageShape::Image1DArray)
      .StartsWith("image1d", ImageShape::Image1D)
      .StartsWith("image2d_array", ImageShape::Image2DArray)
      .StartsWith("image2d", ImageShape::Image2D)
      .Default(ImageShape::Image3D);
}

template <class Op>
Op& addImageSite(BuiltinCall& call, unsigned coordinateIndex, Scalar texelType) {
  Op& site = call.addSite<Op>();
  site.space = AddressSpace::Global;
  site.coordinateType = call.parameters[coordinateIndex].shape.scalar;
  site.coordinateCount = getCoordinateCount(getImageShape(call));
  // Half texels are passed to the runtime as floats.
  site.texelType = texelType == Scalar::Half ? Scalar::Float : texelType;
  return site;
}

/// Replaces the lanes beyond the image's dimensions with 0, because they are ignored and may be undefined.
std::array<Value*, 3> extractCoordinates(BuiltinCall& call, unsigned coordinateIndex) {
  Values lanes = call.ir.extractLanes(call.arguments[coordinateIndex]);
  lanes.truncate(getCoordinateCount(getImageShape(call)));
  lanes.resize(3, call.ir.getInt32(0));
  return {lanes[0], lanes[1], lanes[2]};
}

void rejectMipmapOverload(const BuiltinCall& call, std::size_t expectedArgumentCount) {
  if (call.arguments.size() != expectedArgumentCount)
    throw Unsupported("clsim cannot simulate '" + call.name + "' on a mipmapped or multisampled image");
}

template <Scalar Type>
Value* lowerImageRead(BuiltinCall& call) {
  const bool hasSampler = !call.parameters[1].opaqueType.empty();
  rejectMipmapOverload(call, hasSampler ? 3 : 2);
  constexpr Sampler kNoSampler{.addressing = Addressing::None};
  const unsigned coordinateIndex = hasSampler ? 2 : 1;
  const auto& site = addImageSite<op::ImageRead>(call, coordinateIndex, Type);
  Values channels = call.ir.emitOperation(
      site, {.image = call.arguments[0],
             .sampler = hasSampler ? call.arguments[1] : call.ir.getInt64(kNoSampler.toBits()),
             .coordinates = extractCoordinates(call, coordinateIndex)});
  channels.truncate(call.resultType->isVectorTy() ? 4 : 1);
  for (Value*& channel : channels)
    channel = convertScalar(call.ir, call.ir.fromWord(channel, call.ir.getLlvmType(site.texelType)),
                            site.texelType, Type, Rounding::NearestEven);
  return call.ir.combineLanes(channels, call.resultType);
}

Value* lowerImageWrite(BuiltinCall& call) {
  rejectMipmapOverload(call, 3);
  const Scalar type = call.parameters[2].shape.scalar;
  const auto& site = addImageSite<op::ImageWrite>(call, 1, type);
  op::ImageWrite::Operands<Value*> operands{.image = call.arguments[0],
                                            .coordinates = extractCoordinates(call, 1)};
  Values channels = call.ir.extractLanes(call.arguments[2]);
  channels.resize(4, channels.front());
  for (std::size_t i = 0; i < channels.size(); ++i)
    operands.color[i] = convertScalar(call.ir, channels[i], type, site.texelType, Rounding::NearestEven);
  call.ir.emitOperation(site, operands);
  return nullptr;
}

template <ImageProperty Property>
Value* lowerImageQuery(BuiltinCall& call) {
  auto& site = call.addSite<op::ImageQuery>();
  site.property = Property;
  return call.ir.fromWord(call.ir.emitOperation(site, {.image = call.arguments[0]}).front(),
                          call.resultType->getScalarType());
}

Value* lowerImageDim(BuiltinCall& call) {
  Values sizes = {lowerImageQuery<ImageProperty::Width>(call), lowerImageQuery<ImageProperty::Height>(call)};
  if (getImageShape(call) == ImageShape::Image3D)
    sizes.append({lowerImageQuery<ImageProperty::Depth>(call), call.ir.getInt32(0)});
  return call.ir.combineLanes(sizes, call.resultType);
}

} // namespace

BuiltinLowering findImageBuiltin(std::string_view name) {
  return llvm::StringSwitch<llvm::Value* (*)(BuiltinCall&)>(name)
      .Case("__translate_sampler_initializer",
            [](BuiltinCall& call) { return call.ir.toWord(call.arguments[0]); })
      .Case("get_image_channel_data_type", lowerImageQuery<ImageProperty::ChannelType>)
      .Case("get_image_channel_order", lowerImageQuery<ImageProperty::ChannelOrder>)
      .Case("get_image_depth", lowerImageQuery<ImageProperty::Depth>)
      .Case("get_image_array_size", lowerImageQuery<ImageProperty::Depth>)
      .Case("get_image_dim", lowerImageDim)
      .Case("get_image_height", lowerImageQuery<ImageProperty::Height>)
      .Case("get_image_width", lowerImageQuery<ImageProperty::Width>)
      .Case("read_imagef", lowerImageRead<Scalar::Float>)
      .Case("read_imageh", lowerImageRead<Scalar::Half>)
      .Case("read_imagei", lowerImageRead<Scalar::Int>)
      .Case("read_imageui", lowerImageRead<Scalar::UInt>)
      .Case("write_imagef", lowerImageWrite)
      .Case("write_imageh", lowerImageWrite)
      .Case("write_imagei", lowerImageWrite)
      .Case("write_imageui", lowerImageWrite)
      .Default(nullptr);
}

} // namespace clsim
