#pragma once

// Writes the results of `clGet…Info` calls.

#include "api/icd/api_error.hpp"

#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

namespace clsim::icd {

/// The last four parameters of every `clGet…Info` call. Callers state the result type explicitly, because
/// the ABI fixes it.
class Query {
public:
  Query(cl_uint name, std::size_t capacity, void* destination, std::size_t* sizeDestination)
      : name_(name), capacity_(capacity), destination_(destination), sizeDestination_(sizeDestination) {}

  [[nodiscard]] cl_uint getName() const { return name_; }

  template <class T>
  void writeValue(std::type_identity_t<T> value) const {
    writeBytes(static_cast<const void*>(&value), sizeof(T)); // NOLINT(bugprone-sizeof-expression)
  }
  template <class T>
  void writeList(const std::vector<T>& values) const {
    writeBytes(static_cast<const void*>(values.data()), values.size() * sizeof(T));
  }
  void writeString(const std::string& text) const { writeBytes(text.c_str(), text.size() + 1); }
  void writeEmpty() const { writeBytes(nullptr, 0); }

  /// For a result that the caller writes itself: checks the capacity, stores `size`, and returns the
  /// destination, which may be null.
  [[nodiscard]] void* reserveResult(std::size_t size) const {
    if (destination_ != nullptr && capacity_ < size)
      throwInvalidUsage(CLSIM_CODE(INVALID_VALUE),
                        "the answer to query {:#x} takes {} bytes, but there is room for {}", name_, size,
                        capacity_);
    if (sizeDestination_ != nullptr)
      *sizeDestination_ = size;
    return destination_;
  }

  [[noreturn]] void rejectUnknownName() const {
    // Hosts commonly try a vendor query to detect whether the device supports it, so that is not reported.
    constexpr cl_uint kFirstExtensionName = 0x2000;
    if (name_ >= kFirstExtensionName)
      throwErrorCode(CLSIM_CODE(INVALID_VALUE));
    throwRuntimeFailure(CLSIM_CODE(INVALID_VALUE), "it has no query {:#x}", name_);
  }

private:
  void writeBytes(const void* bytes, std::size_t size) const {
    if (reserveResult(size) != nullptr && size != 0)
      std::memcpy(destination_, bytes, size);
  }

  cl_uint name_;
  std::size_t capacity_;
  void* destination_;
  std::size_t* sizeDestination_;
};

/// Implements `clGet…Info` for an object type that has `answerQuery(const Query&)`.
template <class T>
void getInfo(typename T::Handle handle, cl_uint name, std::size_t capacity, void* value, std::size_t* size) {
  T::fromHandle(handle).answerQuery({name, capacity, value, size});
}

} // namespace clsim::icd
