#pragma once

#include "builtins/image_format.hpp"
#include "runtime/operations/memory.hpp"

namespace clsim {

/// Image reads and writes. Pixels are accessed like other global memory, so they are checked for races and
/// uninitialized values.
class Images {
public:
  Images(ObjectTable& objects, Memory& memory, ViolationReporter& reporter);

  /// Red, green, blue and alpha.
  using Color = std::array<Value, 4>;

  Color read(WorkItem& item, const op::ImageRead& site, const op::ImageRead::Operands<Value>& operands);
  void write(WorkItem& item, const op::ImageWrite& site, const op::ImageWrite::Operands<Value>& operands);
  /// The fast paths of read() and write(), for a valid access to one pixel. They return false in all other
  /// cases.
  bool tryFastRead(WorkItem& item, const op::ImageRead& site, const Word* operands, std::span<Word, 4> color);
  bool tryFastWrite(WorkItem& item, const op::ImageWrite& site, const Word* operands);

  [[nodiscard]] Word queryProperty(const op::ImageQuery& site, Word image) const;

private:
  class Access;
  /// The precomputed properties of an image that the fast path uses.
  struct FastPathView {
    const PixelCodec* codec = nullptr;
    Scalar texelType = Scalar::Float;
    unsigned pixelBytes = 0;
    FenceSpace space = ImageMemory;
    bool isArray = false;
    std::array<std::int64_t, 3> sizes{}; ///< This and `strides` are indexed by the kernel's coordinate.
    std::array<std::uint64_t, 3> strides{};
  };

  /// Returns the address of the pixel at `offset`, or null if the access needs the slow path.
  std::byte* checkPixelAccess(WorkItem& item, const ImageSite& site, Word image, std::uint64_t offset,
                              RaceMode mode);

  /// Returns the layout of `image`. OpenCL C has no image variables, so it is always one of the kernel's
  /// arguments.
  [[nodiscard]] const ImageLayout& getLayout(Word image) const { return *objects_[getObjectId(image)].image; }

  ObjectTable& objects_;
  Memory& memory_;
  ViolationReporter& reporter_;
  std::vector<FastPathView> views_; ///< Indexed by object id.
};

} // namespace clsim
