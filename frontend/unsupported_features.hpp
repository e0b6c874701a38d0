#pragma once

#include <clang/Frontend/TextDiagnosticPrinter.h>

#include <string>
#include <vector>

namespace clsim {

/// Prints Clang's diagnostics, and detects the errors that are caused by a feature that clsim does not
/// support rather than by a bug in the program.
class UnsupportedFeatureDetector final : public clang::TextDiagnosticPrinter {
public:
  using TextDiagnosticPrinter::TextDiagnosticPrinter;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override;

  /// If any such error was reported, throws Unsupported with `log` followed by one line per feature.
  void throwIfUnsupported(const std::string& log) const;

private:
  std::vector<std::string> messages_;
};

} // namespace clsim
