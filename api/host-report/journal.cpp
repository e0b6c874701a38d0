#include "api/host-report/journal.hpp"

#include "simulator/io/files.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  // NOLINTBEGIN(readability-identifier-naming): the library's names.
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace clsim {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceRange, file, line, column, length)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StackFrame, function, where)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Label, range, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, kind, text, source, topic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ItemId, group, local)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Participant, item, globalId, localId, groupId, action, stack)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, kernel, fingerprint, line, secondaryKind, previousFingerprint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceEdit, file, offset, length, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FixIt, edits, isVerified)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, severity, count, message, locations, labels, notes,
                                   variable, element, index, participants, identities, effect, fixIt,
                                   contextKeys, wasRerun)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NDRange, dimensions, global, local, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LaunchInfo, kernel, number, range, isLocalSizeImplicit, capturePath,
                                   runViewIndex)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage::File, lines, branches)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Coverage, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JournalEntry, kind, subject, count, gapKind, status, finding, launch,
                                   sources, hostFileNames, isPrinted, coverage)

/// The header of the file and of each entry. An entry's payload is CBOR, because source text need not be
/// UTF-8. Headers are aligned so that none crosses a page. The file header's counter counts the appends.
struct alignas(32) Journal::Header {
  ProgressCounter counter;
  std::uint64_t size = 0; ///< In bytes: the file up to its last complete entry, or the entry's payload.

  static Header* mapHeader(int descriptor, std::uint64_t offset) {
    const std::uint64_t pageOffset = offset % getpagesize();
    void* page = mmap(nullptr, pageOffset + sizeof(Header), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                      static_cast<off_t>(offset - pageOffset));
    return page == MAP_FAILED ? nullptr : reinterpret_cast<Header*>(static_cast<char*>(page) + pageOffset);
  }
  /// Returns the size of the header and the payload, rounded up to the header's alignment.
  [[nodiscard]] std::uint64_t getEntrySize() const {
    return (size + 2 * sizeof(Header) - 1) & -sizeof(Header);
  }
};

void Journal::createFile(const std::string& path) {
  const Header header{.size = sizeof(Header)};
  writeFile(path, {reinterpret_cast<const char*>(&header), sizeof header});
}

Journal::Journal(std::string path) : path_(std::move(path)), readOffset_(sizeof(Header)) {
  if (path_.empty())
    return;
  descriptor_ = open(path_.c_str(), O_RDWR | O_CLOEXEC);
  if (struct stat status{};
      fstat(descriptor_, &status) == 0 && std::cmp_greater_equal(status.st_size, sizeof(Header))) {
    fileId_ = {status.st_dev, status.st_ino};
    header_ = Header::mapHeader(descriptor_, 0);
  }
  // A hard link signals this failure to `clsim exec`, and needs neither a descriptor nor a disk block.
  if (header_ == nullptr)
    std::ignore = link(path_.c_str(), (path_ + ".unreachable").c_str());
}

Journal::~Journal() {
  if (header_ != nullptr)
    munmap(header_, sizeof(Header));
  if (descriptor_ >= 0)
    close(descriptor_);
}

bool Journal::setLock(short type, std::uint64_t offset, int command) const {
  // Record locks belong to a process, so a forked child does not share them.
  struct flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(offset), .l_len = 1};
  return TEMP_FAILURE_RETRY(fcntl(descriptor_, command, &lock)) == 0;
}

bool Journal::validateDescriptor() {
  const auto isJournal = [&] {
    struct stat status{};
    return fstat(descriptor_, &status) == 0 && fileId_ == std::pair(status.st_dev, status.st_ino);
  };
  if (isJournal())
    return true;
  descriptor_ = open(path_.c_str(), O_RDWR | O_CLOEXEC);
  return isJournal() && (processOffset_ == 0 || setLock(F_RDLCK, processOffset_, F_SETLK));
}

