// Builds the LaunchReport, which report/ renders, from a launch that has run.
#include "simulator/request/prepared_launch.hpp"

#include "core/format.hpp"
#include "simulator/parsing/image_parser.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>

namespace clsim {
namespace {

void setType(BufferView& view, TypeRef type) {
  view.parts = getComponents(*type);
  view.type = std::move(type);
}

/// Returns the pixels of `image` without the padding that a host program may leave after each row and slice.
BufferArgument packImage(const ImageArgument& image, std::uint64_t pixelSize) {
  const ImageLayout& layout = image.layout;
  const std::uint64_t rowSize = layout.width * pixelSize;
  const std::uint64_t size = rowSize * layout.height * layout.depth;
  if ((layout.height == 1 || layout.rowPitch == rowSize) &&
      (layout.depth == 1 || layout.slicePitch == rowSize * layout.height))
    return {image.pixels.memory, image.pixels.offset, size};
  const std::shared_ptr<Allocation> copy = Allocation::createUninitialized(size);
  for (std::uint64_t z = 0; z < layout.depth; ++z)
    for (std::uint64_t y = 0; y < layout.height; ++y)
      copy->copyFrom((z * layout.height + y) * rowSize, *image.pixels.memory,
                     image.pixels.offset + z * layout.slicePitch + y * layout.rowPitch, rowSize);
  return {copy};
}

BufferView makeBufferView(const Parameter& parameter, const Argument& argument) {
  BufferView view{.name = parameter.name};
  BufferArgument buffer = *findBuffer(argument);
  const auto* image = std::get_if<ImageArgument>(&argument);
  if (image != nullptr) {
    setType(view, getPixelType(image->layout.format));
    buffer = packImage(*image, view.type->size);
    ImageLayout layout = image->layout;
    layout.rowPitch = layout.width * view.type->size;
    layout.slicePitch = layout.rowPitch * layout.height;
    view.image = std::make_shared<const ImageLayout>(layout);
  } else {
    setType(view, parameter.type->size == 0 ? makeScalarType(Scalar::UChar) : parameter.type);
  }
  const std::shared_ptr<const Allocation> memory = buffer.memory;
  view.bytes = memory->getBytes().subspan(buffer.offset, buffer.size.value_or(std::dynamic_extent));
  view.owner = memory;
  view.anyPoison = [memory, start = buffer.offset](std::uint64_t offset, std::uint64_t size) {
    return memory->hasPoison(start + offset, size);
  };
  return view;
}

void applyShowAs(std::vector<BufferView>& buffers, std::string_view showAs) {
  const std::vector<std::string_view> parts = split(showAs, "=");
  const TypeRef type = findType(parts.back());
  if (parts.size() != 2 || (!type && parts[1] != "hex"))
    throw InputError(quote(showAs) + " is neither NAME=hex nor NAME=TYPE with a scalar or vector type");
  BufferView& view = buffers[getBufferIndex(buffers, parts[0])];
  if (type && view.image)
    throw InputError("an image is shown in its own format");
  if (type)
    setType(view, type);
  else
    view.hexadecimal = true;
}

} // namespace

std::size_t getBufferIndex(std::span<const BufferView> buffers, std::string_view name) {
  return getIndexByName(buffers, name, "there is no buffer", &BufferView::name);
}

std::vector<std::string> getShowAsValues(const PreparedLaunch& prepared) {
  std::vector<std::string> showAsValues;
  for (const auto& [name, value] : prepared.request.values) {
    const auto* buffer = std::get_if<BufferArgument>(
        &prepared.launch.arguments[getParameterIndex(prepared.launch.getSignature(), name)]);
    if (const TypeRef cast = splitCast(value).first; cast && buffer != nullptr && buffer->memory)
      showAsValues.push_back(name + "=" + cast->name);
  }
  showAsValues.insert(showAsValues.end(), prepared.request.showAs.begin(), prepared.request.showAs.end());
  return showAsValues;
}

std::vector<BufferView> makeBufferViews(const Launch& launch, const RunResult& result) {
  std::vector<BufferView> views;
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const BufferArgument* buffer = findBuffer(launch.arguments[i]);
    if (buffer == nullptr || !buffer->memory)
      continue;
    views.push_back(makeBufferView(launch.getSignature().parameters[i], launch.arguments[i]));
    views.back().written = i < result.wasWritten.size() && result.wasWritten[i];
  }
  return views;
}

LaunchReport makeReport(const Launch& finished, RunResult result) {
  std::vector<BufferView> buffers = makeBufferViews(finished, result);
  return {.kernel = finished.kernel,
          .range = finished.range,
          .result = std::move(result),
          .buffers = std::move(buffers)};
}

LaunchReport makeReport(const PreparedLaunch& prepared, const Launch& finished, RunResult result) {
  LaunchReport report = makeReport(finished, std::move(result));
  for (const std::string& showAs : getShowAsValues(prepared))
    withErrorContext("--show-as", [&] { applyShowAs(report.buffers, showAs); });

  if (prepared.request.reportsStoredDefaults) {
    report.defaults = prepared.request.storedDefaults;
    return report;
  }
  const KernelSignature& kernel = finished.getSignature();
  if (prepared.request.local.empty() && !kernel.requiredGroupSize)
    report.defaults.local = formatSize(finished.range.local, finished.range.dimensions);
  for (const std::size_t index : prepared.defaultedIndices) {
    const Parameter& parameter = kernel.parameters[index];
    report.defaults.arguments.push_back(parameter.name + "=" +
                                        formatDefaultValue(finished, index, report.result));
    if (parameter.kind == Parameter::Kind::Pointer)
      report.defaults.autoSized.push_back(parameter.name);
  }
  return report;
}

} // namespace clsim
