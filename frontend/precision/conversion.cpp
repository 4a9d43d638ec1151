#include "frontend/precision/conversion.hpp"

#include "base/text.hpp"
#include "core/work/source/language.hpp"
#include "frontend/inspector.hpp"
#include "frontend/precision/prelude.hpp"
#include "frontend/precision/review.hpp"

namespace ktune::detail::frontend {
namespace {

/// Also tells `spelling` the names that are the source's own.
Review review_of(InspectRequest request, const Hints& hints, Spelling& spelling,
                 Inspector& reviewer) {
  for (;;) {
    Review found;
    request.prologue = prologue_for_review(hints, spelling);
    reviewer.inspect(request, [&](const Parsed& parsed, const Rendering& rendering) {
      found = review(parsed, rendering, spelling);
    });
    if (found.own_names.empty()) return found;
    // The prologue may have clashed with those.
    for (const std::string& name : found.own_names) spelling.keep(name);
  }
}

/// Names each instance of a template as a user would ask for it. The compiler gets the converted
/// name as its expression.
void name_instances(const std::vector<std::string>& asked, const Spelling& spelling,
                    Inspection& inspection) {
  const auto with = [](const std::string& name, std::string_view from, std::string_view to) {
    return replace_words(name, [&](std::string_view word, std::size_t at) {
      const bool is_long = std::string_view(name).substr(0, at).ends_with("long ");
      const std::string_view lanes = word.substr(std::min(from.size(), word.size()));
      return word.starts_with(from) && std::ranges::all_of(lanes, is_digit) && !is_long
                 ? std::optional(std::string(to).append(lanes))
                 : std::nullopt;
    });
  };
  std::map<std::string, std::string> written;
  for (const std::string& name : asked) written[spelling.convert(name)] = name;
  std::map<std::string, std::string> expressions;
  for (Signature& kernel : inspection.kernels) {
    const std::string converted = kernel.name;
    if (contains(converted, '<')) {
      const auto own = written.find(converted);
      const std::string kept = with(converted, "double", "dbl");
      if (own != written.end()) {
        kernel.name = own->second;
      } else if (spelling.convert(converted) != converted && spelling.convert(kept) == converted) {
        kernel.name = kept;
      }
      for (const std::string& other : {kept, with(kept, "float", "double")}) {
        if (other != kernel.name && spelling.convert(other) == converted)
          inspection.synonyms[other] = kernel.name;
      }
    }
    const auto cast = inspection.expressions.find(converted);
    if (cast != inspection.expressions.end() || kernel.name != converted)
      expressions[kernel.name] = cast != inspection.expressions.end() ? cast->second : converted;
  }
  // The compiler explains why one could not be made.
  for (const auto& [converted, name] : written) expressions.emplace(name, converted);
  inspection.expressions = std::move(expressions);
}

/// The file's other kernels are still built.
void leave_out(const Review& found, Language language, Inspection& inspection) {
  Translation& translation = inspection.translation;
  bool is_any_left = false;
  for (const Signature& kernel : inspection.kernels) {
    if (kernel.is_template) continue;
    const auto errors = found.refusals.find(kernel.name.substr(0, kernel.name.find('<')));
    if (errors != found.refusals.end() && !errors->second.empty())
      translation.refusals[kernel.name] = join(errors->second, "\n");
    is_any_left = is_any_left || !translation.refusals.contains(kernel.name);
  }
  if (!is_any_left || is_plain(language)) translation.errors = join(found.errors, "\n");
}

}  // namespace

Inspection inspect_in_precision(InspectRequest request, Precision precision, Inspector& inspector,
                                Inspector& reviewer) {
  request.precision.reset();
  Unit& unit = request.unit;
  Spelling spelling(unit.language, precision);
  const Hints hints = hints_of(request, spelling);
  for (const std::string& name : hints.own_macros) spelling.keep(name);
  Review found;
  if (hints.needs_review && !request.guesses) found = review_of(request, hints, spelling, reviewer);

  unit.source = spelling.convert(unit.source, found.replacements[0]);
  std::size_t file = 0;
  for (UnitFile& header : unit.headers)
    header.text = spelling.convert(header.text, found.replacements[++file]);
  if (unit.language == Language::c && precision != Precision::double_)
    unit.headers.push_back(generic_maths(precision));
  for (Macro& macro : request.macros) macro.value = spelling.convert(macro.value);
  const std::vector<std::string> asked = request.instances;
  for (std::string& instance : request.instances) instance = spelling.convert(instance);
  request.prologue = prelude_for_reading(unit, precision);

  Inspection inspection = inspector.inspect(request);
  name_instances(asked, spelling, inspection);
  if (!found.errors.empty()) leave_out(found, unit.language, inspection);
  for (const UnitFile& header : unit.headers) {
    if (std::ranges::count(inspection.changed_headers, header.name, &UnitFile::name) == 0)
      inspection.changed_headers.push_back(header);
  }
  // The macros' values may call functions too.
  unit.source = inspection.source;
  const std::string prelude = precision_prelude(unit, precision);
  inspection.source.insert(inspection.macros_size, prelude);
  if (inspection.preamble_size != 0) inspection.preamble_size += prelude.size();
  return inspection;
}

}  // namespace ktune::detail::frontend
