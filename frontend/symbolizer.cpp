#include "frontend/symbolizer.hpp"

#include <llvm/DebugInfo/Symbolize/Symbolize.h>

namespace clsim {

struct Symbolizer::Impl : llvm::symbolize::LLVMSymbolizer {};

Symbolizer::Symbolizer() : impl_(std::make_unique<Impl>()) {}

Symbolizer::~Symbolizer() = default;

CallStack Symbolizer::symbolize(const std::string& binary, std::uint64_t address) {
  llvm::Expected<llvm::DIInliningInfo> inliningInfo =
      impl_->symbolizeInlinedCode(binary, {address, llvm::object::SectionedAddress::UndefSection});
  if (!inliningInfo) {
    llvm::consumeError(inliningInfo.takeError());
    return {};
  }
  const auto clearIfUnknown = [](const std::string& text) {
    return text == llvm::DILineInfo::BadString ? "" : text;
  };
  CallStack frames;
  for (std::uint32_t i = 0; i < inliningInfo->getNumberOfFrames(); ++i) {
    const llvm::DILineInfo& frame = inliningInfo->getFrame(i);
    frames.push_back(
        {clearIfUnknown(frame.FunctionName), {clearIfUnknown(frame.FileName), frame.Line, frame.Column}});
  }
  return frames;
}

} // namespace clsim
