#pragma once

// Validates a command's output paths, so that it never overwrites an input.

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// The files that a command will write.
class OutputFiles {
public:
  /// Registers `path` as the output of `flag`, replacing any earlier one. `allowedExtensions` lists,
  /// separated by spaces, the protected extensions that this output may overwrite: ".clrun".
  void add(std::string flag, std::string path, std::string_view allowedExtensions = {});
  /// Treats every file with the extension of `path` as a possible input.
  void protectExtension(const std::string& path);

  /// Throws InputError if an output cannot be written, is named twice, or would replace an input. An existing
  /// file with a protected extension counts as an input: in `--junit *.toml`, the shell's first match becomes
  /// the output. Call this before the work, and again before writing if the work may have read more files.
  void check() const;

private:
  struct Output {
    std::string flag;
    std::string path;
    std::string_view allowedExtensions;
  };

  void checkOutput(const Output& output) const;

  std::vector<Output> outputs_;
  std::set<std::string> protectedExtensions_ = {
      ".cl", ".clcpp", ".clh", ".ocl", ".opencl", ".h",     ".hpp",   ".inc", ".c",   ".cc",  ".cpp",
      ".py", ".sh",    ".spv", ".sim", ".toml",   ".clrun", ".clrec", ".npy", ".csv", ".tsv", ".png"};
};

} // namespace clsim
