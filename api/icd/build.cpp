// Building, compiling and linking programs.

#include "api/host-report/source_finder.hpp"
#include "api/icd/engine_call.hpp"
#include "api/icd/entry.hpp"
#include "api/icd/platform.hpp"
#include "api/icd/program.hpp"
#include "api/icd/reporter.hpp"
#include "clsim/error.hpp"
#include "frontend/language.hpp"
#include "frontend/spirv/translator.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"

namespace clsim::icd {
namespace {

using BuildCallback = void (*)(cl_program, void*);

/// The error codes that differ between clBuildProgram, clCompileProgram and clLinkProgram.
struct BuildStage {
  ErrorCode invalidOptionsCode;
  ErrorCode failureCode;
};

constexpr BuildStage kBuild{CLSIM_CODE(INVALID_BUILD_OPTIONS), CLSIM_CODE(BUILD_PROGRAM_FAILURE)};
constexpr BuildStage kCompile{CLSIM_CODE(INVALID_COMPILER_OPTIONS), CLSIM_CODE(COMPILE_PROGRAM_FAILURE)};
constexpr BuildStage kLink{CLSIM_CODE(INVALID_LINKER_OPTIONS), CLSIM_CODE(LINK_PROGRAM_FAILURE)};

std::vector<std::string> tokenizeOptions(const char* options, const BuildStage& stage) {
  try {
    return splitBuildOptions(options != nullptr ? options : "");
  } catch (const InputError& error) {
    throwInvalidUsage(stage.invalidOptionsCode, "{}", error.what());
  }
}

BuildRequest restoreSourceFiles(const BuildRequest& unit) {
  if (getHostOptions().sourceDirectories.empty() || spirv::isModule(unit.text))
    return unit;
  static const auto* const finder =
      new SourceFinder(getHostOptions().sourceDirectories, getHostOptions().launch.directory);
  return finder->restoreFiles(unit);
}

/// Drops the cached headers of `unit` that come from clsim's own `-I` directories, so that they are read
/// again. The host does not know those directories, so it keeps its cached binary when such a header changes.
void refreshHeaders(BuildRequest& unit) {
  const std::vector<std::string>& directories = getHostOptions().launch.includeDirectories;
  if (!unit.selfContained || directories.empty())
    return;
  unit.selfContained = false;
  std::erase_if(unit.includes, [&](const auto& header) {
    return std::ranges::any_of(directories, [&](const std::string& directory) {
      return header.first.starts_with(joinPath(directory, ""));
    });
  });
}

/// Returns the headers under the paths that the host's original source resolves them to, as a program binary
/// requires. With `--sources` the source has another file name, and may resolve a header by another path.
SourceFiles getHostVisibleHeaders(const ProgramBinary& binary, const BuiltProgram& built) {
  if (getHostOptions().sourceDirectories.empty() || built.code.getSources().size() == 1)
    return built.code.getSources();
  LaunchRequest request = getHostOptions().launch;
  request.units = binary.units;
  return callEngine([&] { return Program::link(request.getBuildRequests()).getSources(); });
}

BuiltProgram compileUnits(const ProgramBinary& binary) {
  LaunchRequest request = getHostOptions().launch;
  std::ranges::transform(binary.units, std::back_inserter(request.units), restoreSourceFiles);
  std::vector<BuildRequest> units = request.getBuildRequests();
  std::ranges::for_each(units, refreshHeaders);
  Program code = callEngine([&] { return Program::link(units); });
  if (binary.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
    for (const auto& [usage, undefinedNames] :
         {std::pair("called", code.getUndefinedFunctions()), std::pair("used", code.getUndefinedVariables())})
      if (!undefinedNames.empty())
        throw CompileError(fmt::format("{}error: {}, but not defined: {}\n", code.getLog(), usage,
                                       join(undefinedNames, ", ")));
  return {std::move(code), std::move(units)};
}

/// Compiles `binary`, and stores it in `program` on success.
void compileAndStoreBinary(ProgramObject& program, ProgramBinary binary, const BuildStage& stage,
                           const char* options, BuildCallback callback, void* userData) {
  const std::shared_ptr<ProgramObject> sharedProgram = program.getSharedPtr();
  if (program.built.use_count() > 1)
    throwInvalidUsage(CLSIM_CODE(INVALID_OPERATION), "kernels of the program's last build still exist");
  if (program.status == CL_BUILD_IN_PROGRESS)
    throwInvalidUsage(CLSIM_CODE(INVALID_OPERATION), "another thread is building the program");
  program.status = CL_BUILD_IN_PROGRESS;
  program.options = options != nullptr ? options : "";
  program.built.reset();
  const auto finishBuild = [&](cl_build_status status, std::string log) {
    program.status = status;
    program.log = std::move(log);
    if (callback != nullptr)
      postHostCallback([=] { callback(sharedProgram->getHandle(), userData); });
  };
  const auto failWithoutVerdict = [&](const std::exception& error) {
    finishBuild(CL_BUILD_ERROR, error.what());
    reportNoVerdict(error.what());
    throwErrorCode(stage.failureCode);
  };
  try {
    BuiltProgram built = compileUnits(binary);
    for (BuildRequest& unit : binary.units)
      if (!unit.selfContained)
        unit = makeSelfContained({&unit, 1}, getHostVisibleHeaders(binary, built))[0];
    finishBuild(CL_BUILD_SUCCESS, built.code.getLog());
    if (binary.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
      program.built = std::make_shared<const BuiltProgram>(std::move(built));
    program.binary = std::move(binary);
  } catch (const CompileError& error) {
    finishBuild(CL_BUILD_ERROR, error.what());
    throw ApiError(stage.failureCode, ApiError::ErrorCategory::RuntimeFailure, "the compiler found errors",
                   program.log);
  } catch (const spirv::UnreadableModuleError& error) {
    failWithoutVerdict(error);
  } catch (const InputError& error) {
    finishBuild(CL_BUILD_ERROR, error.what());
    throwInvalidUsage(stage.invalidOptionsCode, "{}", error.what());
  } catch (const std::exception& error) {
    failWithoutVerdict(error);
  }
}

BuildRequest makeBuildRequest(const ProgramObject& program, std::vector<std::string> options) {
  const std::optional<std::string>& text = program.il ? program.il : program.source;
  if (!text)
    throwInvalidUsage(CLSIM_CODE(INVALID_OPERATION), "the program has no source");
  for (const auto& [id, option] : program.specializations)
    options.push_back(option);
  BuildRequest unit{.fileName = getSourceName(*text), .text = *text, .options = std::move(options)};
  // Added here so that the program binary includes them.
  enableVendorExtensions(getHostOptions().launch.options.like, unit);
  return unit;
}

void buildProgram(cl_program handle, cl_uint count, const cl_device_id* devices, const char* options,
                  BuildCallback callback, void* userData) {
  ProgramObject& program = ProgramObject::fromHandle(handle);
  requireDevices(count, devices);
  requireCallbackForData(callback, userData);
  ProgramBinary binary{CL_PROGRAM_BINARY_TYPE_EXECUTABLE, program.binary.units};
  if (program.source || program.il || binary.units.empty())
    binary.units = {makeBuildRequest(program, tokenizeOptions(options, kBuild))};
  compileAndStoreBinary(program, std::move(binary), kBuild, options, callback, userData);
}

void compileProgram(cl_program handle, cl_uint count, const cl_device_id* devices, const char* options,
                    cl_uint headerCount, const cl_program* headers, const char** headerNames,
                    BuildCallback callback, void* userData) {
  ProgramObject& program = ProgramObject::fromHandle(handle);
  requireDevices(count, devices);
  requireConsistentList(headerCount, static_cast<const void*>(headers), "input_headers");
  requireConsistentList(headerCount, static_cast<const void*>(headerNames), "header_include_names");
  requireCallbackForData(callback, userData);
  BuildRequest unit = makeBuildRequest(program, tokenizeOptions(options, kCompile));
  for (cl_uint i = 0; i < headerCount; ++i) {
    requireNotNull(headerNames[i], fmt::format("header_include_names[{}]", i));
    unit.includes.emplace(headerNames[i], ProgramObject::fromHandle(headers[i]).source.value_or(""));
  }
  if (headerCount != 0) // For `#include <name>`. It precedes the host's own include directories.
    unit.options.insert(unit.options.begin(), "-I.");
  compileAndStoreBinary(program, {CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, {std::move(unit)}}, kCompile,
                        options, callback, userData);
}

/// Validates the linker `options`. Only `-create-library` has an effect: the others permit optimizations, and
/// clsim makes none that changes a result.
cl_program_binary_type getLinkedBinaryType(const char* options) {
  constexpr auto kLinkerOptions = std::to_array<std::string_view>(
      {"-create-library", "-enable-link-options", "-cl-denorms-are-zero", "-cl-no-signed-zeros",
       "-cl-no-signed-zeroes", "-cl-unsafe-math-optimizations", "-cl-finite-math-only",
       "-cl-fast-relaxed-math", "-cl-no-subgroup-ifp"});
  const std::vector<std::string> tokens = tokenizeOptions(options, kLink);
  for (const std::string& token : tokens)
    if (std::ranges::find(kLinkerOptions, token) == kLinkerOptions.end())
      throwInvalidUsage(kLink.invalidOptionsCode, "{} is not a linker option", quote(token));
  return std::ranges::find(tokens, kLinkerOptions[0]) != tokens.end() ? CL_PROGRAM_BINARY_TYPE_LIBRARY
                                                                      : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

std::vector<BuildRequest> collectLinkUnits(std::span<const cl_program> inputs) {
  std::vector<BuildRequest> units;
  for (cl_program input : inputs) {
    const ProgramBinary& binary = ProgramObject::fromHandle(input).binary;
    if (binary.type != CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT &&
        binary.type != CL_PROGRAM_BINARY_TYPE_LIBRARY)
      throwInvalidUsage(CLSIM_CODE(INVALID_OPERATION),
                        "an input is neither a library nor from clCompileProgram");
    units.insert(units.end(), binary.units.begin(), binary.units.end());
  }
  return units;
}

/// Unlike other entry points, this returns an object even on failure, so that the host can read the build
/// log.
cl_program linkProgram(cl_context context, cl_uint count, const cl_device_id* devices, const char* options,
                       cl_uint inputCount, const cl_program* inputs, BuildCallback callback, void* userData,
                       cl_int* errorCode) {
  cl_program result = nullptr;
  storeIfNotNull(errorCode, runApiCall("clLinkProgram", [&] {
                   const auto program = std::make_shared<ProgramObject>();
                   program->context = Context::fromHandle(context).getSharedPtr();
                   requireDevices(count, devices);
                   requireNonEmptyList(inputCount, static_cast<const void*>(inputs), "input_programs");
                   requireCallbackForData(callback, userData);
                   ProgramBinary binary{getLinkedBinaryType(options), collectLinkUnits({inputs, inputCount})};
                   result = program->retainForHost();
                   compileAndStoreBinary(*program, std::move(binary), kLink, options, callback, userData);
                 }));
  return result;
}

} // namespace

void addBuildEntries(cl_icd_dispatch& table) {
  CLSIM_ENTRY(clBuildProgram, buildProgram);
  CLSIM_ENTRY(clCompileProgram, compileProgram);
  table.clLinkProgram = linkProgram;
}

} // namespace clsim::icd
