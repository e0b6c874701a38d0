#include "api/icd/object.hpp"

#include "api/icd/entry.hpp"

#include <deque>
#include <unordered_map>

namespace clsim::icd {
namespace {

/// The number of objects that must be destroyed after an object before its handle is reused.
constexpr std::size_t kQuarantineLength = std::size_t{1} << 16U;

/// The memory that a handle points to. The ICD loader requires `dispatch` to be its first member.
struct HandleSlot {
  const cl_icd_dispatch* dispatch = &getDispatchTable();
  const ObjectKind* kind = nullptr;
  Object* object = nullptr;
};

struct HandleTable {
  std::unordered_map<const void*, std::unique_ptr<HandleSlot>> byHandle;
  std::deque<HandleSlot*> quarantine;

  HandleSlot* allocateSlot() {
    if (quarantine.size() > kQuarantineLength) {
      HandleSlot* oldest = quarantine.front();
      quarantine.pop_front();
      return oldest;
    }
    auto slot = std::make_unique<HandleSlot>();
    HandleSlot* handle = slot.get();
    byHandle.emplace(handle, std::move(slot));
    return handle;
  }
};

} // namespace

Object::Object(const ObjectKind& kind) : kind_(kind), handle_(getSingleton<HandleTable>().allocateSlot()) {
  *static_cast<HandleSlot*>(handle_) = {.kind = &kind, .object = this};
}

Object::~Object() {
  auto* slot = static_cast<HandleSlot*>(handle_);
  slot->object = nullptr;
  getSingleton<HandleTable>().quarantine.push_back(slot);
}

Object& Object::findByHandle(const void* handle, const ObjectKind& kind, ErrorCode code) {
  if (handle == nullptr)
    throwInvalidUsage(code, "the {} is null", kind.name);
  const auto& slots = getSingleton<HandleTable>().byHandle;
  const auto found = slots.find(handle);
  if (found == slots.end())
    throwInvalidUsage(code, "the {} is not a handle that OpenCL gave out", kind.name);
  const HandleSlot& slot = *found->second;
  if (slot.kind != &kind)
    throwInvalidUsage(code, "the handle given as the {} is that of some {}", kind.name, slot.kind->name);
  if (slot.object == nullptr)
    throwInvalidUsage(code, "the {} has already been released", kind.name);
  return *slot.object;
}

void Object::forEachObject(const std::function<void(Object&)>& visit) {
  for (const auto& [handle, slot] : getSingleton<HandleTable>().byHandle)
    if (slot->object != nullptr)
      visit(*slot->object);
}

void Object::retain() {
  if (hostReferenceCount_++ == 0)
    hostReference_ = shared_from_this();
}

void Object::release() {
  if (hostReferenceCount_ == 0)
    throwInvalidUsage(kind_.invalidCode, "the {} is released more often than it was retained", kind_.name);
  if (--hostReferenceCount_ == 0)
    const std::shared_ptr<Object> lastReference = std::move(hostReference_);
}

} // namespace clsim::icd
