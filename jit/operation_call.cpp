#include "jit/operation_call.hpp"

#include "frontend/checked_ir.hpp"
#include "runtime/operations/entry_points.hpp"

#include <cassert>

namespace clsim {
namespace {

// In both functions, the array contains the operands, followed by space for the results.

void performOnWords(WorkItem& item, const Site& site, Word* words, Word operandCount, Word resultCount) {
  performAssumingDefined(item, site, {words, operandCount}, {words + operandCount, resultCount});
}

void performOnValues(WorkItem& item, const Site& site, Value* values, Word operandCount, Word resultCount) {
  perform(item, site, {values, operandCount}, {values + operandCount, resultCount});
}

} // namespace

OperationCall::OperationCall(const BindingContext& context, llvm::CallInst& call)
    : calls_(context.calls), site_(context.model.sites[getSelector(call)]),
      wordsPerValue_(getWordsPerValue(context.variant)), words_(llvm::drop_begin(call.args())),
      resultWordCount_(call.getType()->getArrayNumElements()) {
  assert(words_.size() % wordsPerValue_ == 0 && resultWordCount_ % wordsPerValue_ == 0 &&
         "no value may be incomplete");
  for (std::size_t i = 0; i < words_.size(); i += wordsPerValue_)
    operands_.push_back(words_[i]);
}

llvm::Value* OperationCall::emitUndefinedTest() const {
  llvm::Value* undefinedBits = calls_.ir.getInt64(0);
  for (std::size_t i = 0; wordsPerValue_ > 1 && i < words_.size(); i += wordsPerValue_)
    undefinedBits = calls_.ir.CreateOr(words_[i + kUndefinedWordIndex], undefinedBits);
  return calls_.ir.CreateIsNotNull(undefinedBits);
}

Words OperationCall::makeDefined(const Words& bits) const {
  Words words(bits.size() * wordsPerValue_, calls_.ir.getInt64(0));
  for (std::size_t i = 0; i < bits.size(); ++i)
    words[i * wordsPerValue_] = bits[i];
  return words;
}

Words OperationCall::emitRuntimeCall() const {
  llvm::Value* words = calls_.spillWords(words_);
  if (wordsPerValue_ == 1)
    calls_.callHost(performOnWords, calls_.getItem(), site_, words, operands_.size(), getResultCount());
  else
    calls_.callHost(performOnValues, calls_.getItem(), site_, words, operands_.size(), getResultCount());
  return calls_.reloadWords(words_.size(), resultWordCount_);
}

} // namespace clsim
