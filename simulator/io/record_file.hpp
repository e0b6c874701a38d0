#pragma once

// A versioned, compressed container of tagged records, for files such as saved runs.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

struct Record {
  std::string tag; ///< Contains no spaces.
  std::string bytes;
};

/// A file format of clsim: the line `MAGIC VERSION`, then one Zstandard frame with a checksum. In that, each
/// record is the line `TAG LENGTH`, its bytes and a newline.
struct RecordFormat {
  std::string_view magic;       ///< "clsim-run"
  std::string_view description; ///< "saved run", for messages.
  unsigned version = 1;         ///< The version that is written, and the newest that is read.

  [[nodiscard]] bool hasMagic(std::string_view bytes) const;
  [[nodiscard]] std::string encode(std::span<const Record> records) const;
  /// Returns the records in `bytes`. Throws InputError, naming the file `name`, if they have another format
  /// or a newer version, or are corrupt.
  [[nodiscard]] std::vector<Record> decode(std::string_view bytes, const std::string& name) const;
};

} // namespace clsim
