#pragma once

#include "core/operations.hpp"
#include "runtime/checks/violation.hpp"

namespace clsim {

/// A read or write of an image that OpenCL leaves undefined.
struct ImageViolation : Violation {
  enum class Error : std::uint8_t {
    OutOfBounds,
    WrongType,
    FilteredIntegers,
    IntegerCoordinates,
    UnnormalizedRepeat,
    BlockOfWidePixels,
  };

  Error error;
  ObjectId object;
  const ImageLayout* layout;
  std::array<double, 3> coordinates;

  [[nodiscard]] const ImageSite& getImageSite() const { return static_cast<const ImageSite&>(*site); }
  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& formatter) const;
  static Finding buildFinding(const DiagnosticFormatter& formatter,
                              ViolationGroup<ImageViolation> violations);
};

} // namespace clsim
