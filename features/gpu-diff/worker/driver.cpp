#include "features/gpu-diff/worker/driver.hpp"

#include "features/gpu-diff/worker/bindings.hpp"

#include <fmt/core.h>

#include <cstdio>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace clsim {
namespace {

std::string describeError(const cl::Error& error) {
#define CLSIM_NAME(code)                                                                                     \
  case code:                                                                                                 \
    return fmt::format("{} returned " #code, error.what());
  switch (error.err()) {
    CLSIM_NAME(CL_DEVICE_NOT_AVAILABLE)
    CLSIM_NAME(CL_COMPILER_NOT_AVAILABLE)
    CLSIM_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    CLSIM_NAME(CL_OUT_OF_RESOURCES)
    CLSIM_NAME(CL_OUT_OF_HOST_MEMORY)
    CLSIM_NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED)
    CLSIM_NAME(CL_BUILD_PROGRAM_FAILURE)
    CLSIM_NAME(CL_INVALID_COMMAND_QUEUE)
    CLSIM_NAME(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR)
    CLSIM_NAME(CL_INVALID_IMAGE_SIZE)
    CLSIM_NAME(CL_INVALID_BUILD_OPTIONS)
    CLSIM_NAME(CL_INVALID_KERNEL_NAME)
    CLSIM_NAME(CL_INVALID_ARG_SIZE)
    CLSIM_NAME(CL_INVALID_WORK_GROUP_SIZE)
    CLSIM_NAME(CL_INVALID_WORK_ITEM_SIZE)
    CLSIM_NAME(CL_INVALID_OPERATION)
    CLSIM_NAME(CL_INVALID_BUFFER_SIZE)
  default:
    return fmt::format("{} returned error {}", error.what(), error.err());
  }
#undef CLSIM_NAME
}

/// Returns 0 if the device does not support the query `name`.
cl_uint queryDeviceUint(const cl::Device& device, cl_device_info name) {
  cl_uint number = 0;
  return clGetDeviceInfo(device(), name, sizeof number, &number, nullptr) == CL_SUCCESS ? number : 0;
}

DeviceType getDeviceType(const cl::Device& device) {
  const cl_device_type type = device.getInfo<CL_DEVICE_TYPE>();
  if ((type & CL_DEVICE_TYPE_GPU) != 0)
    return DeviceType::Gpu;
  if ((type & CL_DEVICE_TYPE_ACCELERATOR) != 0)
    return DeviceType::Accelerator;
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceType::Cpu : DeviceType::Other;
}

DeviceInfo queryDeviceInfo(const cl::Device& device, std::uint32_t index) {
  DeviceInfo info{.index = index,
                  .name = device.getInfo<CL_DEVICE_NAME>(),
                  .platform = cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>(),
                  .driver = device.getInfo<CL_DRIVER_VERSION>(),
                  .version = device.getInfo<CL_DEVICE_VERSION>(),
                  .type = getDeviceType(device),
                  .computeUnitCount = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(),
                  .limits = {.groupSize = device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>(),
                             .localBytes = device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
                             .constantBytes = device.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>()},
                  .addressBits = device.getInfo<CL_DEVICE_ADDRESS_BITS>()};
  constexpr cl_uint kVoltaComputeCapability = 7; // The first generation with independent thread scheduling.
  if (const cl_uint warpSize = queryDeviceUint(device, CL_DEVICE_WARP_SIZE_NV)) {
    info.warpSize = warpSize;
    info.preset = queryDeviceUint(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) >= kVoltaComputeCapability
                      ? DevicePreset::Nvidia
                      : DevicePreset::NvidiaPascal;
  } else if (const cl_uint wavefront = queryDeviceUint(device, CL_DEVICE_WAVEFRONT_WIDTH_AMD)) {
    info.warpSize = wavefront;
    info.preset = wavefront == 64 ? DevicePreset::AmdGcn : DevicePreset::AmdRdna;
  } else if (info.type == DeviceType::Cpu) {
    info.preset = DevicePreset::Cpu;
  }
  return info;
}

/// Returns the devices of all platforms. Skips platforms that return errors or have no hardware, so that they
/// do not hide the others.
std::vector<std::pair<cl::Device, DeviceInfo>> listWorkingDevices() {
  cl_uint platformCount = 0;
  if (clGetPlatformIDs(0, nullptr, &platformCount) != CL_SUCCESS || platformCount == 0)
    return {};
  cl::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<std::pair<cl::Device, DeviceInfo>> result;
  for (const cl::Platform& platform : platforms)
    try {
      cl::vector<cl::Device> devices;
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
      for (const cl::Device& device : devices)
        result.emplace_back(device, queryDeviceInfo(device, static_cast<std::uint32_t>(result.size())));
    } catch (const cl::Error&) {
      continue;
    }
  return result;
}

/// Returns 0 if the device has no sub-groups.
std::uint32_t querySubGroupSize(const cl::Kernel& kernel, const cl::Device& device, const NDRange& range) {
  using Query = cl_int(CL_API_CALL*)(cl_kernel, cl_device_id, cl_uint, std::size_t, const void*, std::size_t,
                                     void*, std::size_t*);
  const std::string extensions = device.getInfo<CL_DEVICE_EXTENSIONS>();
  constexpr cl_device_info kMaxSubGroups = 0x105C; // From OpenCL 2.1, which this program does not require.
  const bool isCore = queryDeviceUint(device, kMaxSubGroups) > 0;
  if (!isCore && extensions.find("_subgroups") == std::string::npos)
    return 0;
  const auto query = reinterpret_cast<Query>(
      isCore ? dlsym(RTLD_DEFAULT, "clGetKernelSubGroupInfo")
             : clGetExtensionFunctionAddressForPlatform(cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>())(),
                                                        "clGetKernelSubGroupInfoKHR"));
  std::size_t size = 0;
  return query != nullptr && query(kernel(), device(), CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE_KHR,
                                   range.dimensions * sizeof(std::size_t), range.local.data(), sizeof size,
                                   &size, nullptr) == CL_SUCCESS
             ? static_cast<std::uint32_t>(size)
             : 0;
}

