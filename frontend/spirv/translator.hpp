#pragma once

// Runs Khronos's translator, which converts SPIR-V to LLVM bitcode. It is a child process, so that only
// SPIR-V input requires it, and so that a corrupt module cannot crash clsim.

#include "clsim/error.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace clsim::spirv {

/// The translator failed, because of either a corrupt module or a translator bug.
class UnreadableModuleError : public InputError {
public:
  using InputError::InputError;
};

/// Returns whether `bytes` starts with the SPIR-V magic number.
bool isModule(std::string_view bytes);

/// The highest N such that every supported translator can read SPIR-V 1.N.
inline constexpr unsigned kMaxMinorVersion = 4;

bool hasTranslator();

/// A value for a specialization constant. It is encoded as a build option, so that it is saved with the
/// program.
struct Specialization {
  std::uint32_t id = 0;
  unsigned bytes = 0;
  std::uint64_t bits = 0;

  [[nodiscard]] std::string toOption() const;
  /// Returns nullopt if `option` is not a specialization. Throws InputError if it is a malformed one.
  static std::optional<Specialization> fromOption(std::string_view option);
};

/// Returns the size in bytes of each specialization constant of `module`, keyed by id. Like translate(),
/// throws InputError if the module is unreadable, and Unsupported if no translator is installed.
std::map<std::uint32_t, unsigned> listSpecializationConstants(std::string_view module,
                                                              const std::string& name);

/// Returns bitcode that calls the built-ins of OpenCL C 2.0. `name` identifies the module in error messages.
std::string translate(std::string_view module, const std::string& name,
                      const std::map<std::uint32_t, Specialization>& values);

} // namespace clsim::spirv
