#include "frontend/spirv/translator.hpp"

#include "clsim/error.hpp"
#include "core/environment.hpp"
#include "core/text.hpp"
#include "frontend/spirv/framing.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/raw_ostream.h>

#include <fmt/ranges.h>
#include <sys/resource.h>

namespace clsim::spirv {
namespace {

constexpr llvm::StringLiteral kSpecializeOption = "-specialize=";
constexpr const char* kTranslatorVariable = "CLSIM_SPIRV_TRANSLATOR";
constexpr int kMinTranslatorVersion = 15;

// A corrupt module can make the translator loop forever, or allocate unbounded memory.
constexpr rlim_t kBaseCpuSeconds = 5;
constexpr rlim_t kBytesPerExtraSecond = 1U << 16U;
constexpr rlim_t kMaxMemoryBytes = rlim_t{4} << 30U;

/// Returns the path of the translator. Searches only versions up to clsim's LLVM version, because LLVM cannot
/// read newer bitcode.
std::optional<std::string> findTranslator() {
  std::vector<std::string> names;
  for (int version = LLVM_VERSION_MAJOR; version >= kMinTranslatorVersion; --version)
    names.push_back(fmt::format("llvm-spirv-{}", version));
  names.emplace_back("llvm-spirv");
  if (const char* configuredName = std::getenv(kTranslatorVariable);
      configuredName != nullptr && *configuredName != '\0')
    names = {configuredName};
  for (const std::string& name : names)
    if (const auto path = llvm::sys::findProgramByName(name); path && llvm::sys::fs::can_execute(*path))
      return *path;
  return std::nullopt;
}

class TempFile {
public:
  explicit TempFile(std::string_view bytes = {}) {
    int descriptor = -1;
    std::error_code error = llvm::sys::fs::createTemporaryFile("clsim", "", descriptor, path_);
    if (!error) {
      remover_.setFile(path_);
      llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
      stream << bytes;
      stream.close();
      error = stream.error();
      stream.clear_error();
    }
    if (error)
      throw Unsupported("clsim cannot write a temporary file for the SPIR-V translator: " + error.message());
  }

