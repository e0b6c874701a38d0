#include "api/icd/host_call.hpp"

#include <unwind.h>
#include <utility>

namespace clsim::icd {
namespace {

thread_local CurrentCall* innermostCall = nullptr;

} // namespace

HostStack HostStack::captureFrom(std::uintptr_t address, bool isReturnAddress) {
  struct UnwindState {
    std::uintptr_t start;
    HostStack stack;
    bool hasStarted = false;
  };
  UnwindState unwindState{address};
  unwindState.stack.frames_[unwindState.stack.frameCount_++] = isReturnAddress ? address - 1 : address;
  const auto visit = [](_Unwind_Context* frame, void* data) {
    auto& [start, stack, hasStarted] = *static_cast<UnwindState*>(data);
    const std::uintptr_t returnAddress = _Unwind_GetIP(frame);
    if (hasStarted && returnAddress != 0)
      stack.frames_[stack.frameCount_++] = returnAddress - 1;
    hasStarted = hasStarted || returnAddress == start;
    return stack.frameCount_ == stack.frames_.size() ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &unwindState);
  return unwindState.stack;
}

CurrentCall::CurrentCall(std::string_view function, const void* returnAddress)
    : function_(function), returnAddress_(returnAddress), outerCall_(std::exchange(innermostCall, this)) {}

CurrentCall::CurrentCall(CallRef call)
    : call_(std::move(call)), outerCall_(std::exchange(innermostCall, this)) {}

CurrentCall::~CurrentCall() {
  innermostCall = outerCall_;
}

CallRef CurrentCall::getCall() {
  CurrentCall* current = innermostCall;
  if (current == nullptr)
    return nullptr;
  if (!current->call_)
    current->call_ = std::make_shared<const HostCall>(HostCall{
        current->function_, HostStack::captureFrom(reinterpret_cast<std::uintptr_t>(current->returnAddress_)),
        std::this_thread::get_id()});
  return current->call_;
}

} // namespace clsim::icd
