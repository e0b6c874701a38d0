#include "api/icd/entry.hpp"

#include "api/icd/reporter.hpp"
#include "clsim/error.hpp"

#include <cstddef>
#include <cstring>
#include <new>

namespace clsim::icd {
namespace {

cl_int reportApiError(std::string_view function, const ApiError& error) {
  if (error.category != ApiError::ErrorCategory::Unreported)
    reportApiFinding(
        error.category == ApiError::ErrorCategory::InvalidUsage ? Severity::Error : Severity::Warning,
        fmt::format("{} fails with {}: {}", function, error.code.name, error.what()), error.detail);
  return error.code.value;
}

/// An OpenCL 3.1 loader reads one more entry than older headers declare.
struct ExtendedDispatchTable {
  cl_icd_dispatch declaredEntries;
  void* extraEntry;
};

ExtendedDispatchTable makeDispatchTable() {
  ExtendedDispatchTable table{};
  for (const auto addEntries :
       {addPlatformEntries, addDeviceEntries, addContextEntries, addQueueEntries, addEventEntries,
        addMemoryObjectEntries, addImageEntries, addSamplerEntries, addTransferEntries, addMappingEntries,
        addSvmEntries, addProgramEntries, addIlProgramEntries, addBuildEntries, addKernelEntries,
        addKernelInfoEntries, addLaunchEntries, addUnsupportedFeatureEntries})
    addEntries(table.declaredEntries);
  constexpr std::size_t kOpenCl30TableSize =
      offsetof(cl_icd_dispatch, clSetContextDestructorCallback) + sizeof(void*);
  void* const entry = getSuggestedLocalSizeEntry();
  std::memcpy(reinterpret_cast<std::byte*>(&table) + kOpenCl30TableSize, static_cast<const void*>(&entry),
              sizeof entry);
  return table;
}

} // namespace

void throwApiError(ErrorCode code, ApiError::ErrorCategory category, const std::string& reason) {
  throw ApiError(code, category, reason);
}

cl_int reportCurrentException(std::string_view function) noexcept {
  try {
    throw;
  } catch (const ApiError& error) {
    return reportApiError(function, error);
  } catch (const InputError& error) {
    return reportApiError(
        function, {CLSIM_CODE(INVALID_OPERATION), ApiError::ErrorCategory::InvalidUsage, error.what()});
  } catch (const std::bad_alloc&) {
    reportNoVerdict(fmt::format("{}: out of host memory", function));
    return CL_OUT_OF_HOST_MEMORY;
  } catch (const std::exception& error) {
    reportNoVerdict(fmt::format("{}: {}", function, error.what()));
    return CL_OUT_OF_RESOURCES;
  }
}

const cl_icd_dispatch& getDispatchTable() {
  static const ExtendedDispatchTable table = makeDispatchTable();
  return table.declaredEntries;
}

} // namespace clsim::icd
