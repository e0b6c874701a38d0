#pragma once

// A Finding describes one bug in a kernel or host program, as data. Text, JSON and SARIF are rendered from
// it.

#include "clsim/location.hpp"

#include <optional>
#include <span>
#include <string_view>
#include <variant>

namespace clsim {

enum class FindingKind : std::uint8_t {
  DataRace,
  BarrierDivergence,
  Deadlock,
  OutOfBounds,
  Uninitialized,
  Misaligned,
  AccessMode,
  AsyncCopy,
  Arithmetic,
  StepLimit,
  ScheduleDependent,
  Api,
  QueueRace,
  Assumption,
  HostRace,
  ArgumentLayout,
  Leak,
  UndefinedBehaviour,
  Aliasing,
  NotANumber,
  WrongValue,
  Reordering,
};

enum class Severity : std::uint8_t { Warning, Error };

enum class RunStatus : std::uint8_t { Completed, Deadlock, StepLimit, Interrupted };

/// Whether a finding changed the results when its launch was rerun with another schedule, or with other
/// values in uninitialized memory.
enum class Effect : std::uint8_t { ChangesResults, Unknown, NoneSeen };

/// A source range to underline, and its annotation.
struct Label {
  SourceRange range;
  std::string text;
};

struct Note {
  enum class Kind : std::uint8_t { Note, Help };
  /// Marks the notes that triage replaces or removes.
  enum class Topic : std::uint8_t { Other, Effect, UnverifiedBarrier };

  Kind kind = Kind::Note;
  std::string text;
  std::optional<Label> source; ///< The source line to show with the note.
  Topic topic = Topic::Other;
};

/// A work-item's role in the example that a finding describes.
struct Participant {
  ItemId item;
  Size3 globalId{};
  Size3 localId{};
  Size3 groupId{};
  std::string action; ///< "read", "write", "atomic", "wait", "return", "spin", "use"...
  CallStack stack;    ///< The innermost frame is the location of `action`.
};

// The types from here to Finding are internal, and may change between releases.

/// Identifies a finding across runs, builds and edits of its source.
struct Identity {
  std::string kernel; ///< Empty for a finding about the host.
  std::string fingerprint;
  std::string line; ///< The source code or API call that the fingerprint is computed from.
  /// Set to the kind of a secondary finding that was merged into its cause, if this identifies one.
  std::optional<FindingKind> secondaryKind;
  std::string previousFingerprint; ///< The fingerprint in older baselines, if it differs.

  friend bool operator==(const Identity&, const Identity&) = default;
};

/// Replaces `length` bytes of a source file with `text`.
struct SourceEdit {
  std::string file;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  std::string text;

  friend auto operator<=>(const SourceEdit&, const SourceEdit&) = default;
};

/// A fix-it: source edits with which a rerun of the launch no longer had the finding.
struct FixIt {
  std::vector<SourceEdit> edits;
  bool isVerified = false; ///< Whether the launch, with all its fix-its, was clean under several schedules.
};

/// The bytes of Finding::element. `offset` is relative to the object, and may be out of bounds.
struct AccessedBytes {
  std::uint16_t object = 0;
  std::int64_t offset = 0;
  std::uint64_t size = 0;
};

/// Describes accesses past the end of a parameter's buffer.
struct Overrun {
  unsigned parameter = 0;
  std::uint64_t providedBytes = 0;
  std::uint64_t requiredBytes = 0;
};

struct RaceDetails {
  std::string barrier;     ///< For a race within a work-group: the call that would order the accesses.
  std::string missingFlag; ///< Set if the anchor is a barrier that fences only another address space.
  bool storesSameValue = false;
};

struct UninitializedDetails {
  std::optional<unsigned> sourceParameter; ///< The parameter whose buffer the value was read from.
  bool readsLocalMemory = false;
  bool isWrittenLater = false; ///< Whether the owning work-group later writes that local memory.
};

struct BoundsDetails {
  std::optional<Overrun> overrun;
  bool exceedsSubobjectOnly =
      false; ///< The index exceeds a row or member, regardless of the object's bounds.
};

/// One root cause, with all its occurrences.
struct Finding {
  FindingKind kind = FindingKind::DataRace;
  Severity severity = Severity::Error;
  std::uint64_t count = 1;
  std::string message;
  std::vector<SourceRange> locations; ///< The headline's location comes first.
  std::vector<Label> labels;          ///< Shown under the headline's line. The first one has the caret.
  std::vector<Note> notes;
  std::string variable;              ///< The variable involved, such as "sums".
  std::string element;               ///< The accessed element, such as "sums[2]".
  std::optional<std::int64_t> index; ///< The index of `element`, such as 2.
  std::vector<Participant> participants;
  Effect effect = Effect::Unknown;

  /// Returns the finding's identifier in a baseline.
  [[nodiscard]] std::string fingerprint() const;
  /// Returns fingerprint(), and the fingerprints of the findings that were merged into this one.
  [[nodiscard]] std::vector<std::string> fingerprints() const;

  // The remaining members are internal, and may change between releases.

  std::optional<AccessedBytes> accessed;
  std::variant<std::monostate, RaceDetails, UninitializedDetails, BoundsDetails> details;
  std::vector<unsigned> taintedParameters; ///< The parameters that received uninitialized values.
  /// The location that identifies the cause, if it is not the headline's. It does not depend on the example
  /// shown.
  std::optional<SourceRange> anchor;
  std::vector<Identity> identities;        ///< Sorted, with secondary ones last.
  std::vector<std::uint64_t> copyKeys;     ///< Equal for copies of the same code in this kernel.
  std::vector<std::uint64_t> contextKeys;  ///< Equal for copies in other kernels and programs.
  bool wasRerun = false;                   ///< Whether triage tried to measure `effect`.
  std::vector<std::string> changedBuffers; ///< The buffers that differed in the rerun.
  FixIt fixIt;
  std::size_t witnessIndex = 0; ///< The index of the reproducing launch among its command's launches.
};

/// Returns the name that `--checks` and JSON use, such as "data-race".
std::string_view getName(FindingKind kind);

bool containsError(std::span<const Finding> findings);

} // namespace clsim
