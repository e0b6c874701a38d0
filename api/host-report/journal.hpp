#pragma once

// The journal file, through which the processes of a host program send their results to `clsim exec`.

#include "simulator/coverage.hpp"

#include <atomic>
#include <deque>
#include <functional>

#include <sys/types.h>

namespace clsim {

inline constexpr const char* kJournalVariable = "CLSIM_JOURNAL";

/// Identifies the launch of a host program that a finding belongs to.
struct LaunchInfo {
  std::string kernel;
  std::uint64_t number = 0; ///< 1-based, in execution order within its process; 0 if there is no launch.
  NDRange range;
  bool isLocalSizeImplicit = false;
  std::string capturePath;                 ///< Empty if the launch was not saved.
  std::optional<std::size_t> runViewIndex; ///< An index into HostRecord::runViews.
};

/// Counts started and finished operations. It is memory-mapped from the journal file, so an update needs no
/// system call, cannot fail, and outlives the process.
struct ProgressCounter {
  std::uint64_t startedCount = 0;
  std::uint64_t finishedCount = 0;
  std::uint64_t nanoseconds = 0;

  [[nodiscard]] bool hasUnfinished() const { return startedCount != finishedCount; }
};

/// One record of the journal. `kind` determines which of the other members are used.
struct JournalEntry {
  enum class Kind : std::uint8_t {
    Process,       ///< Program `subject` loaded the driver. The counter finishes on a clean exit.
    ProcessNumber, ///< Allocates the process number used in program and capture names.
    Kernel,        ///< The counter counts one process's launches of kernel `subject`.
    Finding,
    BaselineFinding, ///< A finding that matches the baseline.
    Suppressed,      ///< `count` findings of `subject` were suppressed.
    SuppressionUsed,
    Gap, ///< `subject` is the message.
    CoverageData,
    RunViewData
  };

  Kind kind = Kind::Process;
  std::string subject;
  std::uint64_t count = 0;
  GapKind gapKind = GapKind::Unsupported;
  RunStatus status = RunStatus::Completed; ///< The status of the launch that a gap refers to.
  std::optional<Finding> finding;
  LaunchInfo launch;
  SourceFiles sources;                    ///< The files that are not in the journal yet.
  std::vector<std::string> hostFileNames; ///< The names of the host source files.
  bool isPrinted = false;                 ///< Whether the finding was printed as text.
  Coverage coverage;

  // Set by readNewEntries():
  ProgressCounter counter;
  pid_t runningPid = 0; ///< For Kind::Process: the pid if it is still running, else 0.
};

/// The append-only file that the processes under one `clsim exec` share. It never outlives the command, so
/// its format has no version.
///
/// Every entry is either written or reported by getDataLossReason(). A process opens the file once, so it
/// keeps access if it later runs out of descriptors or drops privileges. It holds a record lock on its entry
/// while it is alive.
class Journal {
public:
  /// Throws InputError.
  static void createFile(const std::string& path);

  /// If `path` is empty or cannot be opened, the journal is local to this process and writes nothing.
  explicit Journal(std::string path);
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  [[nodiscard]] bool isOpen() const { return header_ != nullptr; }
  /// Calls `callback` while holding the file lock.
  void runExclusively(const std::function<void()>& callback);
  /// Makes readNewEntries() start from the first entry again.
  void rewind();
  // These two must be called inside runExclusively().
  void readNewEntries(const std::function<void(const JournalEntry&)>& visit);
  /// Returns the entry's counter, or null if its kind has none. The counter stays valid until the process
  /// exits.
  ProgressCounter* appendEntry(const JournalEntry& entry);
  /// Returns why entries may be missing, or an empty string.
  [[nodiscard]] std::string getDataLossReason() const;

private:
  struct Header;

  /// Reopens the file if the host closed the descriptor or reused its number. Returns false if that fails.
  bool validateDescriptor();
  bool setLock(short type, std::uint64_t offset, int command) const;

  std::string path_;
  int descriptor_ = -1;
  std::pair<dev_t, ino_t> fileId_;
  Header* header_ = nullptr;
  bool isLocked_ = false;
  std::uint64_t readOffset_;
  std::uint64_t processOffset_ = 0;           ///< The offset of this process's entry.
  std::deque<ProgressCounter> localCounters_; ///< The counters of entries that were not written to the file.
};

} // namespace clsim
