// Handles `#pragma OPENCL EXTENSION`: declares a vendor extension's built-ins when it is enabled, and
// suppresses Clang's warnings about the extensions that clsim supports.

#include "frontend/compile_unit.hpp"
#include "frontend/language.hpp"
#include "frontend/vendor_extensions.hpp"

#include <clang/Basic/DiagnosticParse.h>
#include <clang/Lex/Preprocessor.h>

#include <set>

#include <fmt/core.h>

namespace clsim {
namespace {

class ExtensionPragmaHandler final : public clang::PPCallbacks {
public:
  explicit ExtensionPragmaHandler(clang::Preprocessor& preprocessor) : preprocessor_(preprocessor) {}

  void PragmaOpenCLExtension(clang::SourceLocation location, const clang::IdentifierInfo* extension,
                             clang::SourceLocation /*stateLocation*/, unsigned state) override {
    constexpr unsigned kEnable = 1; // The value of the parser's private enumerator.
    const std::string_view name = extension->getName();
    const VendorExtension* vendorExtension = findVendorExtension(name);
    if (vendorExtension != nullptr && state == kEnable && includedExtensions_.insert(vendorExtension).second)
      includeDeclarations(*vendorExtension, location);
    if (name == "cl_khr_fp16" || name == "all")
      isHalfEnabled_ = state == kEnable;
    // Clang warns about an extension that it does not know, or that requires a later language version.
    const bool isSupported = vendorExtension != nullptr || llvm::is_contained(getSupportedExtensions(), name);
    if (std::exchange(areWarningsIgnored_, isSupported) == isSupported)
      return;
    // A severity that is set at a source location overrides -Werror.
    using clang::diag::Severity;
    clang::DiagnosticsEngine& diagnostics = preprocessor_.getDiagnostics();
    const bool isError = diagnostics.getWarningsAsErrors() && !diagnostics.getIgnoreAllWarnings();
    const Severity defaultSeverity = isError ? Severity::Error : Severity::Warning;
    for (const unsigned warning :
         {clang::diag::warn_pragma_unsupported_extension, clang::diag::warn_pragma_unknown_extension})
      diagnostics.setSeverity(warning, isSupported ? Severity::Ignored : defaultSeverity, location);
  }

private:
  void includeDeclarations(const VendorExtension& extension, clang::SourceLocation location) {
    clang::SourceManager& sources = preprocessor_.getSourceManager();
    const std::string name = fmt::format("{}/{}.h", kBuiltinHeaderDirectory, extension.name);
    std::string text = extension.generateDeclarations();
    if (!isHalfEnabled_)
      text = formatExtensionPragma("cl_khr_fp16", "enable") + text +
             formatExtensionPragma("cl_khr_fp16", "disable");
    text += fmt::format("#undef {0}\n#define {0} 1\n", extension.name);
    const clang::FileID header =
        sources.createFileID(llvm::MemoryBuffer::getMemBufferCopy(text, name), clang::SrcMgr::C_System, 0, 0,
                             sources.getExpansionLoc(location));
    preprocessor_.EnterSourceFile(header, nullptr, location);
  }

  clang::Preprocessor& preprocessor_;
  std::set<const VendorExtension*> includedExtensions_;
  bool isHalfEnabled_ = false;
  bool areWarningsIgnored_ = false;
};

} // namespace

void addExtensionPragmaHandler(clang::Preprocessor& preprocessor) {
  preprocessor.addPPCallbacks(std::make_unique<ExtensionPragmaHandler>(preprocessor));
}

} // namespace clsim
