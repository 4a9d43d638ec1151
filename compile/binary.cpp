#include "compile/binary.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/work/manifest/collect.hpp"

namespace ktune::detail {

void Binary::build_index() {
  constexpr std::size_t few = 32;
  for (std::size_t i = 0; kernels.size() > few && i < kernels.size(); ++i) {
    if (!kernels[i].symbol.empty()) index.emplace(kernels[i].signature.name, i);
  }
}

const CompiledKernel* Binary::find(const std::string& given) const {
  const auto synonym = synonyms.find(given);
  const std::string& name = synonym == synonyms.end() ? given : synonym->second;
  if (const auto known = index.find(name); known != index.end()) return &kernels[known->second];
  const auto found = std::ranges::find_if(kernels, [&](const CompiledKernel& each) {
    return each.signature.name == name && !each.symbol.empty();
  });
  return found == kernels.end() ? nullptr : &*found;
}

const CompiledKernel& Binary::kernel(const Definition& definition, const std::string& entry) const {
  if (const CompiledKernel* exact = find(entry)) return *exact;
  std::vector<const CompiledKernel*> matches;
  for (const CompiledKernel& candidate : kernels) {
    if (names_kernel(entry, "", candidate.signature.name)) matches.push_back(&candidate);
  }
  std::vector<std::string> names;
  const auto fail = [&](const std::string& cause) {
    const std::string place = definition.place_of("entry");
    const bool has_table = place != definition.file && place.find(':') != std::string::npos;
    return InputError(
        fmt::format("{}{} {}", has_table ? place + ": " : "", definition.file, cause));
  };
  if (matches.empty()) {
    for (const CompiledKernel& candidate : kernels) add_once(names, candidate.signature.name);
    throw fail(fmt::format("has no kernel \"{}\"{}", entry, suggest(entry, names)));
  }
  if (const std::string& refusal = matches.front()->refusal; !refusal.empty()) {
    throw CompileError(fmt::format("the kernel {} of {} does not compile", entry, definition.file),
                       translate_log(*definition.sources, refusal));
  }
  const Signature& first = matches.front()->signature;
  if (first.is_template) {
    const auto made = std::ranges::find_if(kernels, [&](const CompiledKernel& each) {
      return each.signature.name.starts_with(first.name + '<');
    });
    throw fail(fmt::format("has the template {}; name an instance, such as \"{}\"", entry,
                           made == kernels.end() ? entry + "<float>" : made->signature.name));
  }
  if (first.is_overloaded)
    throw fail(fmt::format("has several kernels called {}; rename one", entry));
  if (matches.size() > 1) {
    for (const CompiledKernel* match : matches) names.push_back(match->signature.name);
    throw fail(
        fmt::format("has more than one \"{}\", so the name is ambiguous: {}", entry, join(names)));
  }
  return *matches.front();
}

}  // namespace ktune::detail