  [[nodiscard]] llvm::StringRef getPath() const { return path_; }
  [[nodiscard]] std::string read() const {
    const auto buffer = llvm::MemoryBuffer::getFile(path_);
    return buffer ? (*buffer)->getBuffer().str() : "";
  }

private:
  llvm::SmallString<64> path_;
  llvm::FileRemover remover_;
};

/// Throws the error that the translator's `errorOutput` indicates. Omits the output of a crash, which differs
/// between machines and is of no use to the user.
[[noreturn]] void throwTranslationError(const std::string& name, llvm::StringRef errorOutput) {
  const bool crashed = errorOutput.contains("Assertion") || errorOutput.contains("Stack dump") ||
                       errorOutput.contains("UNREACHABLE") || errorOutput.contains("terminate called") ||
                       errorOutput.trim().empty();
  const llvm::StringRef cause = errorOutput.trim().split('\n').first.split(" [Src:").first.trim();
  if (errorOutput.contains_insensitive("unsupported SPIR-V version") ||
      errorOutput.contains("uses unknown extension") || errorOutput.contains("uses extension"))
    throw Unsupported(fmt::format("'{}' needs a newer SPIR-V translator: {}", name, cause.str()));
  throw UnreadableModuleError(fmt::format("'{}' is damaged, or needs a newer SPIR-V translator{}", name,
                                          crashed ? "" : ": " + cause.str()));
}

/// Runs the translator on `module`, and returns its standard output.
std::string runTranslator(std::string_view module, const std::string& name,
                          std::vector<std::string> options) {
  if (!isModule(module))
    throw InputError(fmt::format("'{}' is not SPIR-V: it does not begin with the magic number", name));
  if (!isComplete(module))
    throw InputError(fmt::format("'{}' is damaged: it is truncated, or was modified as a text file", name));
  const std::optional<std::string> translator = findTranslator();
  if (!translator)
    throw Unsupported(fmt::format("clsim needs Khronos's translator to read SPIR-V, but it was not found: "
                                  "install llvm-spirv-{} or a later "
                                  "one up to {}, or set {} to its path",
                                  kMinTranslatorVersion, LLVM_VERSION_MAJOR, kTranslatorVariable));

  const TempFile input(module);
  const TempFile output;
  const TempFile errorOutput;
  std::vector<llvm::StringRef> argv{*translator, input.getPath()};
  argv.insert(argv.end(), options.begin(), options.end());
  // A sanitizer runtime that a host program preloads could not start under the memory limit.
  const std::vector<std::string> environment = buildEnvironment({{"LD_PRELOAD", ""}});
  std::string failure;
  const llvm::sys::ProcessInfo child =
      llvm::sys::ExecuteNoWait(*translator, argv, llvm::to_vector_of<llvm::StringRef>(environment),
                               {llvm::StringRef(), output.getPath(), errorOutput.getPath()}, 0, &failure);
  if (child.Pid == llvm::sys::ProcessInfo::InvalidPid)
    throw Unsupported(fmt::format("clsim cannot start {}: {}", *translator, failure));
  // Does not use LLVM's timeout, which would replace a host program's SIGALRM handler.
  for (const auto& [resource, maxValue] :
       {std::pair(RLIMIT_CPU, kBaseCpuSeconds + module.size() / kBytesPerExtraSecond),
        {RLIMIT_AS, kMaxMemoryBytes},
        {RLIMIT_CORE, 0}}) {
    const rlimit limit{maxValue, maxValue};
    prlimit(child.Pid, resource, &limit, nullptr);
  }
  // If the host program reaps child processes itself, the exit status is lost, and only the output indicates
  // success.
  const int status = llvm::sys::Wait(child, std::nullopt).ReturnCode;
  std::string outputText = output.read();
  if (status != 0 && (outputText.empty() || !errorOutput.read().empty()))
    throwTranslationError(name, errorOutput.read());
  return outputText;
}

} // namespace

bool isModule(std::string_view bytes) {
  return bytes.starts_with("\x03\x02\x23\x07") || bytes.starts_with("\x07\x23\x02\x03");
}

bool hasTranslator() {
  return findTranslator().has_value();
}

std::string Specialization::toOption() const {
  return fmt::format("{}{}:i{}:{}", kSpecializeOption.data(), id, 8 * bytes, bits);
}

std::optional<Specialization> Specialization::fromOption(std::string_view option) {
  llvm::StringRef remainder(option);
  if (!remainder.consume_front(kSpecializeOption))
    return std::nullopt;
  Specialization value;
  unsigned width = 0;
  if (remainder.consumeInteger(10, value.id) || !remainder.consume_front(":i") ||
      remainder.consumeInteger(10, width) || !remainder.consume_front(":") ||
      remainder.getAsInteger(10, value.bits))
    throw InputError(fmt::format("'{}' is malformed; --specialize sets a specialization constant", option));
  value.bytes = width / 8;
  return value;
}

std::map<std::uint32_t, unsigned> listSpecializationConstants(std::string_view module,
                                                              const std::string& name) {
  const std::string listing = runTranslator(module, name, {"--spec-const-info"});
  const llvm::Regex rowPattern("id = ([0-9]+), size in bytes = ([0-9]+)");
  std::map<std::uint32_t, unsigned> sizes;
  for (const std::string_view line : splitLines(listing)) {
    llvm::SmallVector<llvm::StringRef, 3> fields;
    if (std::uint32_t id = 0; rowPattern.match(line, &fields) && llvm::to_integer(fields[1], id))
      llvm::to_integer(fields[2], sizes[id]);
  }
  return sizes;
}

std::string translate(std::string_view module, const std::string& name,
                      const std::map<std::uint32_t, Specialization>& values) {
  std::vector<std::string> options{"-r", "--spirv-target-env=CL2.0", "-o", "-"};
  if (!values.empty()) {
    const std::map<std::uint32_t, unsigned> sizes = listSpecializationConstants(module, name);
    std::vector<std::string> assignments;
    for (const auto& [id, value] : values) {
      if (!sizes.contains(id))
        throw InputError(fmt::format(
            "'{}' has no specialization constant {}{}", name, id,
            sizes.empty() ? ", nor any other"
                          : fmt::format("; its ids are {}", fmt::join(llvm::make_first_range(sizes), ", "))));
      if (sizes.at(id) != value.bytes)
        throw InputError(fmt::format("specialization constant {} of '{}' has {} bits, and its value has {}",
                                     id, name, 8 * sizes.at(id), 8 * value.bytes));
      assignments.push_back(value.toOption().substr(kSpecializeOption.size()));
    }
    options.push_back("--spec-const=" + llvm::join(assignments, " "));
  }
  return runTranslator(module, name, std::move(options));
}

} // namespace clsim::spirv
