// Compiles a call of every built-in overload that Clang's opencl-c.h declares under the macros that clsim
// defines.

#include "clsim/error.hpp"
#include "frontend/language.hpp"
#include "frontend/vendor_extensions.hpp"
#include "simulator/program.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

namespace clsim {
namespace {

struct Overload {
  std::string name;
  std::vector<std::string> parameters; ///< The parameter types.

  auto operator<=>(const Overload&) const = default;
};

std::string preprocess(const std::string& declarations, const std::string& version) {
  const std::string input = testing::TempDir() + "clsim_overloads_" + std::to_string(getpid()) + ".cl";
  std::ofstream(input) << "#include <opencl-c-base.h>\n"
                       << generatePrelude({}) << "#define __attribute__(x)\nDECLARATIONS\n"
                       << declarations;
  std::string command = fmt::format("'{}' -target spir64 -cl-no-stdinc -w -E -P '{}'", CLSIM_CLANG, input);
  for (const std::string& argument : buildClangArguments({.options = {"-cl-std=" + version}}))
    if (argument.starts_with("-cl-") || argument.starts_with("-D"))
      command += " -Xclang " + argument;

  std::string text;
  FILE* output = popen(command.c_str(), "r");
  for (int character = 0; (character = std::fgetc(output)) != EOF;)
    text += static_cast<char>(character);
  EXPECT_EQ(pclose(output), 0) << command;
  std::remove(input.c_str());
  return text.substr(text.find("DECLARATIONS"));
}

/// Returns the type of `parameter`, without its name and the qualifiers that do not affect a caller.
std::string getParameterType(const std::string& parameter) {
  if (const std::size_t star = parameter.rfind('*'); star != std::string::npos)
    return parameter.substr(0, star + 1);
  std::istringstream tokens(parameter);
  std::string type;
  for (std::string token; tokens >> token;) {
    if (token == "const")
      continue;
    type += token + " ";
    if (token != "unsigned" && token.find("only") == std::string::npos &&
        token.find("read_write") == std::string::npos)
      break;
  }
  return type;
}

std::set<Overload> parseOverloads(const std::string& version,
                                  const std::string& declarations = "#include <opencl-c.h>\n") {
  std::set<Overload> overloads;
  std::istringstream header(preprocess(declarations, version));
  for (std::string declaration; std::getline(header, declaration, ';');) {
    const std::size_t open = declaration.rfind('(');
    if (open == std::string::npos || declaration.find("typedef") != std::string::npos)
      continue;
    const std::size_t nameEnd = declaration.find_last_not_of(" \n", open - 1) + 1;
    const std::size_t nameStart = declaration.find_last_of(" \n*", nameEnd - 1) + 1;
    Overload overload{declaration.substr(nameStart, nameEnd - nameStart)};
    std::istringstream parameters(declaration.substr(open + 1, declaration.rfind(')') - open - 1));
    for (std::string parameter; std::getline(parameters, parameter, ',');)
      if (getParameterType(parameter) != "void ")
        overload.parameters.push_back(getParameterType(parameter));
    overloads.insert(overload);
  }
  return overloads;
}

/// Returns whether `overload` belongs to device-side enqueue or pipes. Clang always declares these in OpenCL
/// C 2.0, which has no feature macro for them.
bool isDeviceEnqueueBuiltin(const Overload& overload) {
  const auto hasParameter = [&](std::string_view type) {
    return std::ranges::any_of(overload.parameters,
                               [&](const std::string& text) { return text.starts_with(type); });
  };
  return hasParameter("clk_event_t") || hasParameter("queue_t") || hasParameter("reserve_id_t") ||
         overload.name.starts_with("ndrange_") || overload.name == "create_user_event" ||
         overload.name == "get_default_queue";
}

/// Returns a kernel that calls each of `overloads`. Arguments are kernel parameters where possible, to
/// prevent constant folding.
std::string generateKernel(std::span<const Overload> overloads) {
  std::map<std::string, std::string> parameters;
  std::string body;
  for (const Overload& overload : overloads) {
    std::string arguments;
    for (const std::string& type : overload.parameters) {
      arguments += arguments.empty() ? "" : ", ";
      if (type.ends_with('*') || type == "size_t " || type == "bool " || type.ends_with("ptr_t ") ||
          type == "ptrdiff_t ")
        arguments += "(" + type + ")word";
      else if (type == "event_t ")
        arguments += "0";
      else
        arguments += parameters.try_emplace(type, "p" + std::to_string(parameters.size())).first->second;
    }
    body += fmt::format("  {}({});\n", overload.name, arguments);
  }
  std::string text = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void calls(ulong word";
  for (const auto& [type, name] : parameters)
    text += ", " + type + name;
  return text + ") {\n" + body + "}\n";
}

void checkOverloads(const std::set<Overload>& declared, const std::vector<std::string>& options) {
  constexpr std::size_t kCallsPerKernel = 200;
  const std::vector<Overload> overloads(declared.begin(), declared.end());
  for (std::size_t first = 0; first < overloads.size(); first += kCallsPerKernel) {
    const auto batch =
        std::span(overloads).subspan(first, std::min(kCallsPerKernel, overloads.size() - first));
    try {
      const BuildRequest request{"calls.cl", generateKernel(batch), options};
      static_cast<void>(Program::compile(request).getExecutable("calls"));
    } catch (const Error& error) {
      ADD_FAILURE() << "between " << batch.front().name << " and " << batch.back().name << ": "
                    << error.what();
    }
  }
}

/// Checks the overloads that `version` declares and `earlierVersions` do not, and returns their count.
std::size_t checkNewOverloads(const std::string& version, const std::vector<std::string>& earlierVersions) {
  std::set<Overload> declared = parseOverloads(version);
  for (const std::string& earlier : earlierVersions)
    for (const Overload& overload : parseOverloads(earlier))
      declared.erase(overload);
  std::erase_if(declared, isDeviceEnqueueBuiltin);
  checkOverloads(declared, {"-w", "-cl-std=" + version});
  fmt::print("{} overloads are new in {}\n", declared.size(), version);
  return declared.size();
}

TEST(Overloads, SupportsAllOpenClC12Builtins) {
  EXPECT_GT(checkNewOverloads("CL1.2", {}), 10000U);
}

TEST(Overloads, SupportsAllOpenClC20Builtins) {
  EXPECT_GT(checkNewOverloads("CL2.0", {"CL1.2"}), 800U);
}

TEST(Overloads, SupportsAllOpenClC30Builtins) {
  EXPECT_GT(checkNewOverloads("CL3.0", {"CL1.2", "CL2.0"}), 500U);
}

TEST(Overloads, SupportsAllVendorBuiltins) {
  std::string declarations;
  std::vector<std::string> options = {"-w", "-cl-std=CL2.0"};
  for (const VendorExtension& extension : getVendorExtensions()) {
    declarations += extension.generateDeclarations();
    options.push_back(fmt::format("-cl-ext=+{}", extension.name));
  }
  const std::set<Overload> declared = parseOverloads("CL2.0", declarations);
  checkOverloads(declared, options);
  fmt::print("{} overloads are vendor extensions\n", declared.size());
  EXPECT_GT(declared.size(), 500U);
}

} // namespace
} // namespace clsim
