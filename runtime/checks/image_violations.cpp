#include "runtime/checks/image_violations.hpp"

#include "builtins/image_sampling.hpp"
#include "core/text.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

struct ImageDiagnosticText {
  std::string message;
  std::string help;
};

/// Formats the coordinates of the access: "(4, 0)".
std::string formatImageCoordinates(const ImageViolation& violation) {
  std::vector<std::string> parts;
  for (const double coordinate :
       std::span(violation.coordinates).first(violation.getImageSite().coordinateCount))
    parts.push_back(violation.getImageSite().coordinateType == Scalar::Float
                        ? fmt::format("{}", static_cast<float>(coordinate))
                        : fmt::format("{}", coordinate));
  return parts.size() == 1 ? parts.front() : "(" + join(parts, ", ") + ")";
}

/// Formats the size of an image: "64 by 48 pixels in 3 layers".
std::string formatImageSize(const ImageLayout& layout) {
  using enum ImageShape;
  const bool isArray = layout.shape == Image1DArray || layout.shape == Image2DArray;
  const unsigned dimensionCount = getCoordinateCount(layout.shape) - (isArray ? 1 : 0);
  std::string text = formatCount(layout.width, "pixel");
  if (dimensionCount == 2)
    text = fmt::format("{} by {} pixels", layout.width, layout.height);
  else if (dimensionCount == 3)
    text = fmt::format("{} by {} by {} pixels", layout.width, layout.height, layout.depth);
  return isArray ? text + " in " + formatCount(layout.depth, "layer") : text;
}

ImageDiagnosticText describeImageViolation(const ImageViolation& violation, const std::string& image) {
  const std::string& function = violation.site->name;
  const bool writes = violation.site->is<op::ImageWrite>();
  const Scalar texel = getTexelType(violation.layout->format);
  switch (violation.error) {
  case ImageViolation::Error::OutOfBounds:
    if (violation.getImageSite().isRaw)
      return {
          fmt::format("'{}' is {} at byte {} of a row, and its rows have {}", image,
                      writes ? "written" : "read", violation.coordinates[0],
                      formatCount(violation.layout->width * getPixelBytes(violation.layout->format), "byte")),
          "keep the block within the row: only images with pixels of 4 bytes have their edges checked"};
    return {fmt::format("'{}' is {} at {}, outside its {}", image, writes ? "written" : "read",
                        formatImageCoordinates(violation), formatImageSize(*violation.layout)),
            writes ? "compare the coordinates with the image's size first"
                   : "read through a sampler with CLK_ADDRESS_CLAMP_TO_EDGE, or test the coordinates first"};
  case ImageViolation::Error::WrongType:
    return {fmt::format("'{}' is undefined for '{}', whose channels are CL_{}", function, image,
                        getChannelInfo(violation.layout->format.type).name),
            fmt::format("use '{}_image{}'", writes ? "write" : "read",
                        texel == Scalar::Float ? "f"
                        : texel == Scalar::Int ? "i"
                                               : "ui")};
  case ImageViolation::Error::FilteredIntegers:
    return {fmt::format("'{}' reads '{}' with CLK_FILTER_LINEAR, which is undefined for integers", function,
                        image),
            "use a sampler with CLK_FILTER_NEAREST"};
  case ImageViolation::Error::IntegerCoordinates:
    return {fmt::format("'{}' is read at integer coordinates, through a sampler that needs floats", image),
            "pass float coordinates, or use CLK_NORMALIZED_COORDS_FALSE with CLK_FILTER_NEAREST"};
  case ImageViolation::Error::BlockOfWidePixels:
    return {fmt::format("'{}' is undefined for '{}', whose pixels have {} bytes", function, image,
                        getPixelBytes(violation.layout->format)),
            "use an image whose pixels have at most 4 bytes"};
  case ImageViolation::Error::UnnormalizedRepeat:
    break;
  }
  return {
      fmt::format("'{}' is read through a sampler that repeats, which needs normalized coordinates", image),
      "use CLK_NORMALIZED_COORDS_TRUE, and divide the coordinates by the image's size"};
}

} // namespace

DedupKey ImageViolation::getDedupKey(const DiagnosticFormatter& formatter) const {
  const SourceRange line{site->getLocation().file, site->getLocation().line};
  return {{site}, {{line, formatter.getVariableKey(object), static_cast<int>(error)}}};
}

Finding ImageViolation::buildFinding(const DiagnosticFormatter& formatter,
                                     ViolationGroup<ImageViolation> violations) {
  const ImageViolation& violation = *violations.front();
  const std::string& image = formatter.getObject(violation.object).name;
  const OccurrenceCount total = sumOccurrences(violations);
  const auto [message, help] = describeImageViolation(violation, image);
  Finding finding = makeFindingAt(violation.kind, *violation.site, total.count, message,
                                  "in " + formatter.formatItem(violation.occurrences.example));
  finding.variable = image;
  const bool writes = violation.site->is<op::ImageWrite>();
  finding.participants = {
      formatter.makeParticipant(violation.occurrences.example, writes ? "write" : "read", *violation.site)};
  for (const ImageViolation* other : violations)
    addLocation(finding, other->site->getLocation());
  addNote(finding, formatter.describeAffectedItems(total.items));
  addHelp(finding, help);
  return finding;
}

} // namespace clsim
