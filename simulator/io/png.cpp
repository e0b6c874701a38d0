#include "simulator/io/png.hpp"

#include "clsim/error.hpp"
#include "simulator/parsing/value_parser.hpp"

#include <png.h>

namespace clsim {
namespace {

[[noreturn]] void throwPngError(const char* reason) {
  throw InputError(std::string("not a usable PNG: ") + reason);
}

void handlePngError(png_structp /*png*/, const char* reason) {
  throwPngError(reason);
}

void ignorePngWarning(png_structp /*png*/, const char* /*warning*/) {}

// libpng's simplified API is not used, because it multiplies or divides 16-bit colors by their alpha.

/// Owns libpng's state for reading or writing one file.
struct PngState {
  using Destroy = void (*)(png_structpp, png_infopp);

  PngState(decltype(&png_create_read_struct) create, Destroy destroyState)
      : png(create(PNG_LIBPNG_VER_STRING, nullptr, handlePngError, ignorePngWarning)), destroy(destroyState) {
    if (header == nullptr)
      throw std::bad_alloc();
  }
  ~PngState() { destroy(&png, &header); }
  PngState(const PngState&) = delete;
  PngState& operator=(const PngState&) = delete;

  png_structp png;
  png_infop header = png_create_info_struct(png);
  Destroy destroy;
};

} // namespace

PngImage decodePng(std::string_view bytes, bool allows16Bit) {
  const PngState decoder(png_create_read_struct, [](png_structpp png, png_infopp header) {
    png_destroy_read_struct(png, header, nullptr);
  });
  png_set_read_fn(decoder.png, &bytes, [](png_structp self, png_bytep target, std::size_t size) {
    std::string_view& remaining = *static_cast<std::string_view*>(png_get_io_ptr(self));
    if (remaining.size() < size)
      throwPngError("it is truncated");
    remaining.remove_prefix(remaining.copy(reinterpret_cast<char*>(target), size));
  });
  png_read_info(decoder.png, decoder.header);
  PngImage image{png_get_image_width(decoder.png, decoder.header),
                 png_get_image_height(decoder.png, decoder.header),
                 allows16Bit && png_get_bit_depth(decoder.png, decoder.header) == 16};
  png_set_expand(decoder.png);
  png_set_gray_to_rgb(decoder.png);
  png_set_add_alpha(decoder.png, 0xFFFF, PNG_FILLER_AFTER);
  (image.is16Bit ? png_set_swap : png_set_scale_16)(decoder.png);

  const TypeRef pixelType = makeVectorType(image.is16Bit ? Scalar::UShort : Scalar::UChar, 4);
  image.pixels.resize(getBufferSize(image.width * image.height, *pixelType));
  std::vector<png_bytep> rows;
  for (std::uint64_t row = 0; row < image.height; ++row)
    rows.push_back(reinterpret_cast<png_bytep>(&image.pixels[row * image.width * pixelType->size]));
  png_read_image(decoder.png, rows.data());
  return image;
}

std::string encodePng(const PngImage& image) {
  std::string file;
  const PngState encoder(png_create_write_struct, png_destroy_write_struct);
  const auto append = [](png_structp self, png_bytep bytes, std::size_t size) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(reinterpret_cast<char*>(bytes), size);
  };
  png_set_write_fn(encoder.png, &file, append, [](png_structp /*flushed*/) {});
  png_set_IHDR(encoder.png, encoder.header, static_cast<png_uint_32>(image.width),
               static_cast<png_uint_32>(image.height), image.is16Bit ? 16 : 8,
               image.isGray ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_sRGB(encoder.png, encoder.header, PNG_sRGB_INTENT_PERCEPTUAL);
  png_write_info(encoder.png, encoder.header);
  png_set_swap(encoder.png);
  const std::size_t rowBytes = image.pixels.size() / image.height;
  for (std::uint64_t row = 0; row < image.height; ++row)
    png_write_row(encoder.png, reinterpret_cast<png_const_bytep>(&image.pixels[row * rowBytes]));
  png_write_end(encoder.png, nullptr);
  return file;
}

} // namespace clsim
