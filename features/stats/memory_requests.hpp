#pragma once

// Counts the bank conflicts in local memory and the transactions in global memory, per source line.

#include "features/stats/statistics.hpp"
#include "runtime/observer.hpp"

#include <map>
#include <unordered_map>
#include <vector>

namespace clsim {

/// The counters of each source line, indexed by any site on that line.
class SiteStatistics {
public:
  LineStatistics& operator[](const Site* site) {
    LineStatistics*& cached = linesBySite_[site];
    if (const SourceRange& location = site->getLocation(); cached == nullptr)
      cached =
          &lines.try_emplace({location.file, location.line}, LineStatistics{location.file, location.line})
               .first->second;
    return *cached;
  }

  std::map<std::pair<std::string, std::uint32_t>, LineStatistics> lines; ///< By file name and line number.

private:
  std::unordered_map<const Site*, LineStatistics*> linesBySite_;
};

/// Groups the accesses of each warp step into requests, and counts their bank conflicts and transactions.
class MemoryRequestCounter final : public Observer {
public:
  explicit MemoryRequestCounter(SiteStatistics& sites) : statistics_(sites) {}

  void onAccess(const Access& access) override;
  /// Counts the accesses of the current warp step. Must also be called after the run.
  void flushStep();

private:
  std::vector<Access> stepAccesses_;
  SiteStatistics& statistics_;
};

} // namespace clsim