cl_mem_flags toMemFlags(AccessMode access) {
  if (access == AccessMode::ReadWrite)
    return CL_MEM_READ_WRITE;
  return access == AccessMode::ReadOnly ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY;
}

/// Returns the image's region for the API, in which the layers of a 1D array are the second dimension.
cl::array<cl::size_type, 3> getImageRegion(const ImageLayout& layout) {
  if (layout.shape == ImageShape::Image1DArray)
    return {layout.width, layout.depth, 1};
  return {layout.width, layout.height, layout.depth};
}

/// Indexed by ImageShape.
constexpr std::array<cl_mem_object_type, 6> kImageTypes = {
    CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_BUFFER, CL_MEM_OBJECT_IMAGE1D_ARRAY,
    CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY,  CL_MEM_OBJECT_IMAGE3D};

/// The API requires 0 for an image without slices.
cl::size_type getSlicePitch(const ImageLayout& layout) {
  return layout.depth > 1 ? layout.slicePitch : 0;
}

cl::NDRange toClRange(const Size3& size, unsigned dimensions) {
  if (dimensions == 1)
    return {size[0]};
  return dimensions == 2 ? cl::NDRange(size[0], size[1]) : cl::NDRange(size[0], size[1], size[2]);
}

/// Redirects standard output, to which the kernel's `printf` writes, to a memory file.
void startCapturingOutput() {
  std::fflush(stdout);
  const int file = memfd_create("printf", 0);
  dup2(file, STDOUT_FILENO);
  close(file);
}

std::string readCapturedOutput() {
  std::fflush(stdout);
  std::string text(static_cast<std::size_t>(std::max<off_t>(lseek(STDOUT_FILENO, 0, SEEK_END), 0)), '\0');
  text.resize(
      static_cast<std::size_t>(std::max<ssize_t>(pread(STDOUT_FILENO, text.data(), text.size(), 0), 0)));
  return text;
}

/// Thrown if a launch fails and its work-group size exceeds the kernel's limit.
struct GroupTooLarge {
  std::uint64_t maxGroupSize;
};

/// A built kernel that can be launched repeatedly.
class KernelLauncher {
public:
  KernelLauncher(const cl::Device& device, const WorkerRequest& request)
      : job_(request.job), device_(device), context_(device), queue_(context_, device) {
    const cl::Program program(context_, request.job.text);
    program.build(device, request.buildOptions.c_str());
    kernel_ = cl::Kernel(program, request.job.kernel.c_str());
  }

