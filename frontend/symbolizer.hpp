#pragma once

#include "clsim/location.hpp"

#include <cstdint>
#include <memory>
#include <string>

namespace clsim {

/// Maps machine code addresses to source lines, using the debug information of the binary.
class Symbolizer {
public:
  Symbolizer();
  ~Symbolizer();
  Symbolizer(const Symbolizer&) = delete;
  Symbolizer& operator=(const Symbolizer&) = delete;

  /// Returns the inline stack at `address` in `binary`, innermost function first. An unknown name is empty,
  /// and an unknown line is 0.
  CallStack symbolize(const std::string& binary, std::uint64_t address);

private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

} // namespace clsim
