#pragma once

// The object behind a `cl_command_queue`.

#include "api/icd/command_state.hpp"
#include "api/icd/context.hpp"

namespace clsim::icd {

struct Queue : TypedObject<Queue, cl_command_queue> {
  static constexpr ObjectKind kKind{"command queue", CLSIM_CODE(INVALID_COMMAND_QUEUE),
                                    "clReleaseCommandQueue"};

  void answerQuery(const Query& query) const;
  [[nodiscard]] bool isInOrder() const { return (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0; }

  std::shared_ptr<Context> context;
  std::shared_ptr<QueueState> state = std::make_shared<QueueState>();
  cl_command_queue_properties flags = 0;
  std::vector<cl_queue_properties> properties;
  CommandStateRef lastBarrier; ///< Every new command depends on it. May be null.
  CommandStateList frontier;   ///< When these have finished, all the queue's commands have.
  std::size_t prunedSize = 0;  ///< The size of `frontier` after it was last pruned.
};

} // namespace clsim::icd
