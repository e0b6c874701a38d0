#pragma once

// Parses the `--arg` values of images and samplers, and converts images to PNG.

#include "core/nd_range.hpp"
#include "runtime/argument.hpp"
#include "simulator/parsing/value_parser.hpp"
#include "simulator/report/buffer_view.hpp"

#include <string>
#include <string_view>

namespace clsim {

/// Parses `image[:SIZE][:FORMAT][:CONTENTS]`, or `@FILE` alone. Throws InputError.
ImageArgument parseImage(std::string_view text, ImageShape shape, const ValueContext& context);
/// Returns the default value of an image argument: one pixel for each work-item of `range`.
std::string getDefaultImageValue(ImageShape shape, const NDRange& range);

/// Parses a list of keywords such as `linear,repeat,normalized`. Throws InputError.
Sampler parseSampler(std::string_view text);

/// Returns the storage type of one pixel, named after `format`.
TypeRef getPixelType(ImageFormat format);

/// Encodes an image as a PNG, with its slices or layers stacked vertically. Throws InputError if `buffer` is
/// not an image.
std::string encodePng(const BufferView& buffer);

} // namespace clsim
