#include "simulator/verdict/baseline.hpp"

#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/text.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

constexpr std::string_view kBaselineMagic = "clsim-baseline";
constexpr std::uint64_t kBaselineVersion = 1;
constexpr std::string_view kHostName = "(host)";
constexpr std::size_t kFingerprintDigits = 16;

} // namespace

Baseline Baseline::read(const std::string& path) {
  const std::string contents = readTextFile(path);
  Baseline baseline;
  bool hasHeader = false;
  for (unsigned lineNumber = 0; const std::string_view line : splitLines(contents))
    withErrorContext(fmt::format("{}:{}", path, ++lineNumber), [&] {
      const std::vector<std::string_view> tokens = splitAtWhitespace(line.substr(0, line.find('#')));
      if (tokens.size() == 2 && tokens[0] == kBaselineMagic) {
        if (parseCount(tokens[1], 1) > kBaselineVersion)
          throw InputError(fmt::format("the baseline has version {}, and this clsim reads up to {}",
                                       tokens[1], kBaselineVersion));
        hasHeader = true;
      } else if (!tokens.empty()) {
        const std::string fingerprint = toLowerCase(tokens.back());
        if (tokens.size() != 4 || fingerprint.size() != kFingerprintDigits ||
            fingerprint.find_first_not_of("0123456789abcdef") != std::string::npos)
          throw InputError(quote(trim(line)) +
                           " is not KERNEL KIND SEVERITY FINGERPRINT, as --write-baseline writes it");
        const auto severity = static_cast<Severity>(parseChoice(tokens[2], "warning|error"));
        baseline.entries_[fingerprint] = {std::string(tokens[0]), severity, std::string(trim(line))};
      }
    });
  if (!hasHeader)
    throw InputError(fmt::format("'{}' is not a baseline: it lacks the line '{} {}'", path, kBaselineMagic,
                                 kBaselineVersion));
  return baseline;
}

std::string Baseline::toText() const {
  std::string text = fmt::format("{} {}\n", kBaselineMagic, kBaselineVersion);
  for (const std::string& line : getLines())
    text += line + '\n';
  return text;
}

void Baseline::addEntry(const std::string& fingerprint, Entry entry) {
  if (const auto [existing, isNew] = entries_.try_emplace(fingerprint, entry);
      !isNew && existing->second.severity < entry.severity)
    existing->second = std::move(entry);
}

void Baseline::add(const Finding& finding) {
  for (const Identity& identity : finding.identities) {
    const std::string kernel(identity.kernel.empty() ? kHostName : identity.kernel);
    addEntry(identity.fingerprint,
             {kernel, finding.severity,
              fmt::format("{} {} {} {}{}", kernel, getName(identity.secondaryKind.value_or(finding.kind)),
                          getName(finding.severity), identity.fingerprint,
                          identity.line.empty() ? "" : "  # " + escapeControlCharacters(identity.line))});
  }
}

void Baseline::add(const Baseline& other) {
  for (const auto& [fingerprint, entry] : other.entries_)
    addEntry(fingerprint, entry);
}

bool Baseline::contains(const Finding& finding) const {
  const auto hasEntry = [&](const std::string& fingerprint) {
    const auto entry = entries_.find(fingerprint);
    return entry != entries_.end() && entry->second.severity >= finding.severity;
  };
  return !finding.identities.empty() &&
         std::ranges::all_of(finding.identities, [&](const Identity& identity) {
           return identity.secondaryKind || hasEntry(identity.fingerprint) ||
                  hasEntry(identity.previousFingerprint);
         });
}

void Baseline::remove(const Finding& finding) {
  for (const Identity& identity : finding.identities) {
    entries_.erase(identity.fingerprint);
    entries_.erase(identity.previousFingerprint);
  }
}

std::vector<std::string> Baseline::getLines(std::string_view kernel) const {
  std::vector<std::string> lines;
  for (const auto& [fingerprint, entry] : entries_)
    if (kernel.empty() || entry.kernel == kernel)
      lines.push_back(entry.line);
  std::ranges::sort(lines);
  return lines;
}

} // namespace clsim
