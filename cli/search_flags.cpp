#include "cli/search_flags.hpp"

#include <cmath>

namespace clsim::cli {

void declareSearchLimits(CommandSyntax& syntax, SearchBudget& limits, std::string_view runsHelp) {
  syntax.add(
      "runs", "N", [&limits](const std::string& text) { limits.maxRunCount = parseCount(text, 1); },
      runsHelp);
  syntax.add(
      "time", "SECONDS",
      [&limits](const std::string& text) {
        const double seconds = parseReal(text);
        if (!std::isfinite(seconds) || seconds <= 0)
          throw InputError("expected a number of seconds above 0, not " + quote(text));
        limits.seconds = seconds;
      },
      "Stop after this long; the result then depends on the machine");
}

void OracleFlags::declareOptions(CommandSyntax& syntax) {
  syntax.add("reference", "KERNEL", referenceName_,
             "Report outputs that differ from those of this kernel in the same file");
  syntax.add(
      "tolerance", "X",
      [this](const std::string& text) {
        tolerance_ = parseReal(text);
        if (!(tolerance_ >= 0))
          throw InputError("expected a non-negative number, not " + quote(text));
      },
      "Maximum difference from the reference: relative, or absolute for values below 1");
}

ResultOracle OracleFlags::makeOracle(const LaunchRequest& request, const Program& program,
                                     const Baseline* baseline) const {
  if (referenceName_.empty() && tolerance_ != 0)
    throw InputError("--tolerance needs --reference");
  if (referenceName_.empty())
    return {};
  return {withErrorContext("--reference", [&] { return makeReference(request, program, referenceName_); }),
          tolerance_,
          {},
          baseline};
}

void declareShardOption(CommandSyntax& syntax, std::optional<Shard>& shard) {
  syntax.add(
      "shard", "I/N", [&shard](const std::string& text) { shard = parseShard(text); },
      "Run shard I of N, and print JSON for 'clsim merge'");
}

void validateShardOptions(const std::optional<Shard>& shard, const SearchBudget& limits, bool writesFiles) {
  if (shard && limits.seconds)
    throw InputError(
        "--shard cannot be combined with --time, since all shards need the same run count; use --runs");
  if (shard && writesFiles)
    throw InputError("--shard cannot write output files; pass those options to 'clsim merge' instead");
}

} // namespace clsim::cli
