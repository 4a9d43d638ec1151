#include "core/inspect/inspector.hpp"

#include <algorithm>

#include "core/base/memory_limit.hpp"
#include "core/inspect/bounds.hpp"
#include "core/inspect/kernels.hpp"
#include "core/inspect/lexer.hpp"
#include "core/inspect/parser.hpp"
#include "core/inspect/reach.hpp"

namespace ktune::detail {
namespace {

using namespace inspect;

/// The request's name for a file, which is empty for the source.
std::string unit_name(const std::string& path) {
  if (path == source_path) return {};
  return path.starts_with(unit_folder) ? path.substr(unit_folder.size()) : path;
}

Signature read_signature(const FoundKernel& kernel, const Unit& unit, Probes& probes) {
  Signature signature;
  signature.name = kernel.name;
  CXString file;
  clang().getPresumedLocation(clang().getCursorLocation(kernel.function.written), &file,
                              &signature.line, nullptr);
  signature.file = unit_name(take(file));
  signature.parameters = read_parameters(kernel.function, unit, probes);
  signature.is_template = kernel.function.typed.kind == CXCursor_FunctionTemplate;
  signature.is_overloaded = kernel.is_overloaded;
  signature.max_threads = read_max_threads(kernel.function, probes);
  return signature;
}

std::vector<ComputedInclude> computed_includes(const Unit& unit, const Declarations& declarations) {
  std::vector<ComputedInclude> includes;
  for (const CXCursor directive : declarations.includes) {
    const Extent extent = extent_of(directive);
    if (extent.begin.file == nullptr) continue;
    const auto text = unit.text(extent.begin.file).substr(extent.begin.offset);
    const auto tokens = tokenize(text.substr(0, extent.end - extent.begin.offset + 1));
    if (tokens.size() < 3 || !tokens[2].is_identifier()) continue;
    ComputedInclude include{unit_name(extent.begin.path()), spelling(directive)};
    const bool is_listed = std::ranges::any_of(includes, [&](const ComputedInclude& other) {
      return other.includer == include.includer && other.spelling == include.spelling;
    });
    if (!is_listed) includes.push_back(std::move(include));
  }
  return includes;
}

}  // namespace

Inspection inspect_source(const InspectRequest& request) {
  // Most sources take one round. The longest chain of probes is an instance, then a copy of its
  // template, then its launch bounds and the sizes of its classes.
  constexpr int most_rounds = 4;
  const MemoryAllowance allowance;
  Parser parser(request);
  Probes probes;
  ask_for_instances(request, probes);
  for (int round = 1;; ++round) {
    const Unit unit = parser.parse(probes.text());
    const Declarations declarations(unit);
    probes.answer(declarations.probes);
    const auto kernels = find_kernels(request, unit, declarations, probes);
    Inspection inspection;
    for (const FoundKernel& kernel : kernels) {
      Signature& signature = inspection.kernels.emplace_back(read_signature(kernel, unit, probes));
      if (request.language == Language::opencl) {
        signature.required_block = read_required_block(kernel.function.typed, probes);
      }
    }
    if (probes.pending() && round < most_rounds) continue;

    const SourceIndex index(request, unit, declarations);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      trace_reach(index, request.language, position_of(kernels[i].function.written),
                  inspection.kernels[i]);
    }
    inspection.computed_includes = computed_includes(unit, declarations);
    return inspection;
  }
}

}  // namespace ktune::detail
