#pragma once

// Derives from a request which sizes and arguments `check` may vary, and over which values.

#include "features/check/domain.hpp"
#include "features/check/input.hpp"
#include "simulator/program.hpp"
#include "simulator/request/launch_expression.hpp"
#include "simulator/request/launch_request.hpp"

#include <set>

namespace clsim {

/// Whether and why the search may vary a size or an argument.
enum class Variability : std::uint8_t {
  Fixed,     ///< The user gave its value.
  Declared,  ///< The user declared that it may vary, or a driver chooses it.
  Defaulted, ///< It has a default. A finding that needs another value is only a warning.
};

/// The values that a request allows for one parameter.
struct ArgumentSpace {
  Variability variability = Variability::Fixed;
  bool isBuffer = false;
  TypeRef element;
  std::string cast;                       ///< The value's type prefix, such as "float:", if it has one.
  std::vector<Domain> domains;            ///< One for each component of an element.
  std::optional<LaunchExpression> length; ///< In elements, if the value specifies one.
  std::optional<BufferView> original;     ///< A scalar from the user, or the contents from a saved run.

  [[nodiscard]] bool isAutoSized() const {
    return isBuffer && variability != Variability::Fixed && !length && !original;
  }
};

/// The set of launches that a request allows. It is thread-safe.
class InputSpace {
public:
  /// Throws InputError.
  InputSpace(LaunchRequest request, Program program);

  [[nodiscard]] const LaunchRequest& getRequest() const { return request_; }
  [[nodiscard]] const Program& getProgram() const { return program_; }
  [[nodiscard]] const KernelSignature& getKernel() const { return kernel_; }
  [[nodiscard]] const std::vector<ArgumentSpace>& getArguments() const { return arguments_; }
  [[nodiscard]] unsigned getDimensionCount() const { return dimensionCount_; }
  [[nodiscard]] std::uint64_t getMaxGroupSize() const {
    return static_cast<std::uint64_t>(localDomain_.getMax());
  }
  /// Returns the sizes and the scalars that may vary.
  [[nodiscard]] const std::vector<Term>& getVariables() const { return variables_; }
  /// Returns the indices of the buffer parameters whose contents may vary.
  [[nodiscard]] const std::vector<std::size_t>& getBuffers() const { return buffers_; }
  /// Returns the conditions that every input must satisfy, including that each length is positive.
  [[nodiscard]] const std::vector<LaunchExpression>& getConditions() const { return conditions_; }
  [[nodiscard]] bool canVarySchedule() const;
  /// Returns whether the global size, not the local size, is adjusted when one does not divide the other.
  [[nodiscard]] bool hasLocalSizePriority() const { return hasLocalSizePriority_; }

  [[nodiscard]] Variability getVariability(const Term& term) const;
  [[nodiscard]] const Domain& getDomain(const Term& term) const;
  /// Returns "n", "global.y" or "size.x"; for a buffer, only its name.
  [[nodiscard]] std::string getName(const Term& term) const;
  /// Returns the variables that `expression` depends on.
  [[nodiscard]] std::vector<Term> findVariables(const LaunchExpression& expression) const;

  /// Returns the input with every term at its default. It may violate the conditions.
  [[nodiscard]] Input makeDefaultInput() const;
  [[nodiscard]] NDRange getRange(const Input& input) const;
  [[nodiscard]] LaunchExpression::ArgumentLookup getScalars(const Input& input) const;
  [[nodiscard]] bool isSatisfied(const LaunchExpression& expression, const Input& input) const;
  /// Returns the length in elements, or nothing if the parameter is auto-sized or has no length.
  [[nodiscard]] std::optional<std::uint64_t> computeLength(const Input& input, std::size_t parameter) const;

  /// Returns the value of a size or a scalar in `input`. For buffer contents, use getValueAt().
  [[nodiscard]] Real getValue(const Input& input, const Term& term) const;
  /// Sets `term` in `input`. Returns false, and changes nothing, if `value` is outside the domain of `term`.
  bool setValue(Input& input, const Term& term, Real value) const;
  /// Restores the default of `term`, or the default contents of its buffer.
  void resetValue(Input& input, const Term& term) const;
  /// Returns the Defaulted variables and buffers whose values in `input` are not their defaults.
  [[nodiscard]] std::vector<Term> findNonDefaultTerms(const Input& input) const;

private:
  [[nodiscard]] ArgumentSpace describeArgument(std::size_t index) const;
  void parseRequirements();
  [[nodiscard]] std::uint64_t getDefaultGlobal(const Input& input, unsigned dimension) const;
  [[nodiscard]] Real getDefaultScalar(const Input& input, const Term& term) const;

  LaunchRequest request_;
  Program program_;
  const KernelSignature& kernel_;
  std::vector<ArgumentSpace> arguments_;
  unsigned dimensionCount_ = 1;
  std::set<Term> constrainedTerms_; ///< The terms that a requirement mentions.
  bool hasLocalSizePriority_ = false;
  Domain globalDomain_{Scalar::Long, std::pair(1, 1U << 31U)};
  Domain localDomain_;
  std::vector<Term> variables_;
  std::vector<std::size_t> buffers_;
  std::vector<LaunchExpression> conditions_;
};

} // namespace clsim
