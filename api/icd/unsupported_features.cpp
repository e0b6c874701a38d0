// The entry points of features that the device does not support. OpenCL 3.0 requires them to exist and to
// fail.

#include "api/icd/entry.hpp"

#include <tuple>

namespace clsim::icd {
namespace {

template <EntryName name, EntryName feature, class Pointer>
struct UnsupportedEntry;

template <EntryName name, EntryName feature, class Result, class... Args>
struct UnsupportedEntry<name, feature, Result (*)(Args...)> {
  static Result call([[maybe_unused]] Args... args) {
    const cl_int code = runApiCall(name.text.data(), [] {
      throwRuntimeFailure(CLSIM_CODE(INVALID_OPERATION), "the device does not support {}",
                          feature.text.data());
    });
    if constexpr (std::is_pointer_v<Result>) {
      storeIfNotNull(std::get<sizeof...(Args) - 1>(std::tuple(args...)), code);
      return nullptr;
    } else {
      return code;
    }
  }
};

void getPipeInfo(cl_mem /*pipe*/, cl_pipe_info /*name*/, std::size_t /*capacity*/, void* /*value*/,
                 std::size_t* /*size*/) {
  throwInvalidUsage(CLSIM_CODE(INVALID_MEM_OBJECT),
                    "the object is not a pipe: the device does not support pipes");
}

} // namespace

#define CLSIM_UNSUPPORTED(name, feature)                                                                     \
  table.name = &UnsupportedEntry<#name, feature, decltype(table.name)>::call

void addUnsupportedFeatureEntries(cl_icd_dispatch& table) {
  CLSIM_UNSUPPORTED(clCreateSubDevices, "sub-devices");
  CLSIM_UNSUPPORTED(clCreateSubDevicesEXT, "sub-devices");
  CLSIM_UNSUPPORTED(clEnqueueNativeKernel, "native kernels");
  CLSIM_UNSUPPORTED(clCreatePipe, "pipes");
  CLSIM_ENTRY(clGetPipeInfo, getPipeInfo);
  CLSIM_UNSUPPORTED(clSetDefaultDeviceCommandQueue, "queues on the device");
  CLSIM_UNSUPPORTED(clSetCommandQueueProperty, "changing a queue's properties");
  CLSIM_UNSUPPORTED(clSetProgramReleaseCallback, "destructors of program-scope variables");
  CLSIM_UNSUPPORTED(clCreateFromGLBuffer, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clCreateFromGLTexture, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clCreateFromGLTexture2D, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clCreateFromGLTexture3D, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clCreateFromGLRenderbuffer, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clGetGLObjectInfo, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clGetGLTextureInfo, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clGetGLContextInfoKHR, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clEnqueueAcquireGLObjects, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clEnqueueReleaseGLObjects, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clCreateEventFromGLsyncKHR, "sharing with OpenGL");
  CLSIM_UNSUPPORTED(clCreateFromEGLImageKHR, "sharing with EGL");
  CLSIM_UNSUPPORTED(clEnqueueAcquireEGLObjectsKHR, "sharing with EGL");
  CLSIM_UNSUPPORTED(clEnqueueReleaseEGLObjectsKHR, "sharing with EGL");
  CLSIM_UNSUPPORTED(clCreateEventFromEGLSyncKHR, "sharing with EGL");
}

} // namespace clsim::icd
