#pragma once

// Computes the hashes that identify a finding across runs and source edits, for baselines and deduplication.

#include "core/finding.hpp"
#include "core/signature.hpp"

#include <map>
#include <mutex>

namespace clsim {

/// The parts of a finding that its fingerprint depends on.
struct FingerprintKey {
  explicit FingerprintKey(const Finding& finding);

  FindingKind kind;
  SourceRange location; ///< Of the finding's anchor.
  std::string variable;
  std::string missingFlag; ///< The fence flag that a barrier lacks, for a data race.
  std::string action;      ///< Set for an `access-mode` finding, since one `+=` can violate either mode.

  friend auto operator<=>(const FingerprintKey&, const FingerprintKey&) = default;
};

/// Fingerprints the findings of one kernel. That scans the source, so results are cached for the many runs of
/// a search or a host program. Thread-safe.
class Fingerprinter {
public:
  Fingerprinter(const KernelSignature& kernel, const SourceFiles& sources)
      : kernel_(kernel), sources_(sources) {}

  /// Sets `finding.identities`. The fingerprint hashes the kind, the kernel name, the variable, the code on
  /// the anchor's line and the number of identical lines before it in the kernel. It excludes line numbers,
  /// file names and the example work-item.
  /// Also sets `finding.copyKeys`, which match other unrolled iterations and other uses of a macro.
  void assignFingerprint(Finding& finding);

private:
  struct CacheEntry {
    Identity identity;
    std::vector<std::uint64_t> copyKeys;
  };

  const KernelSignature& kernel_;
  const SourceFiles& sources_;
  std::mutex mutex_;
  std::map<FingerprintKey, CacheEntry> cache_;
};

/// Returns the identity of a finding about a host program. `cause` is hashed, so it must be the same in every
/// run.
Identity computeHostIdentity(const Finding& finding, std::string_view cause, const SourceFiles& sources);

/// Returns keys that match `finding` across launches, kernels and generated variants of its program. Each
/// hashes the code on one of its lines and on the two preceding lines. This scans the source.
std::vector<std::uint64_t> computeContextKeys(const Finding& finding, const SourceFiles& sources);

} // namespace clsim
