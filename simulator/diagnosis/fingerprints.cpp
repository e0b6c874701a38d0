#include "simulator/diagnosis/fingerprints.hpp"

#include "core/code_lines.hpp"
#include "core/hasher.hpp"
#include "core/text.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

SourceRange getAnchor(const Finding& finding) {
  return finding.anchor.value_or(finding.locations.empty() ? SourceRange{} : finding.locations[0]);
}

/// Returns the lines of the file up to and including that of `location`, without comments or whitespace.
/// Empty if the source is unavailable.
std::vector<std::string> getNormalizedLinesUpTo(const SourceRange& location, const SourceFiles& sources) {
  const std::optional<std::string_view> line = findSourceLine(sources, location);
  if (!line)
    return {};
  return normalizeLines({sources.find(location.file)->second.data(), line->data() + line->size()});
}

/// Returns text that distinguishes findings on the same line. It is hashed into stored fingerprints.
std::string getDiscriminator(const FingerprintKey& key, const SourceFiles& sources) {
  std::string discriminator = fmt::format("{} ", getKindInfo(key.kind).name);
  if (!key.missingFlag.empty())
    return discriminator + key.missingFlag;
  discriminator += key.action;
  if (key.kind == FindingKind::Arithmetic)
    for (const std::string& operation :
         normalizeLines(getLineSuffix(sources, key.location).substr(0, key.location.length)))
      discriminator += operation;
  return discriminator + ' ' + key.variable;
}

Identity computeIdentity(Hasher hasher, std::string kernel, const SourceRange& location,
                         std::uint32_t firstLine, const SourceFiles& sources) {
  const std::vector<std::string> lines = getNormalizedLinesUpTo(location, sources);
  if (lines.empty()) { // Under `#line`, the numbers are those of the file that the text came from.
    hasher.add(location.line - std::min(location.line, firstLine));
  } else {
    hasher.add(lines.back());
    hasher.add(std::count(lines.begin() + std::min<std::size_t>(firstLine, lines.size()), lines.end(),
                          lines.back()));
  }
  constexpr std::size_t kMaxExcerptLength = 80;
  const std::string code = blankComments(findSourceLine(sources, location).value_or(""));
  return {std::move(kernel), fmt::format("{:016x}", hasher.getHash()),
          std::string(trim(trim(code).substr(0, kMaxExcerptLength)))};
}

/// Returns `line` without its digits, in which alone the iterations of a manually unrolled loop differ.
std::string removeDigits(std::string line) {
  std::erase_if(line, [](char c) { return c >= '0' && c <= '9'; });
  return line;
}

/// Returns the definition of the macro that is used at `location`, or an empty string.
std::string findMacroDefinition(const SourceRange& location, const SourceFiles& sources) {
  const std::string_view name = getLeadingIdentifier(getLineSuffix(sources, location));
  for (const auto& [file, text] : sources)
    for (std::size_t position = 0;
         !name.empty() && (position = findIdentifier(text, name, position)) != std::string::npos; ++position)
      if (trim(std::string_view(text).substr(0, position)).ends_with("define"))
        return std::string(
            trim(std::string_view(text).substr(position, text.find('\n', position) - position)));
  return {};
}

Identity computeKernelIdentity(const FingerprintKey& key, const KernelSignature& kernel,
                               const SourceFiles& sources) {
  Hasher hasher;
  hasher.add(kernel.name);
  hasher.add(getDiscriminator(key, sources));
  const SourceRange& location = key.location;
  const bool isInKernel =
      location.file == kernel.declaration.file && location.line >= kernel.declaration.line;
  return computeIdentity(hasher, kernel.name, location,
                         isInKernel ? std::max(kernel.declaration.line, 1U) - 1 : 0, sources);
}

std::uint64_t hashText(std::string_view text) {
  Hasher hasher;
  hasher.add(text);
  return hasher.getHash();
}

std::vector<std::uint64_t> computeCopyKeys(const FingerprintKey& key, const SourceFiles& sources) {
  std::vector<std::uint64_t> keys;
  const std::string discriminator = removeDigits(getDiscriminator(key, sources)) + key.variable;
  if (const std::string macro = findMacroDefinition(key.location, sources); !macro.empty())
    keys.push_back(hashText(discriminator + macro));
  // All barrier calls have the same text, so their line is not a copy key.
  const bool isBarrier = !key.missingFlag.empty() || key.kind == FindingKind::BarrierDivergence;
  if (const std::vector<std::string> lines = getNormalizedLinesUpTo(key.location, sources);
      !lines.empty() && !isBarrier)
    keys.push_back(hashText(discriminator + removeDigits(lines.back())));
  return keys;
}

} // namespace

FingerprintKey::FingerprintKey(const Finding& finding)
    : kind(finding.kind), location(getAnchor(finding)), variable(finding.variable),
      missingFlag(getDetails<RaceDetails>(finding).missingFlag),
      action(kind == FindingKind::AccessMode && !finding.participants.empty() ? finding.participants[0].action
                                                                              : "") {}

void Fingerprinter::assignFingerprint(Finding& finding) {
  const FingerprintKey key(finding);
  const std::scoped_lock guard(mutex_);
  const auto [entry, isNew] = cache_.try_emplace(key);
  if (isNew)
    entry->second = {computeKernelIdentity(key, kernel_, sources_), computeCopyKeys(key, sources_)};
  finding.identities = {entry->second.identity};
  finding.copyKeys = entry->second.copyKeys;
}

Identity computeHostIdentity(const Finding& finding, std::string_view cause, const SourceFiles& sources) {
  Hasher hasher;
  hasher.add(getKindInfo(finding.kind).name);
  hasher.add(cause);
  Identity identity = computeIdentity(hasher, {}, getAnchor(finding), 0, sources);
  if (identity.line.empty())
    identity.line = finding.message.substr(0, finding.message.find('\n'));
  return identity;
}

std::vector<std::uint64_t> computeContextKeys(const Finding& finding, const SourceFiles& sources) {
  constexpr std::size_t kContextLineCount = 3;
  std::vector<std::uint64_t> keys;
  const std::string discriminator = getDiscriminator(FingerprintKey(finding), sources);
  std::vector<SourceRange> locations = finding.locations;
  if (!getDetails<RaceDetails>(finding).missingFlag.empty()) {
    locations = {getAnchor(finding)};
    if (const std::string macro = findMacroDefinition(locations[0], sources); !macro.empty())
      keys.push_back(hashText(discriminator + macro));
  }
  for (const SourceRange& location : locations) {
    std::vector<std::string> lines = getNormalizedLinesUpTo(location, sources);
    std::erase(lines, "");
    Hasher hasher;
    hasher.add(discriminator);
    for (const std::string& line : std::span(lines).last(std::min(lines.size(), kContextLineCount)))
      hasher.add(removeDigits(line));
    if (lines.empty())
      hasher.add(fmt::format("{}:{}", location.file, location.line));
    keys.push_back(hasher.getHash());
  }
  return keys;
}

} // namespace clsim
