#include "core/work/kernel/precisions.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace ktune::detail {

void add_precision_variant(KernelOptions& options) {
  if (options.precisions.empty() || std::ranges::find(options.variants, precision_variant,
                                                      &Choice::name) != options.variants.end())
    return;
  Choice choice{std::string(precision_variant)};
  for (const Precision precision : options.precisions)
    add_once(choice.values, Value(std::string(to_string(precision))));
  options.variants.insert(options.variants.begin(), std::move(choice));
}

std::optional<Precision> precision_of(const KernelSpec& spec) {
  if (spec.options.precisions.empty()) return std::nullopt;
  const auto chosen = spec.variant.find(precision_variant);
  return chosen == spec.variant.end() ? spec.options.precisions.front()
                                      : parse_precision(chosen->second.text());
}

void choose_precision(KernelSpec& spec, Precision precision) {
  std::vector<Precision>& allowed = spec.options.precisions;
  if (allowed.empty()) {
    allowed = {precision};
    spec.provenance.precision = precision;
    add_precision_variant(spec.options);
    using enum Precision;
    for (const Precision other : {half, single, double_, long_double, fast})
      add_once(allowed, other);
  }
  spec.define({{std::string(precision_variant), std::string(to_string(precision))}});
}

}  // namespace ktune::detail
