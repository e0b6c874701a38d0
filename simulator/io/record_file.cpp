#include "simulator/io/record_file.hpp"

#include "clsim/error.hpp"

#include <charconv>
#include <memory>
#include <new>
#include <optional>

#include <fmt/core.h>
#include <zstd.h>

namespace clsim {
namespace {

std::string compress(std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context)
    throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0)
    throw std::bad_alloc();
  frame.resize(size);
  return frame;
}

/// Decompresses in chunks, because the size that a corrupt frame declares cannot be trusted.
std::optional<std::string> decompress(std::string_view frame) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context)
    throw std::bad_alloc();
  std::string bytes;
  std::string chunk(ZSTD_DStreamOutSize(), '\0');
  for (ZSTD_inBuffer input{frame.data(), frame.size(), 0};;) {
    ZSTD_outBuffer output{chunk.data(), chunk.size(), 0};
    const std::size_t pending = ZSTD_decompressStream(context.get(), &output, &input);
    bytes.append(chunk, 0, output.pos);
    if (pending == 0 && input.pos == input.size)
      return bytes;
    if (pending == 0 || ZSTD_isError(pending) != 0 || (input.pos == input.size && output.pos < output.size))
      return std::nullopt;
  }
}

struct RecordHeader {
  std::string_view tag;
  std::uint64_t number = 0;
};

/// Removes the line `TAG NUMBER` from the front of `remaining`, and parses it.
std::optional<RecordHeader> consumeRecordHeader(std::string_view& remaining) {
  const std::size_t spaceIndex = remaining.find(' ');
  const std::size_t end = remaining.find('\n');
  if (end == std::string_view::npos || spaceIndex > end)
    return std::nullopt;
  RecordHeader header{remaining.substr(0, spaceIndex)};
  const auto [stop, error] = std::from_chars(&remaining[spaceIndex + 1], &remaining[end], header.number);
  if (error != std::errc{} || stop != &remaining[end])
    return std::nullopt;
  remaining.remove_prefix(end + 1);
  return header;
}

} // namespace

bool RecordFormat::hasMagic(std::string_view bytes) const {
  return bytes.starts_with(magic) && bytes.substr(magic.size()).starts_with(' ');
}

std::string RecordFormat::encode(std::span<const Record> records) const {
  std::string body;
  for (const Record& record : records)
    body.append(fmt::format("{} {}\n", record.tag, record.bytes.size())).append(record.bytes).append("\n");
  return fmt::format("{} {}\n", magic, version) + compress(body);
}

std::vector<Record> RecordFormat::decode(std::string_view bytes, const std::string& name) const {
  if (!hasMagic(bytes))
    throw InputError(fmt::format("'{}' is not a {}", name, description));
  const auto makeCorruptionError = [&] {
    return InputError(fmt::format("the {} '{}' is damaged or truncated", description, name));
  };
  const std::optional<RecordHeader> fileHeader = consumeRecordHeader(bytes);
  if (!fileHeader || fileHeader->number == 0)
    throw makeCorruptionError();
  if (fileHeader->number > version)
    throw InputError(
        fmt::format("the {} '{}' has format {}, from a newer clsim; this one reads up to format {}",
                    description, name, fileHeader->number, version));
  const std::optional<std::string> body = decompress(bytes);
  if (!body)
    throw makeCorruptionError();

  std::vector<Record> records;
  for (std::string_view remaining = *body; !remaining.empty();) {
    const std::optional<RecordHeader> header = consumeRecordHeader(remaining);
    if (!header || header->number >= remaining.size())
      throw makeCorruptionError();
    records.push_back({std::string(header->tag), std::string(remaining.substr(0, header->number))});
    remaining.remove_prefix(header->number + 1);
  }
  return records;
}

} // namespace clsim