void Journal::runExclusively(const std::function<void()>& callback) {
  isLocked_ = isOpen() && validateDescriptor() && setLock(F_WRLCK, 0, F_SETLKW);
  const auto unlock = [](Journal* journal) {
    // If unlocking fails, closing also releases the lock, so other processes do not block forever.
    if (std::exchange(journal->isLocked_, false) && !journal->setLock(F_UNLCK, 0, F_SETLK))
      close(std::exchange(journal->descriptor_, -1));
  };
  const std::unique_ptr<Journal, decltype(unlock)> unlockGuard(this, unlock);
  callback();
}

void Journal::rewind() {
  readOffset_ = sizeof(Header);
}

void Journal::readNewEntries(const std::function<void(const JournalEntry&)>& visit) {
  const auto readBytes = [&](void* bytes, std::uint64_t size, std::uint64_t offset) {
    return std::cmp_equal(pread(descriptor_, bytes, size, static_cast<off_t>(offset)), size);
  };
  for (Header header; isLocked_ && readOffset_ < header_->size; readOffset_ += header.getEntrySize()) {
    std::string cbor;
    if (readBytes(&header, sizeof header, readOffset_) && header.size < header_->size)
      cbor.resize(header.size);
    if (cbor.empty() || !readBytes(cbor.data(), cbor.size(), readOffset_ + sizeof header))
      return;
    auto entry = nlohmann::json::from_cbor(cbor).get<JournalEntry>();
    entry.counter = header.counter;
    if (struct flock lock{
            .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(readOffset_), .l_len = 1};
        entry.kind == JournalEntry::Kind::Process &&
        (fcntl(descriptor_, F_GETLK, &lock) != 0 || lock.l_type != F_UNLCK))
      // l_pid is 0 for a process in another PID namespace.
      entry.runningPid = lock.l_pid != 0 ? lock.l_pid : -1;
    visit(entry);
  }
}

ProgressCounter* Journal::appendEntry(const JournalEntry& entry) {
  const bool isProcess = entry.kind == JournalEntry::Kind::Process;
  const bool hasCounter = isProcess || entry.kind == JournalEntry::Kind::Kernel;
  if (isOpen())
    std::atomic_ref(header_->counter.startedCount).fetch_add(1);
  if (const std::uint64_t offset = readOffset_; isLocked_ && offset == header_->size) {
    std::string bytes(sizeof(Header), '\0');
    nlohmann::json::to_cbor(entry, bytes);
    const Header header{entry.counter, bytes.size() - sizeof(Header)};
    std::memcpy(bytes.data(), &header, sizeof header);
    bytes.resize(header.getEntrySize());
    const bool isWritten =
        pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)) == std::ssize(bytes);
    Header* mappedHeader = isWritten && hasCounter ? Header::mapHeader(descriptor_, offset) : nullptr;
    if (isProcess)
      processOffset_ = offset;
    if (isWritten && (!hasCounter || mappedHeader != nullptr) &&
        (!isProcess || setLock(F_RDLCK, offset, F_SETLK))) {
      readOffset_ = header_->size = offset + bytes.size();
      ++header_->counter.finishedCount;
      return hasCounter ? &mappedHeader->counter : nullptr;
    }
  }
  return hasCounter ? &localCounters_.emplace_back(entry.counter) : nullptr;
}

std::string Journal::getDataLossReason() const {
  if (!isOpen())
    return path_.empty() ? "" : "its journal cannot be opened";
  struct stat status{};
  if (fstat(descriptor_, &status) != 0 || status.st_nlink != 1)
    return status.st_nlink == 0 ? "its journal in the temporary directory was deleted"
                                : "a process could not open its journal in the temporary directory";
  if (header_->counter.hasUnfinished())
    return "a process could not write to its journal; is the temporary directory full?";
  return readOffset_ != header_->size ? "its journal cannot be read" : "";
}

} // namespace clsim
