#include "simulator/coverage.hpp"

#include "clsim/error.hpp"
#include "runtime/launch_context.hpp"
#include "simulator/executable.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

/// Counts the blocks and branches of one execution.
class ProbeCounts : public ProbeSink {
public:
  void onExecutionStarted(const KernelModel& kernel) override { counts_.assign(kernel.sites.size(), {}); }

  bool onProbe(ItemId /*item*/, const op::Probe& site, Word left, Word /*right*/) override {
    std::vector<std::uint64_t>& counts = counts_[site.id];
    if (left >= counts.size())
      counts.resize(left + 1);
    ++counts[left];
    return true;
  }

  /// Returns how often the block at `site` was entered, or its branch took `edge`.
  [[nodiscard]] std::uint64_t getCount(const op::Probe& site, std::uint32_t edge = 0) const {
    return site.id < counts_.size() && edge < counts_[site.id].size() ? counts_[site.id][edge] : 0;
  }

private:
  std::vector<std::vector<std::uint64_t>> counts_; ///< Indexed by site id and edge.
};

void addEdgeCounts(std::vector<std::uint64_t>& total, std::span<const std::uint64_t> edgeCounts) {
  total.resize(std::max(total.size(), edgeCounts.size()));
  std::ranges::transform(edgeCounts, total, total.begin(), std::plus());
}

std::string formatBranchRecords(const Coverage::File& file) {
  std::string records;
  std::uint64_t edgeCount = 0;
  std::uint64_t takenCount = 0;
  std::map<std::uint32_t, unsigned> branchCountByLine;
  for (const auto& [position, edgeCounts] : file.branches) {
    const unsigned branchIndex = branchCountByLine[position.first]++;
    const bool isReached = std::ranges::any_of(edgeCounts, std::identity());
    for (std::size_t edge = 0; edge < edgeCounts.size(); ++edge, ++edgeCount) {
      records += fmt::format("BRDA:{},{},{},{}\n", position.first, branchIndex, edge,
                             isReached ? std::to_string(edgeCounts[edge]) : "-");
      takenCount += edgeCounts[edge] != 0 ? 1 : 0;
    }
  }
  return fmt::format("{}BRF:{}\nBRH:{}\n", records, edgeCount, takenCount);
}

/// Adds the line and branch `counts` of `kernel`, which must be instrumented, to `coverage`.
void addCounts(Coverage& coverage, const KernelModel& kernel, const ProbeCounts& counts) {
  // A line with several blocks, such as a loop header, gets the maximum of their counts.
  std::map<std::pair<SourceRange, std::uint32_t>, std::uint64_t> maxCountByLine;
  for (const op::Probe* site : kernel.sites.getSitesOfType<op::Probe>()) {
    for (const auto& [location, copyIndex] : site->lines) {
      std::uint64_t& maxCount = maxCountByLine[{location, copyIndex}];
      maxCount = std::max(maxCount, counts.getCount(*site));
    }
    std::vector<std::uint64_t> edgeCounts(site->successorCount);
    for (std::uint32_t edge = 0; edge < site->successorCount; ++edge)
      edgeCounts[edge] = counts.getCount(*site, edge);
    if (const SourceRange& location = site->getLocation(); !edgeCounts.empty())
      addEdgeCounts(coverage.files[location.file].branches[{location.line, location.column}], edgeCounts);
  }
  for (const auto& [line, count] : maxCountByLine)
    coverage.files[line.first.file].lines[line.first.line] += count;
}

void addAllKernels(const Program& program, Coverage& coverage) {
  for (const KernelSignature& kernel : program.getKernels()) {
    try {
      addCounts(coverage, program.getExecutable(kernel.name).getModel(), {});
    } catch (const Error&) {
      continue; // An unsupported kernel is rejected only if it is launched.
    }
  }
}

} // namespace

void Coverage::add(const Coverage& other) {
  for (const auto& [name, file] : other.files) {
    for (const auto& [line, count] : file.lines)
      files[name].lines[line] += count;
    for (const auto& [position, edgeCounts] : file.branches)
      addEdgeCounts(files[name].branches[position], edgeCounts);
  }
}

std::string Coverage::toLcov() const {
  std::string text;
  for (const auto& [name, file] : files) {
    text += fmt::format("TN:\nSF:{}\n{}", name, formatBranchRecords(file));
    for (const auto& [line, count] : file.lines)
      text += fmt::format("DA:{},{}\n", line, count);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", file.lines.size(),
                        std::ranges::count_if(file.lines, [](const auto& line) { return line.second != 0; }));
  }
  return text;
}

void measureCoverage(const Launch& launch, const RunOptions& options, const RunControl& control,
                     Coverage& coverage) {
  Launch instrumentedLaunch = launch;
  instrumentedLaunch.program = launch.program.withInstrumentation(Instrumentation::Coverage);
  RunOptions uncheckedOptions = options;
  uncheckedOptions.checks = CheckSet::makeNone();
  ProbeCounts counts;
  run(instrumentedLaunch, uncheckedOptions,
      {.control = control, .writeMode = WriteMode::Rollback, .probes = &counts});
  addCounts(coverage, instrumentedLaunch.program.getExecutable(launch.kernel).getModel(), counts);
  if (!instrumentedLaunch.program.getExecutable(launch.kernel).hasCoverage.exchange(true))
    addAllKernels(instrumentedLaunch.program, coverage);
}

} // namespace clsim