  [[nodiscard]] DeviceInfo withKernelInfo(DeviceInfo info) const {
    info.subGroupSize = querySubGroupSize(kernel_, device_, job_.range);
    info.maxKernelGroupSize = getMaxGroupSize();
    return info;
  }

  /// Enqueues the kernel on fresh copies of the arguments.
  void enqueueLaunch() {
    memory_.assign(job_.arguments.size(), {});
    for (cl_uint index = 0; index < job_.arguments.size(); ++index)
      bindArgument(index, job_.arguments[index]);
    startCapturingOutput();
    const NDRange& range = job_.range;
    try {
      queue_.enqueueNDRangeKernel(kernel_, toClRange(range.offset, range.dimensions),
                                  toClRange(range.global, range.dimensions),
                                  toClRange(range.local, range.dimensions), nullptr, &event_);
    } catch (const cl::Error&) {
      // Query the limit only after a failure: NVIDIA's driver reports 256 for kernels that it can run in
      // larger groups.
      if (getVolume(range.local) > getMaxGroupSize())
        throw GroupTooLarge{getMaxGroupSize()};
      throw;
    }
  }

  DeviceOutputs waitForOutputs() {
    queue_.finish();
    // The queue can finish without an error although its command failed.
    checkStatus(std::min(event_.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>(), CL_COMPLETE),
                "the launch's event");
    DeviceOutputs outputs;
    for (std::size_t index = 0; index < memory_.size(); ++index)
      outputs.memory.push_back(readBack(memory_[index], job_.arguments[index]));
    outputs.printed = readCapturedOutput();
    return outputs;
  }

private:
  [[nodiscard]] std::uint64_t getMaxGroupSize() const {
    return kernel_.getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(device_);
  }

  void bindArgument(cl_uint index, const DeviceArgument& argument) {
    switch (argument.kind) {
    case DeviceArgument::Kind::Value:
      kernel_.setArg(index, argument.bytes.size(), argument.bytes.data());
      return;
    case DeviceArgument::Kind::Local:
      kernel_.setArg(index, cl::Local(argument.parameter));
      return;
    case DeviceArgument::Kind::Sampler:
      kernel_.setArg(index, samplers_.emplace_back(makeSampler(Sampler::fromBits(argument.parameter))));
      return;
    case DeviceArgument::Kind::Buffer:
      memory_[index] = makeBuffer(argument);
      break;
    case DeviceArgument::Kind::Image:
      memory_[index] = makeImage(argument);
      break;
    case DeviceArgument::Kind::Alias:
      memory_[index] = memory_.at(argument.parameter);
      break;
    case DeviceArgument::Kind::Null:
      break;
    }
    kernel_.setArg(index, sizeof(cl_mem), &memory_[index]());
  }

  [[nodiscard]] cl::Sampler makeSampler(const Sampler& sampler) const {
    constexpr std::array<cl_addressing_mode, 5> kModes = {CL_ADDRESS_NONE, CL_ADDRESS_CLAMP_TO_EDGE,
                                                          CL_ADDRESS_CLAMP, CL_ADDRESS_REPEAT,
                                                          CL_ADDRESS_MIRRORED_REPEAT};
    return {context_, sampler.normalized ? cl_bool{CL_TRUE} : cl_bool{CL_FALSE},
            kModes.at(static_cast<std::size_t>(sampler.addressing) / 2),
            sampler.linear ? cl_filter_mode{CL_FILTER_LINEAR} : cl_filter_mode{CL_FILTER_NEAREST}};
  }

  [[nodiscard]] cl::Buffer makeBuffer(const DeviceArgument& argument) const {
    cl::Buffer buffer(context_, toMemFlags(argument.access), argument.bytes.size());
    queue_.enqueueWriteBuffer(buffer, CL_TRUE, 0, argument.bytes.size(), argument.bytes.data());
    return buffer;
  }

