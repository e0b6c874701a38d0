#include "api/icd/context.hpp"

#include "api/icd/entry.hpp"
#include "api/icd/platform.hpp"

namespace clsim::icd {
namespace {

using ErrorCallback = void (*)(const char*, const void*, std::size_t, void*);

std::shared_ptr<Context> makeContext(const cl_context_properties* properties, ErrorCallback callback,
                                     void* userData) {
  requireCallbackForData(callback, userData);
  auto context = std::make_shared<Context>();
  context->properties = copyProperties(properties);
  for (std::size_t i = 0; i + 1 < context->properties.size(); i += 2) {
    if (properties[i] != CL_CONTEXT_PLATFORM && properties[i] != CL_CONTEXT_INTEROP_USER_SYNC)
      throwInvalidUsage(CLSIM_CODE(INVALID_PROPERTY),
                        "{:#x} is not a property that this platform's contexts have", properties[i]);
    if (properties[i] == CL_CONTEXT_PLATFORM &&
        properties[i + 1] != reinterpret_cast<cl_context_properties>(getPlatform()))
      throwInvalidUsage(CLSIM_CODE(INVALID_PLATFORM), "CL_CONTEXT_PLATFORM is not the device's platform");
  }
  return context;
}

cl_context createContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                         ErrorCallback callback, void* userData) {
  const auto context = makeContext(properties, callback, userData);
  requireNonEmptyList(count, devices, "devices");
  requireDevices(count, devices);
  return context->retainForHost();
}

cl_context createContextFromType(const cl_context_properties* properties, cl_device_type type,
                                 ErrorCallback callback, void* userData) {
  const auto context = makeContext(properties, callback, userData);
  requireDeviceOfType(type);
  return context->retainForHost();
}

void setContextDestructorCallback(cl_context handle, void (*callback)(cl_context, void*), void* userData) {
  Context::fromHandle(handle).destructorCallbacks.addCallback(callback, handle, userData);
}

} // namespace

DestructorCallbacks::~DestructorCallbacks() {
  for (std::function<void()>& callback : callbacks_)
    postHostCallback(std::move(callback));
}

void Context::answerQuery(const Query& query) const {
  switch (query.getName()) {
  case CL_CONTEXT_REFERENCE_COUNT:
    return query.writeValue<cl_uint>(getHostReferenceCount());
  case CL_CONTEXT_NUM_DEVICES:
    return query.writeValue<cl_uint>(1);
  case CL_CONTEXT_DEVICES:
    return query.writeValue<cl_device_id>(getDevice());
  case CL_CONTEXT_PROPERTIES:
    return query.writeList(properties);
  default:
    query.rejectUnknownName();
  }
}

void Context::requireSameContext(const Context& other, std::string_view objectName) const {
  if (&other != this)
    throwInvalidUsage(CLSIM_CODE(INVALID_CONTEXT), "{} belongs to another context", objectName);
}

void addContextEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clCreateContext, createContext);
  CLSIM_ENTRY(clCreateContextFromType, createContextFromType);
  CLSIM_ENTRY(clRetainContext, Context::retainHandle);
  CLSIM_ENTRY(clReleaseContext, Context::releaseHandle);
  CLSIM_ENTRY(clGetContextInfo, getInfo<Context>);
  CLSIM_ENTRY(clSetContextDestructorCallback, setContextDestructorCallback);
}

} // namespace clsim::icd
