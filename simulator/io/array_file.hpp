#pragma once

#include "simulator/report/buffer_view.hpp"

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// Reads and writes array files. The extension selects the format: `.npy`, `.csv`, `.tsv` or `.txt`, else raw
/// bytes.
namespace clsim {

/// Returns the contents of `path` as elements of `elementType`. Throws InputError, naming the invalid line or
/// element.
std::vector<std::byte> readArrayFile(const std::string& path, const TypeRef& elementType);

/// Encodes `buffer` in the format that the extension of `path` selects. An image may also be a `.png`.
std::string encodeArrayFile(const std::string& path, const BufferView& buffer);

/// One number of a `.csv`, `.tsv` or `.txt` file.
struct TableCell {
  std::string_view text;
  std::uint64_t line = 0;
};
bool isTextTable(const std::string& path);
/// Returns the cells of `text` in row-major order, without the header and comments. Throws InputError.
std::vector<TableCell> parseTable(std::string_view text, const std::string& path);

} // namespace clsim
