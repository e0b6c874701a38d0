#pragma once

// Handle validation and reference counting for all OpenCL objects.

#include "api/icd/api_error.hpp"
#include "api/icd/host_call.hpp"

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace clsim::icd {

/// Describes a type of OpenCL object, for error codes and messages.
struct ObjectKind {
  std::string_view name;
  ErrorCode invalidCode;
  std::string_view releaseFunction;
};

/// The object behind an OpenCL handle. It lives while the host or another object has a reference to it.
///
/// A handle is not the object's address. The ICD loader dereferences a handle before calling clsim, so
/// handles point to memory that is never freed, and are validated by a table lookup.
class Object : public std::enable_shared_from_this<Object> {
public:
  explicit Object(const ObjectKind& kind);
  virtual ~Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  /// Returns the live object of `kind` that `handle` refers to. Throws ApiError with `code` if there is none.
  static Object& findByHandle(const void* handle, const ObjectKind& kind, ErrorCode code);

  /// Visits every live object.
  static void forEachObject(const std::function<void(Object&)>& visit);

  [[nodiscard]] const ObjectKind& getKind() const { return kind_; }
  /// Objects with different keys are not counted as one leak, even if one call site created them, as in a
  /// library's cache.
  [[nodiscard]] virtual std::size_t getLeakKey() const { return 0; }

  void retain();
  void release();
  [[nodiscard]] cl_uint getHostReferenceCount() const { return hostReferenceCount_; }

  CallRef creationCall = CurrentCall::getCall();

protected:
  [[nodiscard]] void* getRawHandle() const { return handle_; }

private:
  const ObjectKind& kind_;
  void* handle_;
  cl_uint hostReferenceCount_ = 0;
  std::shared_ptr<Object> hostReference_; ///< Points to this object while the host has a reference.
};

/// An Object whose handles have the type `HandleType`. `Derived` must define the ObjectKind `kKind`.
template <class Derived, class HandleType>
class TypedObject : public Object {
public:
  using Handle = HandleType;

  static Derived& fromHandle(Handle handle, ErrorCode code = Derived::kKind.invalidCode) {
    return static_cast<Derived&>(findByHandle(handle, Derived::kKind, code));
  }
  static void retainHandle(Handle handle) { fromHandle(handle).retain(); }
  static void releaseHandle(Handle handle) { fromHandle(handle).release(); }

  [[nodiscard]] Handle getHandle() const { return static_cast<Handle>(getRawHandle()); }
  [[nodiscard]] std::shared_ptr<Derived> getSharedPtr() {
    return std::static_pointer_cast<Derived>(shared_from_this());
  }
  /// Adds a host reference, and returns the handle.
  [[nodiscard]] Handle retainForHost() {
    retain();
    return getHandle();
  }

private:
  friend Derived;
  TypedObject() : Object(Derived::kKind) {}
};

/// Copies a list of name and value pairs, including its terminating zero. Returns an empty vector if `list`
/// is null.
template <class Property>
std::vector<Property> copyProperties(const Property* list) {
  if (list == nullptr)
    return {};
  std::size_t length = 0;
  for (; list[length] != 0; length += 2)
    for (std::size_t index = 0; index < length; index += 2)
      if (list[index] == list[length])
        throwInvalidUsage(CLSIM_CODE(INVALID_PROPERTY), "the property {:#x} is given twice", list[length]);
  return {list, list + length + 1};
}

} // namespace clsim::icd
