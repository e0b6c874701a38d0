#pragma once

// The C++ API of clsim. Invalid input throws an Error; a kernel's bugs are reported as findings.

#include "clsim/report.hpp"

#include <ranges>
#include <type_traits>

namespace clsim {

/// The limits of a search. If neither is set, the run count is derived from the cost of the first run.
struct SearchLimits {
  std::optional<std::uint64_t> runs;
  std::optional<double> seconds; ///< A time limit makes the result machine-dependent.
};

class Kernel;

/// Defines which results are `wrong-value` findings. The default oracle accepts every result.
struct Oracle {
  std::shared_ptr<Kernel> reference; ///< Set by Kernel::asReference().
  double tolerance = 0;              ///< Relative; absolute for magnitudes below 1.
  /// Called for each launch that had no error. Returns a description of the mismatch, or an empty string.
  /// Must be thread-safe.
  std::function<std::string(const Report&)> expectation;
};

/// A kernel, with the options and arguments of its launch. It is compiled when first needed.
///
///     std::vector<float> data(64);
///     const Report report = Kernel::fromFile("scan.cl").global({64}).bind("data", data).run();
class Kernel {
public:
  /// Loads OpenCL C source, a saved run or a `.sim` file. `name` may be empty if there is only one kernel.
  static Kernel fromFile(const std::string& path, std::string name = {});
  static Kernel fromSource(std::string source, std::string name = {});

  Kernel(const Kernel& other);
  Kernel& operator=(const Kernel& other);
  ~Kernel();

  Kernel& global(const std::vector<std::uint64_t>& sizes);
  Kernel& local(const std::vector<std::uint64_t>& sizes);
  /// Sets any launch option, by its command-line name: `set("schedule", "reverse")`, `set("warp", 32)`.
  Kernel& set(std::string_view option, std::string_view value = "true");
  Kernel& set(std::string_view option, std::uint64_t value) { return set(option, std::to_string(value)); }

  /// Sets an argument in command-line syntax: `arg("scratch", "local:64")`.
  Kernel& arg(std::string_view parameter, std::string_view value);
  /// Sets a scalar, vector or struct argument. `T` must have the parameter's size.
  template <class T>
    requires(std::is_trivially_copyable_v<T> && !std::is_convertible_v<T, std::string_view> &&
             !std::is_pointer_v<T>)
  Kernel& arg(std::string_view parameter, const T& value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return addBinding(parameter, {.value = {bytes.begin(), bytes.end()}, .type = getHostType<T>()});
  }

  /// Binds a span, vector or array as a buffer. Each run reads `elements` and, unless they are const, writes
  /// its results to them. They must stay at the same address while this kernel is in use.
  template <std::ranges::contiguous_range Range>
    requires std::ranges::borrowed_range<Range> &&
             std::is_trivially_copyable_v<std::ranges::range_value_t<Range>>
  Kernel& bind(std::string_view parameter, Range&& elements) {
    const std::span span(elements);
    Binding binding{.input = std::as_bytes(span), .type = getHostType<std::ranges::range_value_t<Range>>()};
    if constexpr (!std::is_const_v<typename decltype(span)::element_type>)
      binding.output = std::as_writable_bytes(span);
    return addBinding(parameter, std::move(binding));
  }

  Report run();
  /// Runs the launch under many schedules, and leaves the bound buffers unchanged.
  ExploreResult explore(const SearchLimits& limits = {});
  /// Searches for a failing launch by varying the options and arguments that are `any` or unset. Leaves the
  /// bound buffers unchanged.
  CheckResult check(const SearchLimits& limits = {}, const Oracle& oracle = {});
  /// Returns an Oracle that makes this kernel the reference for another kernel's check().
  Oracle asReference(double tolerance = 0);

private:
  struct HostType {
    std::size_t bytes = 0; ///< 0 unless the type is arithmetic.
    bool isFloat = false;
    bool isSigned = false;
  };
  struct Binding {
    std::vector<std::byte> value{}; ///< Empty for a buffer.
    std::span<const std::byte> input{};
    std::span<std::byte> output{};
    HostType type;
  };
  struct Impl;

  template <class T>
  static constexpr HostType getHostType() {
    return {std::is_arithmetic_v<T> ? sizeof(T) : 0, std::is_floating_point_v<T>, std::is_signed_v<T>};
  }

  Kernel();
  Kernel& addBinding(std::string_view parameter, Binding binding);

  std::unique_ptr<Impl> impl_;
};

} // namespace clsim
