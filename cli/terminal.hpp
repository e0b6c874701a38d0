#pragma once

// Terminal input and output: printing, Ctrl-C handling and the progress bar.

#include "simulator/report/text.hpp"
#include "simulator/run.hpp"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace clsim::cli {

/// Writes `text` to stdout and flushes it. Throws InputError if that fails, as on a full disk.
void print(std::string_view text);
/// Writes `text` to stderr as it is, and ignores failures.
void printError(std::string_view text);
/// Prints "clsim: error: MESSAGE" to stderr.
void printErrorMessage(std::string_view message);
/// Prints `log` to stderr, escaping all control characters except color sequences.
void printCompilerLog(std::string_view log);
TextStyle getStdoutStyle();

/// Makes the first SIGINT set the returned flag, and the second terminate the program. An interrupted command
/// reports its partial results and returns; main() then re-raises the signal, as shells expect.
const std::atomic<bool>& installInterruptHandler();
bool wasInterrupted();

/// A progress bar on stderr, shown only on a terminal and after 500 ms. A separate thread draws it, so it
/// keeps updating during a long step.
class ProgressBar {
public:
  explicit ProgressBar(std::string unitName);
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void update(std::uint64_t doneCount, std::uint64_t totalCount);
  /// Erases the bar until the next update().
  void clear();
  /// Returns a RunControl that reports progress to this bar and is interrupted by Ctrl-C.
  RunControl makeRunControl();

private:
  void runDrawLoop(const std::stop_token& stop);

  std::string unitName_;
  std::atomic<std::uint64_t> doneCount_ = 0;
  std::atomic<std::uint64_t> totalCount_ = 0;
  std::atomic<bool> isEnabled_ = true;
  std::mutex mutex_;
  bool isVisible_ = false;
  std::jthread drawThread_;
};

} // namespace clsim::cli
