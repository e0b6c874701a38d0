#include "features/gpu-diff/devices/worker_process.hpp"

#include "core/environment.hpp"
#include "core/paths.hpp"
#include "features/gpu-diff/devices/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <limits>
#include <thread>

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace clsim {
namespace {

std::string getWorkerPath() {
  return getInstalledFilePath("clsim-device");
}

[[noreturn]] void throwStartError(int error) {
  throw DeviceError(fmt::format("cannot start {}: {}", getWorkerPath(), std::strerror(error)));
}

/// Sends all `size` bytes. Ignores errors: a dead worker is detected when its reply is read.
void sendAll(int socket, const void* data, std::size_t size) {
  for (std::size_t sentBytes = 0; sentBytes < size;) {
    const ssize_t count =
        ::send(socket, static_cast<const char*>(data) + sentBytes, size - sentBytes, MSG_NOSIGNAL);
    if (count >= 0)
      sentBytes += static_cast<std::size_t>(count);
    else if (errno != EINTR)
      return;
  }
}

std::string readStderrTail(std::FILE* file) {
  constexpr long kMaxTailBytes = 1000;
  std::fseek(file, 0, SEEK_END);
  std::fseek(file, std::max(0L, std::ftell(file) - kMaxTailBytes), SEEK_SET);
  std::string text(kMaxTailBytes, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  text.erase(text.find_last_not_of('\n') + 1);
  return text;
}

} // namespace

WorkerProcess::WorkerProcess(const std::string& driverFile) : stderrFile_(std::tmpfile(), &std::fclose) {
  // Khronos's loader accepts only a directory, not a single file.
  if (!driverFile.empty())
    std::filesystem::create_symlink(std::filesystem::absolute(driverFile),
                                    vendorDirectory_.emplace().getPath() + "/only.icd");
  std::array<int, 2> sockets{};
  if (!stderrFile_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    throwStartError(errno);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(stderrFile_.get()), STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, sockets[1], kWorkerSocket);
  std::string path = getWorkerPath();
  const std::array<char*, 2> arguments = {path.data(), nullptr};
  std::vector<std::string> environment = buildEnvironment(
      vendorDirectory_ ? EnvironmentChanges{{kIcdVendorsVariable, vendorDirectory_->getPath() + "/"},
                                            {"OCL_ICD_FILENAMES", ""}}
                       : EnvironmentChanges{});
  const int error = posix_spawn(&pid_, path.c_str(), &actions, nullptr, arguments.data(),
                                toCStringArray(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(sockets[1]);
  if (error != 0) {
    close(sockets[0]);
    throwStartError(error);
  }
  socket_ = sockets[0];
}

WorkerProcess::~WorkerProcess() {
  close(socket_);
  if (pid_ != 0) {
    kill(pid_, SIGKILL);
    waitForExit();
  }
}

void WorkerProcess::sendRequest(const WorkerRequest& request) const {
  const DeviceBytes message = encodeMessage(request);
  const MessageSize size = message.size();
  sendAll(socket_, &size, sizeof size);
  sendAll(socket_, message.data(), message.size());
}

std::optional<WorkerReply> WorkerProcess::receiveReply(std::chrono::milliseconds timeout) {
  MessageSize size = 0;
  if (!readExactly(&size, sizeof size, timeout))
    return std::nullopt;
  DeviceBytes message(size);
  if (!readExactly(message.data(), message.size(), timeout))
    return std::nullopt;
  return decodeReply(message);
}

bool WorkerProcess::readExactly(void* destination, std::size_t size, std::chrono::milliseconds timeout) {
  const auto timeoutMs =
      static_cast<int>(std::min<std::int64_t>(timeout.count(), std::numeric_limits<int>::max()));
  for (std::size_t receivedBytes = 0; receivedBytes < size;) {
    pollfd readable{.fd = socket_, .events = POLLIN};
    const int ready = poll(&readable, 1, timeoutMs);
    if (ready < 0 && errno == EINTR)
      continue;
    hasTimedOut_ = ready == 0;
    const ssize_t count =
        ready > 0 ? recv(socket_, static_cast<char*>(destination) + receivedBytes, size - receivedBytes, 0)
                  : 0;
    if (count <= 0)
      return false;
    receivedBytes += static_cast<std::size_t>(count);
  }
  return true;
}

std::optional<int> WorkerProcess::waitForExit() {
  // Poll instead of blocking: a process whose kernel still spins on a GPU can survive SIGKILL.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  int status = 0;
  while (waitpid(pid_, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline)
      return std::nullopt;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  pid_ = 0;
  return status;
}

std::string WorkerProcess::describeExitStatus() {
  const std::optional<int> status = waitForExit();
  std::string text = "the driver's process stopped responding";
  if (status && WIFSIGNALED(*status))
    text = fmt::format("the driver's process crashed ({})", strsignal(WTERMSIG(*status)));
  else if (status)
    text = fmt::format("the driver's process ended early, with status {}", WEXITSTATUS(*status));
  const std::string stderrTail = readStderrTail(stderrFile_.get());
  return stderrTail.empty() ? text : fmt::format("{}: {}", text, stderrTail);
}

} // namespace clsim
