#include "core/work/kernel/step.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/fields.hpp"
#include "base/text.hpp"
#include "core/work/kernel/precisions.hpp"

namespace ktune::detail {

struct StoredStep {
  std::vector<std::string> kernels;
  std::vector<Values> variants;
  std::vector<std::uint32_t> order;
  std::vector<std::string> names;
  std::string version;
};
KTUNE_FIELDS(StoredStep, v.kernels, v.variants, v.order, v.names, v.version)

namespace {

bool lists(const std::vector<Choice>& choices, std::string_view name) {
  return std::ranges::find(choices, name, &Choice::name) != choices.end();
}

void erase_choice(std::vector<Choice>& choices, std::string_view name) {
  std::erase_if(choices, [&](const Choice& choice) { return choice.name == name; });
}

bool has_use_for(const Definition& kernel, const std::string& name) {
  const auto names_it = [&](const Expression& constraint) {
    return contains(constraint.names(), name);
  };
  if (contains(block_names, name))
    return kernel.options.block.empty() || lists(kernel.options.tune, name);
  return (kernel.sources->may_name(name) && !contains(kernel.unnamed_by_source, name)) ||
         kernel.has_use_outside_source(name) || std::ranges::any_of(kernel.rules.where, names_it) ||
         lists(kernel.options.tune, name);
}

DefinitionPtr within_step(const Definition& step, const KernelSpec& listed) {
  const DefinitionPtr alone = define(listed);
  KernelSpec spec = listed;
  if (!spec.provenance.as_named)
    spec.provenance.as_named = std::make_shared<const KernelSpec>(listed);
  KernelOptions& options = spec.options;
  for (const Choice& shared : step.options.tune) {
    if (!has_use_for(*alone, shared.name)) continue;
    if (lists(options.variants, shared.name)) {
      throw InputError(
          fmt::format("{}: {} is a variant of {}, so it changes the result and cannot be tuned",
                      step.place_of("tune", shared.name), shared.name, spec.name));
    }
    options.defines.erase(shared.name);
    options.defaults.erase(shared.name);
    erase_choice(options.tune, shared.name);
    options.tune.push_back(shared);
    if (const auto chosen = step.options.defaults.find(shared.name);
        chosen != step.options.defaults.end())
      options.defaults.insert(*chosen);
  }
  return define(std::move(spec));
}

}  // namespace

KernelSpec step_spec(const std::string& name, KernelOptions options, StepSpec step,
                     const fs::path& listing) {
  const std::string place = options.place.empty() ? "the step " + name : options.place;
  if (step.kernels.empty()) throw InputError(place + ": a step needs at least one kernel");
  // Its records are kept under this text, and so last as long as the kernels' sources do.
  std::string text;
  std::vector<std::string> names;
  for (const KernelSpec& kernel : step.kernels) {
    if (contains(names, kernel.name))
      throw InputError(fmt::format("{}: two of its kernels are called {}", place, kernel.name));
    names.push_back(kernel.name);
    text += fmt::format("// {}\n", kernel.sources->digest.hex());
  }
  options.language = Language::c;
  options.include.clear();
  KernelSpec spec = read_spec({{listing.empty() ? "<step>" : listing.filename(), text}}, name, name,
                              std::move(options));
  spec.step = std::make_shared<const StepSpec>(std::move(step));
  if (!listing.empty()) spec.origin = absolute_path(listing);
  spec.provenance.listing = listing;
  spec.provenance.follows_manifest = !listing.empty();
  return spec;
}

void narrow_step(KernelSpec& step, const Values& macros, std::optional<Precision> precision) {
  StepSpec changed = *step.step;
  const auto is_variant = [&](const std::string& name) {
    return std::ranges::any_of(changed.kernels, [&](const KernelSpec& kernel) {
      return lists(kernel.options.variants, name);
    });
  };
  for (KernelSpec& kernel : changed.kernels) {
    if (precision) choose_precision(kernel, *precision);
    add_precision_variant(kernel.options);
    Values own = macros;
    std::erase_if(own, [&](const auto& macro) {
      return is_variant(macro.first) && !lists(kernel.options.variants, macro.first);
    });
    for (const auto& [name, value] : own) {
      erase_choice(kernel.options.tune, name);
      kernel.options.defaults.erase(name);
    }
    kernel.define(own);
    kernel.provenance.macros.insert(own.begin(), own.end());
    if (precision) kernel.provenance.precision = precision;
    for (Choice& choice : kernel.options.variants) {
      if (macros.contains(choice.name) || (precision && choice.name == precision_variant))
        choice.values = {kernel.variant.at(choice.name)};
    }
  }
  for (const auto& [name, value] : macros) {
    erase_choice(step.options.tune, name);
    step.options.defaults.erase(name);
    step.provenance.macros[name] = value;
    if (!is_built_in_parameter(name) && !is_variant(name)) step.options.defines[name] = value;
  }
  if (precision) step.provenance.precision = precision;
  step.step = std::make_shared<const StepSpec>(std::move(changed));
}

std::vector<DefinitionPtr> all_step_variants(const DefinitionPtr& step) {
  std::vector<DefinitionPtr> variants{step};
  std::vector<std::string> seen;
  for (const DefinitionPtr& kernel : step->capture ? std::vector<DefinitionPtr>() : step->kernels) {
    for (const Choice& choice : kernel->options.variants) {
      if (contains(seen, choice.name)) continue;
      seen.push_back(choice.name);
      for (const DefinitionPtr& each : std::exchange(variants, {})) {
        for (const Value& value : choice.values) {
          KernelSpec spec = *each;
          StepSpec chosen = *spec.step;
          for (KernelSpec& member : chosen.kernels) {
            add_precision_variant(member.options);
            if (lists(member.options.variants, choice.name)) member.variant[choice.name] = value;
          }
          spec.step = std::make_shared<const StepSpec>(std::move(chosen));
          variants.push_back(define(std::move(spec)));
        }
      }
    }
  }
  return variants;
}

void define_kernels(Definition& step) {
  step.variant.clear();
  if (!step.provenance.listing.empty() && !step.capture)
    step.file = fs::path(step.provenance.listing).lexically_normal();
  for (const KernelSpec& listed : step.step->kernels) {
    const DefinitionPtr& kernel = step.kernels.emplace_back(within_step(step, listed));
    step.variant.insert(kernel->variant.begin(), kernel->variant.end());
  }
}

bool has_kernel(const Definition& step, const Definition& table) {
  return !step.capture && std::ranges::any_of(step.kernels, [&](const DefinitionPtr& kernel) {
    return kernel->name == table.name && kernel->origin == table.origin;
  });
}

std::string encode_step(const StepSpec& step, bool with_text) {
  StoredStep stored{{}, {}, step.order, step.names, step.version};
  for (const KernelSpec& kernel : step.kernels) {
    stored.kernels.push_back(encode_spec(kernel, with_text));
    stored.variants.push_back(kernel.variant);
  }
  return encode(stored);
}

StepSpec decode_step(std::string_view bytes) {
  auto stored = decode<StoredStep>(bytes);
  const std::size_t count = stored.kernels.size();
  if (count == 0 || stored.variants.size() != count ||
      std::ranges::any_of(stored.order, [&](std::uint32_t kernel) { return kernel >= count; }))
    Reader::fail();
  StepSpec step{{}, std::move(stored.order), std::move(stored.names), std::move(stored.version)};
  for (std::size_t i = 0; i < count; ++i)
    step.kernels.emplace_back(decode_spec(stored.kernels[i], false)).variant =
        std::move(stored.variants[i]);
  return step;
}

std::string prefix_of(const Definition& kernel) { return replace_all(kernel.name, " ", "") + '.'; }

std::string variable_prefix(const Definition& step, std::size_t kernel) {
  return prefix_of(**std::ranges::find_if(step.kernels, [&](const DefinitionPtr& other) {
    return other->sources->digest == step.kernels[kernel]->sources->digest;
  }));
}

Values shared_part(const Definition& kernel, const Values& shared) {
  Values part = shared;
  std::erase_if(part, [&](const auto& each) { return !lists(kernel.options.tune, each.first); });
  return part;
}

Values kernel_config(const Definition& step, const Definition& kernel, const Values& config) {
  Values own;
  const std::string prefix = prefix_of(kernel);
  for (const auto& [name, value] : config) {
    if (name.starts_with(prefix) && name.rfind('.') + 1 == prefix.size())
      own[name.substr(prefix.size())] = value;
    if (lists(step.options.tune, name) && lists(kernel.options.tune, name)) own[name] = value;
  }
  return own;
}

Values own_part(const Definition& step, const Definition& kernel, const Values& config) {
  Values own;
  for (const auto& [name, value] : config) {
    if (!lists(step.options.tune, name)) own[prefix_of(kernel) + name] = value;
  }
  return own;
}

Values shared_config(Values config) {
  std::erase_if(config, [](const auto& each) { return contains(each.first, '.'); });
  return config;
}

}  // namespace ktune::detail
