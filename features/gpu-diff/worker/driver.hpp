#pragma once

// The worker process's calls to the OpenCL API.

#include "features/gpu-diff/devices/protocol.hpp"

#include <functional>

namespace clsim {

/// Executes `request` through the ICD loader, and passes each reply to `sendReply`. Driver errors also become
/// replies.
void handleRequest(const WorkerRequest& request, const std::function<void(const WorkerReply&)>& sendReply);

} // namespace clsim
