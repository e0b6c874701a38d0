// clsim-device: the worker process, and the only process of clsim that loads an OpenCL driver.

#include "features/gpu-diff/worker/driver.hpp"

#include <csignal>
#include <cstdio>

#include <sys/prctl.h>

int main() {
  using namespace clsim;
  // A spinning kernel must not outlive a killed parent process.
  prctl(PR_SET_PDEATHSIG, SIGKILL);

  std::FILE* socket = fdopen(kWorkerSocket, "r+b");
  MessageSize size = 0;
  if (socket == nullptr || std::fread(&size, sizeof size, 1, socket) != 1) {
    std::fputs("clsim-device is started by clsim; try 'clsim devices' or 'clsim diff'\n", stderr);
    return 2;
  }
  DeviceBytes request(size);
  if (std::fread(request.data(), 1, size, socket) != size)
    return 2;

  handleRequest(decodeRequest(request), [socket](const WorkerReply& reply) {
    const DeviceBytes message = encodeMessage(reply);
    const MessageSize length = message.size();
    std::fwrite(&length, sizeof length, 1, socket);
    std::fwrite(message.data(), 1, message.size(), socket);
    std::fflush(socket);
  });
}
