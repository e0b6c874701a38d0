#pragma once

// Reads, matches and writes the files of `--baseline` and `--write-baseline`.

#include "core/finding.hpp"

#include <map>
#include <span>

namespace clsim {

/// The set of known findings, by fingerprint. Its file has one line for each, sorted to give small diffs.
class Baseline {
public:
  /// Parses the baseline file at `path`. Throws InputError, naming the file and the line.
  static Baseline read(const std::string& path);
  [[nodiscard]] std::string toText() const;

  void add(const Finding& finding);
  void add(const Baseline& other);
  /// Whether every fingerprint of `finding` has an entry, except secondary ones. A warning's entry does not
  /// match an error.
  [[nodiscard]] bool contains(const Finding& finding) const;
  /// Removes the entries that match `finding`.
  void remove(const Finding& finding);
  /// Returns the sorted lines of the entries; only those of `kernel`, unless that is empty.
  [[nodiscard]] std::vector<std::string> getLines(std::string_view kernel = {}) const;

private:
  struct Entry {
    std::string kernel;
    Severity severity = Severity::Error;
    std::string line;
  };

  void addEntry(const std::string& fingerprint, Entry entry);

  std::map<std::string, Entry> entries_;
};

} // namespace clsim
