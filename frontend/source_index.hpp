#pragma once

#include "clsim/location.hpp"
#include "core/data_type.hpp"

#include <nlohmann/json_fwd.hpp>

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace clang {
class ASTConsumer;
} // namespace clang

namespace clsim {

/// Maps debug locations to information that only the AST has: the extent and text of each expression, and
/// struct padding.
class SourceIndex {
public:
  /// What the code at a debug location does with an expression. One location may have an entry for each role.
  enum class Role : std::uint8_t { Read, Written, Called, Computed, Declared, Returning };

  struct Entry {
    SourceRange range;
    std::string text;
  };

  /// Returns an AST consumer that adds a translation unit to this index.
  std::unique_ptr<clang::ASTConsumer> createIndexer();

  /// Returns the expression with `role` whose code has the debug `location`, or null. Declarations are looked
  /// up by line and `name`, because debug information has no column for them.
  [[nodiscard]] const Entry* find(Role role, const SourceRange& location, const std::string& name = {}) const;
  /// The padding of larger structs is not indexed.
  static constexpr std::uint64_t kMaxStructBytes = 1U << 20U;
  /// Records the `padding` mask of a struct whose uses have no known source locations.
  void addPadding(const std::vector<bool>& padding);
  /// The byte range of a struct member.
  struct Member {
    std::uint64_t offset;
    std::uint64_t size;
  };
  /// Returns the padding mask of the struct of `size` bytes that is copied at `location`. A macro may copy
  /// several structs at one location; `members`, if not empty, distinguishes them.
  [[nodiscard]] std::vector<bool> findPadding(const SourceRange& location, std::uint64_t size,
                                              std::span<const Member> members) const;

  /// Serialization for the disk cache, whose entries are read only by the same build of clsim.
  // NOLINTBEGIN(readability-identifier-naming): the library's names.
  friend void to_json(nlohmann::json& json, const SourceIndex& index);
  friend void from_json(const nlohmann::json& json, SourceIndex& index);
  // NOLINTEND(readability-identifier-naming)

private:
  class Indexer;
  using Key = std::tuple<std::uint32_t, std::uint32_t, Role, std::string>;

  static Key makeKey(Role role, const SourceRange& location, const std::string& name);

  std::map<Key, Entry> entries_;
  /// The padding masks of structs, keyed by size and by each location of use. The entry for line 0 has the
  /// masks of all locations.
  std::map<std::pair<std::uint64_t, SourceRange>, std::set<std::vector<bool>>> padding_;
};

} // namespace clsim
