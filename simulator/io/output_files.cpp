#include "simulator/io/output_files.hpp"

#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>

namespace clsim {

void OutputFiles::add(std::string flag, std::string path, std::string_view allowedExtensions) {
  std::erase_if(outputs_, [&](const Output& output) { return output.flag == flag; });
  if (!path.empty())
    outputs_.push_back({std::move(flag), std::move(path), allowedExtensions});
}

void OutputFiles::protectExtension(const std::string& path) {
  if (std::string extension = getExtension(path); !extension.empty())
    protectedExtensions_.insert(std::move(extension));
}

void OutputFiles::check() const {
  for (const Output& output : outputs_)
    withErrorContext(output.flag, [&] { checkOutput(output); });
}

void OutputFiles::checkOutput(const Output& output) const {
  namespace fs = std::filesystem;
  const std::string& path = output.path;
  checkWritable(path);
  std::error_code error;
  if (fs::is_other(path, error) || (findDescriptor(path) && !isInputFile(path)))
    return;
  for (const Output& earlier : std::span(outputs_.data(), &output))
    if (fs::weakly_canonical(fs::absolute(earlier.path), error) ==
        fs::weakly_canonical(fs::absolute(path), error))
      throw InputError(fmt::format("'{}' is also the output of {}", path, earlier.flag));
  if (!fileExists(path))
    return;
  std::string magic(16, '\0');
  std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
  const bool refreshesBaseline = output.flag == "--write-baseline" && magic.starts_with("clsim-baseline");
  if (isInputFile(path) && !refreshesBaseline)
    throw InputError(fmt::format("'{}' is an input of this command, and will not be overwritten", path));
  const std::string extension = getExtension(fs::weakly_canonical(path, error).native());
  const bool isProgram = magic.starts_with("\177ELF") || magic.starts_with("#!");
  if (isProgram || (protectedExtensions_.contains(extension) && fs::file_size(path, error) != 0 &&
                    std::ranges::count(split(output.allowedExtensions, " "), extension) == 0))
    throw InputError(fmt::format("'{}' is {}, and will not be overwritten; did you omit the output's name?",
                                 path, isProgram ? "a program" : "a " + extension + " file"));
}

} // namespace clsim
