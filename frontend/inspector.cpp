#include "frontend/inspector.hpp"

#include "base/memory_limit.hpp"
#include "base/text.hpp"
#include "frontend/constants.hpp"
#include "frontend/kernels.hpp"
#include "frontend/numbers.hpp"
#include "frontend/opencl/translate.hpp"
#include "frontend/precision/conversion.hpp"

namespace ktune::detail::frontend {
namespace {

/// Each parse can hide a clash behind another. This only bounds a source that never settles.
constexpr int most_parses = 16;
constexpr std::size_t most_remembered = 256;

bool lacks_integer(const Trace::Fault& fault) {
  if (!fault.message.starts_with("unknown type name") &&
      !fault.message.starts_with("use of undeclared"))
    return false;
  return std::ranges::any_of(std::array{"8", "16", "32", "64", "ptr"},
                             [&](const std::string& width) {
                               return has_word(fault.message, "int" + width + "_t") ||
                                      has_word(fault.message, "uint" + width + "_t");
                             });
}

Needs needs_after(const Parsed& parsed, Needs needs) {
  const InspectRequest& request = parsed.request;
  const Trace& trace = parsed.trace;
  const Language language = request.unit.language;
  if (request.translates && !needs.overloads && opencl::overloads_built_in(parsed)) {
    needs.overloads = true;
    return needs;
  }
  if (trace.errors.empty()) return needs;
  if (language == Language::opencl) {
    // Drivers let much of 2.0 pass in any source, so a translation does too.
    needs.opencl_2 = needs.opencl_2 || request.translates ||
                     std::ranges::any_of(trace.errors, [](const Trace::Fault& fault) {
                       return has_word(fault.message, "pipe");
                     });
  } else if (language == Language::cuda || language == Language::hip) {
    if (!needs.integers && std::ranges::any_of(trace.errors, lacks_integer)) {
      needs.integers = true;
    } else if (has_real_runtime(request)) {
      needs.real_runtime = true;
    }
  }
  return needs;
}

void take_unit(const InspectRequest& request, const Rendering& rendering, Inspection& inspection) {
  inspection.source = rendering.first_macros + rendering.preamble.text() + rendering.rest.text();
  inspection.macros_size = rendering.first_macros.size();
  if (!rendering.preamble.text().empty())
    inspection.preamble_size = inspection.macros_size + rendering.preamble.text().size();
  for (const auto& [file, text] : rendering.headers)
    inspection.changed_headers.push_back({request.unit.headers[file - 1].name, text.text()});
}

}  // namespace

Inspector::Findings& Inspector::findings_for(const InspectRequest& request, Renderer& renderer) {
  Writer key;
  key(request.environment, request.translates, request.unit.language, request.unit.source,
      request.unit.include_folders);
  for (const UnitFile& header : request.unit.headers) key(header.name, hash_bytes(header.text));
  for (Macro macro : request.macros) {
    if (macro.varies) macro.value.clear();
    key(macro);
  }
  if (findings_.size() >= most_remembered) findings_.clear();
  const auto [known, is_new] = findings_.try_emplace(hash_bytes(key.take()));
  if (!is_new) return known->second;
  known->second.needs.real_runtime = has_real_runtime(request) && includes_toolkit(request);
  for (const Macro& macro : request.macros) {
    // "typedef int long;" would pass with no error to show the clash.
    const bool is_left_out = macro.is_asked || renderer.has_typedef(macro.name);
    known->second.placements.push_back(
        {is_left_out ? Placement::Scope::undecided : Placement::Scope::everywhere});
  }
  return known->second;
}

Inspection Inspector::inspect(const InspectRequest& request, const Reader& instead) {
  const MemoryAllowance allowance;
  if (request.precision) {
    if (!reviewer_) {
      fs::create_directory(scratch_ + "/review");
      reviewer_ = std::make_unique<Inspector>(scratch_ + "/review");
    }
    return inspect_in_precision(request, *request.precision, *this, *reviewer_);
  }
  Renderer renderer(request);
  Findings& remembered = findings_for(request, renderer);
  Findings findings = remembered;
  const std::string tail = instance_probes(request) + value_probes(request);
  for (int parses = 1;; ++parses) {
    const Rendering rendering = renderer.render(
        findings.placements, findings.needs.integers ? "#include <stdint.h>\n" : "");
    Findings next = findings;
    Inspection inspection;
    if (request.guesses) {
      take_unit(request, rendering, inspection);
      return inspection;
    }
    const auto read = [&](const Parsed& parsed) {
      improve_placements(parsed, renderer, rendering, next.placements);
      // Errors may come from a macro that was misplaced or left out.
      if (next == findings) next.needs = needs_after(parsed, findings.needs);
      if (next != findings && parses < most_parses) return;
      if (instead) return instead(parsed, rendering);
      inspection.own_values = own_values(parsed, renderer);
      read_kernels(parsed, inspection);
      if (request.translates) opencl::translate(parsed, inspection);
    };
    Trace trace = parser_.parse(request, setup_for(request, findings.needs, rendering.first_macros),
                                rendering, tail, read_preamble, read);
    if (next != findings && parses < most_parses) {
      findings = std::move(next);
      continue;
    }
    // With other values, a macro that did no harm now may reach a branch that declares its name.
    for (Placement& placement : findings.placements) placement.is_cleared = false;
    // Which OpenCL a translation is read as must not depend on the configurations before it.
    if (request.translates) findings.needs.opencl_2 = false;
    if (parses < most_parses) remembered = std::move(findings);
    take_unit(request, rendering, inspection);
    inspection.computed_includes = std::move(trace.computed_includes);
    inspection.library_macros.assign(trace.tested_by_libraries.begin(),
                                     trace.tested_by_libraries.end());
    inspection.headers_read.assign(trace.headers_read.begin(), trace.headers_read.end());
    inspection.missing_header = std::move(trace.missing_header);
    inspection.host_code = std::move(trace.host_code);
    return inspection;
  }
}

}  // namespace ktune::detail::frontend
