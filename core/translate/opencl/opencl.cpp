#include "core/translate/opencl/opencl.hpp"

#include "base/memory_limit.hpp"
#include "core/translate/opencl/library.hpp"
#include "core/translate/opencl/translator.hpp"
#include "core/translate/preprocess/preprocessor.hpp"

namespace ktune::detail {

std::string_view translator_predefines() {
  return
#include "opencl_predefines.inc"
      ;
}

std::string translate_opencl(const Unit& unit) {
  const MemoryAllowance allowance;
  translate::Preprocessed source = translate::preprocess(translator_predefines(), unit);
  const std::string text = translate::Translator(std::move(source.tokens)).run();
  return translate::library_for(text) + text;
}

std::string translated_entry(const std::string& name) {
  return "__opencl::" + translate::safe_name(name);
}

}  // namespace ktune::detail
