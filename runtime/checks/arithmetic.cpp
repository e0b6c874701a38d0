// Diagnostics for integer overflow, division by zero and out-of-range conversions.

#include "builtins/wide_integer.hpp"
#include "runtime/checks/diagnostic_formatter.hpp"
#include "runtime/checks/runtime_checks.hpp"

#include <fmt/core.h>

namespace clsim {

namespace {

struct ArithmeticViolation : Violation {
  Word left;
  Word right;

  [[nodiscard]] DedupKey getDedupKey(const DiagnosticFormatter& /*formatter*/) const {
    return {{site}, {{site->getLocation(), "", static_cast<int>(site->as<op::CheckArithmetic>().check)}}};
  }
  static Finding buildFinding(const DiagnosticFormatter& formatter,
                              ViolationGroup<ArithmeticViolation> violations);
};

Finding ArithmeticViolation::buildFinding(const DiagnosticFormatter& formatter,
                                          ViolationGroup<ArithmeticViolation> violations) {
  const ArithmeticViolation& violation = *violations.front();
  const auto& site = violation.site->as<op::CheckArithmetic>();
  const OccurrenceCount total = sumOccurrences(violations);
  const ArithmeticCheck check = site.check;
  const char operatorSymbol = "+-*/% "[static_cast<std::size_t>(check)];
  std::string message =
      fmt::format("{} overflows '{}'", quoteExpression(site, "this"), getScalarInfo(site.type).name);
  std::string example = fmt::format("{} {} {}", decodeInteger(site.type, violation.left), operatorSymbol,
                                    decodeInteger(site.type, violation.right));
  std::string help = "compute in a wider type, or in an unsigned one if it is meant to wrap around";
  if (check == ArithmeticCheck::FloatToInteger) {
    message = fmt::format("{} is converted to '{}', which cannot hold its value",
                          quoteExpression(site, "a number"), getScalarInfo(site.target).name);
    example = site.type == Scalar::Float ? fmt::format("{}", fromWord<float>(violation.left))
                                         : fmt::format("{}", fromWord<double>(violation.left));
    help = fmt::format("use 'convert_{}_sat', which gives the nearest value that fits",
                       getScalarInfo(site.target).name);
  } else if (check >= ArithmeticCheck::Divide && violation.right == 0) {
    message = fmt::format("{} divides an integer by zero", quoteExpression(site, "this"));
    help = "test the divisor first";
  }
  Finding finding =
      makeFindingAt(FindingKind::Arithmetic, site, total.count, message,
                    fmt::format("{} in {}", example, formatter.formatItem(violation.occurrences.example)));
  finding.participants = {formatter.makeParticipant(violation.occurrences.example, "compute", site)};
  addNote(finding, formatter.describeAffectedItems(total.items));
  addNote(finding, "OpenCL does not define the result, so devices may differ");
  addHelp(finding, help);
  return finding;
}

} // namespace

void reportArithmetic(ViolationReporter& reporter, ItemId item, const op::CheckArithmetic& site, Word left,
                      Word right) {
  reporter.report(item, ArithmeticViolation{{FindingKind::Arithmetic, &site}, left, right});
}

} // namespace clsim
