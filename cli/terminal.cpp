#include "cli/terminal.hpp"

#include "clsim/error.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <utility>

#include <chrono>
#include <condition_variable>
#include <fmt/core.h>
#include <functional>
#include <unistd.h>

namespace clsim::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

std::atomic<bool> interrupted;

} // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw InputError("cannot write to standard output: " + std::generic_category().message(errno));
}

void printError(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stderr);
}

void printErrorMessage(std::string_view message) {
  printError("clsim: " + TextStyle::detect(STDERR_FILENO).applyColor(TextColor::Error, "error:") + " " +
             escapeControlCharacters(message) + "\n");
}

void printCompilerLog(std::string_view log) {
  // A #warning or a file name can put arbitrary bytes in the log, so only color sequences pass unescaped.
  const bool useColor = TextStyle::detect(STDERR_FILENO).useColor;
  std::string output;
  for (std::size_t start = 0; useColor && (start = log.find("\x1B[")) != std::string_view::npos;) {
    const std::size_t end = std::min(log.find_first_not_of("0123456789;", start + 2), log.size() - 1);
    const std::string_view code = log.substr(start, end + 1 - start);
    output += escapeControlCharacters(log.substr(0, start)) +
              (code.ends_with('m') ? std::string(code) : escapeControlCharacters(code));
    log.remove_prefix(end + 1);
  }
  output += escapeControlCharacters(log);
  printError(output.empty() || output.ends_with('\n') ? output : output + "\n");
}

TextStyle getStdoutStyle() {
  return TextStyle::detect(STDOUT_FILENO);
}

const std::atomic<bool>& installInterruptHandler() {
  if (!interrupted) {
    struct sigaction action{};
    action.sa_handler = [](int) { interrupted = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(SIGINT, &action, nullptr);
  }
  return interrupted;
}

bool wasInterrupted() {
  return interrupted;
}

ProgressBar::ProgressBar(std::string unitName) : unitName_(std::move(unitName)) {
  if (isatty(STDERR_FILENO) != 0)
    drawThread_ = std::jthread(std::bind_front(&ProgressBar::runDrawLoop, this));
}

void ProgressBar::runDrawLoop(const std::stop_token& stop) {
  constexpr std::size_t kWidth = 30;
  const Clock::time_point start = Clock::now();
  std::condition_variable_any stopCondition;
  std::unique_lock lock(mutex_);
  for (auto delay = 500ms; !stopCondition.wait_for(lock, stop, delay, [&] { return stop.stop_requested(); });
       delay = 100ms) {
    if (!isEnabled_)
      continue;
    const std::uint64_t doneCount = doneCount_;
    const std::uint64_t totalCount = totalCount_;
    const auto filledWidth = static_cast<std::size_t>(
        totalCount == 0 ? 0 : __uint128_t{std::min(doneCount, totalCount)} * kWidth / totalCount);
    printError(fmt::format("\r[{:<{}}] {}{} {}, {} s\x1B[K", std::string(filledWidth, '#'), kWidth, doneCount,
                           totalCount == 0 ? "" : fmt::format(" of {}", totalCount), unitName_,
                           (Clock::now() - start) / 1s));
    isVisible_ = true;
  }
}

void ProgressBar::update(std::uint64_t doneCount, std::uint64_t totalCount) {
  doneCount_ = doneCount;
  totalCount_ = totalCount;
  isEnabled_ = true;
}

void ProgressBar::clear() {
  const std::scoped_lock lock(mutex_);
  isEnabled_ = false;
  if (std::exchange(isVisible_, false))
    printError("\r\x1B[K");
}

RunControl ProgressBar::makeRunControl() {
  RunControl control{.interrupt = &installInterruptHandler()};
  if (drawThread_.joinable())
    control.onProgress = [this](std::uint64_t doneCount, std::uint64_t totalCount) {
      update(doneCount, totalCount);
    };
  return control;
}

} // namespace clsim::cli