  [[nodiscard]] cl::Memory makeImage(const DeviceArgument& argument) {
    const ImageLayout& layout = argument.layout;
    const cl_image_format format{static_cast<cl_channel_order>(layout.format.order),
                                 static_cast<cl_channel_type>(layout.format.type)};
    cl_image_desc description{.image_type = kImageTypes.at(static_cast<std::size_t>(layout.shape)),
                              .image_width = layout.width,
                              .image_height = layout.height,
                              .image_depth = layout.depth,
                              .image_array_size = layout.depth};
    if (layout.shape == ImageShape::Image1DBuffer)
      description.buffer = imageBuffers_.emplace_back(makeBuffer(argument))();
    cl_int status = CL_SUCCESS;
    cl::Memory image(
        clCreateImage(context_(), toMemFlags(argument.access), &format, &description, nullptr, &status),
        false);
    checkStatus(status, "clCreateImage");
    checkStatus(clEnqueueWriteImage(queue_(), image(), CL_TRUE, kOrigin.data(), getImageRegion(layout).data(),
                                    layout.rowPitch, getSlicePitch(layout), argument.bytes.data(), 0, nullptr,
                                    nullptr),
                "clEnqueueWriteImage");
    return image;
  }

  [[nodiscard]] DeviceBytes readBack(const cl::Memory& memory, const DeviceArgument& argument) const {
    if (!argument.ownsMemory())
      return {};
    DeviceBytes bytes = argument.bytes;
    if (argument.kind == DeviceArgument::Kind::Buffer)
      queue_.enqueueReadBuffer(cl::Buffer(memory(), true), CL_TRUE, 0, bytes.size(), bytes.data());
    else
      checkStatus(clEnqueueReadImage(queue_(), memory(), CL_TRUE, kOrigin.data(),
                                     getImageRegion(argument.layout).data(), argument.layout.rowPitch,
                                     getSlicePitch(argument.layout), bytes.data(), 0, nullptr, nullptr),
                  "clEnqueueReadImage");
    return bytes;
  }

  static void checkStatus(cl_int status, const char* function) {
    if (status != CL_SUCCESS)
      throw cl::Error(status, function);
  }

  static constexpr cl::array<cl::size_type, 3> kOrigin{};

  const DeviceJob& job_;
  cl::Device device_;
  cl::Context context_;
  cl::CommandQueue queue_;
  cl::Kernel kernel_;
  cl::Event event_;                ///< The event of the last launch.
  std::vector<cl::Memory> memory_; ///< One for each argument.
  std::vector<cl::Buffer> imageBuffers_;
  std::vector<cl::Sampler> samplers_;
};

void launchRepeatedly(const WorkerRequest& request,
                      const std::function<void(const WorkerReply&)>& sendReply) {
  KernelLauncher launcher(listWorkingDevices().at(request.deviceIndex).first, request);
  sendReply({.kind = WorkerReply::Kind::Built});
  for (std::uint32_t launch = 0; launch < request.repeatCount; ++launch) {
    launcher.enqueueLaunch();
    try {
      sendReply({.kind = WorkerReply::Kind::Outputs, .outputs = launcher.waitForOutputs()});
    } catch (const cl::Error& error) {
      sendReply({.kind = WorkerReply::Kind::KernelFailed,
                 .message = "the kernel failed on the device: " + describeError(error)});
      return;
    }
  }
}

} // namespace

void handleRequest(const WorkerRequest& request, const std::function<void(const WorkerReply&)>& sendReply) {
  try {
    if (request.kind == WorkerRequest::Kind::Run) {
      launchRepeatedly(request, sendReply);
      return;
    }
    std::vector<DeviceInfo> devices;
    for (const auto& [device, info] : listWorkingDevices())
      if (request.kind == WorkerRequest::Kind::List)
        devices.push_back(info);
      else if (info.index == request.deviceIndex)
        devices.push_back(KernelLauncher(device, request).withKernelInfo(info));
    sendReply({.kind = WorkerReply::Kind::Devices, .devices = devices});
  } catch (const GroupTooLarge& limit) {
    sendReply({.kind = WorkerReply::Kind::Rejected,
               .message = fmt::format(
                   "the device runs '{}' in groups of at most {} work-items, not {}; give a smaller --local",
                   request.job.kernel, limit.maxGroupSize, getVolume(request.job.range.local))});
  } catch (const cl::BuildError& error) {
    std::string message = "the device cannot build the program: " + describeError(error);
    for (const auto& [device, log] : error.getBuildLog())
      message += "\n" + log;
    sendReply({.kind = WorkerReply::Kind::Rejected, .message = message});
  } catch (const cl::Error& error) {
    sendReply({.kind = WorkerReply::Kind::Rejected,
               .message = "the driver rejected the launch: " + describeError(error)});
  }
}

} // namespace clsim
