#pragma once

#include "frontend/checked_ir.hpp"
#include "frontend/lowering.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// Runs lowering passes on a kernel that is written in LLVM's textual IR.
class PassFixture : public testing::Test {
protected:
  PassFixture() { model.objects.push_back({.name = "null"}); }

  /// Parses `@kernel(parameters) { body }`, followed by the module-level `declarations`.
  ///
  /// `body` may call `@use` to keep a value alive, and `@clsim.input` to get a value that is not constant. It
  /// may refer to the local array `@buffer`, the source location `!10` on line 2, the variable `!11` named
  /// "x", and the parameter `!12`.
  void parseKernel(std::string_view body, std::string_view parameters = "",
                   std::string_view declarations = "") {
    const std::string text = fmt::format(R"(
      define spir_kernel void @kernel({}) !dbg !3 {{ {}
      }}
      {}
      declare void @use(...)
      declare i64 @clsim.input(i32, ...) speculatable nounwind willreturn memory(none)
      @buffer = addrspace(3) global [16 x i32] undef

      !llvm.module.flags = !{{!0}}
      !llvm.dbg.cu = !{{!1}}
      !0 = !{{i32 2, !"Debug Info Version", i32 3}}
      !1 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !2, emissionKind: FullDebug)
      !2 = !DIFile(filename: "kernel.cl", directory: "")
      !3 = distinct !DISubprogram(name: "kernel", file: !2, line: 1, type: !DISubroutineType(types: !{{null}}),
                                  spFlags: DISPFlagDefinition, unit: !1)
      !4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
      !10 = !DILocation(line: 2, column: 3, scope: !3)
      !11 = !DILocalVariable(name: "x", scope: !3, file: !2, line: 2, type: !4)
      !12 = !DILocalVariable(name: "parameter", arg: 1, scope: !3, file: !2, line: 1, type: !4))",
                                         parameters, body, declarations);
    llvm::SMDiagnostic error;
    module_ = llvm::parseAssemblyString(text, error, context_);
    if (!module_)
      throw std::invalid_argument(
          fmt::format("{} in: {}", error.getMessage().str(), error.getLineContents().str()));
    lowering.function = module_->getFunction("kernel");
    expectValidIr();
  }

  void runPass(void (*pass)(Lowering&)) {
    pass(lowering);
    expectValidIr();
  }

  void expectPassHasNoEffect(void (*pass)(Lowering&)) {
    const std::string originalIr = printKernel();
    const SiteId originalSiteCount = model.sites.size();
    runPass(pass);
    EXPECT_EQ(printKernel(), originalIr);
    EXPECT_EQ(model.sites.size(), originalSiteCount);
  }

  void expectValidIr() const {
    std::string errors;
    llvm::raw_string_ostream stream(errors);
    EXPECT_FALSE(llvm::verifyFunction(*lowering.function, &stream)) << errors << printKernel();
  }

  [[nodiscard]] std::string printKernel() const {
    std::string text;
    llvm::raw_string_ostream(text) << *lowering.function;
    return text;
  }

  /// Returns the site of each `Op` that the kernel's code performs, in the order of the instructions.
  template <class Op>
  [[nodiscard]] std::vector<const Op*> collectPerformedSites() const {
    std::vector<const Op*> sites;
    for (const llvm::Instruction& instruction : llvm::instructions(*lowering.function))
      if (const Op* site = findSite<Op>(instruction, model))
        sites.push_back(site);
    return sites;
  }

  KernelModel model;
  SourceIndex sourceIndex;
  Lowering lowering{.function = nullptr, .model = model, .index = sourceIndex, .fpContract = false};

private:
  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
};

} // namespace clsim
