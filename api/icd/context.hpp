#pragma once

// The object behind a `cl_context`.

#include "api/icd/object.hpp"
#include "api/icd/query.hpp"

#include <functional>
#include <map>

namespace clsim::icd {

struct DeviceAllocation;

/// Host callbacks that run when the owning object is destroyed, in reverse order of registration.
class DestructorCallbacks {
public:
  DestructorCallbacks() = default;
  ~DestructorCallbacks();
  DestructorCallbacks(const DestructorCallbacks&) = delete;
  DestructorCallbacks& operator=(const DestructorCallbacks&) = delete;

  [[nodiscard]] bool empty() const { return callbacks_.empty(); }

  template <class Handle>
  void addCallback(void (*callback)(Handle, void*), Handle handle, void* userData) {
    requireCallback(callback);
    callbacks_.insert(callbacks_.begin(), [=] { callback(handle, userData); });
  }

private:
  std::vector<std::function<void()>> callbacks_;
};

struct Context : TypedObject<Context, cl_context> {
  static constexpr ObjectKind kKind{"context", CLSIM_CODE(INVALID_CONTEXT), "clReleaseContext"};

  void answerQuery(const Query& query) const;
  /// Throws unless `other`, the context of `objectName`, is this context.
  void requireSameContext(const Context& other, std::string_view objectName) const;

  std::vector<cl_context_properties> properties;
  unsigned parallelism = 0; ///< Greater than 1 once it has had two queues, or an out-of-order queue.
  std::map<const std::byte*, std::shared_ptr<DeviceAllocation>>
      sharedVirtualMemory; ///< Keyed by base address.
  DestructorCallbacks destructorCallbacks;
};

} // namespace clsim::icd
