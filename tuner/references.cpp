#include "tuner/references.hpp"

#include <fmt/core.h>

#include "base/access.hpp"
#include "base/text.hpp"
#include "base/values.hpp"
#include "compile/own_values.hpp"
#include "core/work/manifest/checks.hpp"
#include "tuner/search/search.hpp"

namespace ktune::detail {

ReferenceAt wherever_launchable(std::function<ChosenConfig(const Problem&)> choose) {
  return [choose = std::move(choose)](const Problem& problem) -> std::optional<RunnableConfig> {
    try {
      const ChosenConfig chosen = choose(problem);
      if (chosen.shape.grid.total() == 0) return std::nullopt;
      return RunnableConfig{
          {*chosen.config, chosen.shape},
          {{{0, chosen.build->macros}, chosen.build->obtained, chosen.build->kernel}},
          true};
    } catch (const InputError&) {
      return std::nullopt;
    } catch (const CompileError&) {
      return std::nullopt;
    } catch (const Miss&) {
      return std::nullopt;
    }
  };
}

bool Unpinned::confine(Record& record, const std::string& difference, TuneResult& result) const {
  if (difference.empty()) {
    if (!record.compared_with.empty()) record.compared_with.push_back(config);
    return false;
  }
  record.variant.insert(pins.begin(), pins.end());
  add_note(result, fmt::format("the winner serves only launches that also set {}, since it does "
                               "not agree with those that do not: {}",
                               to_string(pins), difference));
  return true;
}

std::function<ChosenConfig(const Problem&)> References::default_of(
    const DefinitionPtr& other) const {
  const auto builds =
      std::make_shared<KernelBuilds>(resolver_, toolchain_, other, destination_, Purpose::trial,
                                     KernelBuilds::Hooks{.obtained = obtained_});
  const auto defaults = std::make_shared<DefaultConfigs>(*builds);
  return [tuned = definition_, other, builds, defaults](const Problem& own) {
    Size size = own.to_size(tuned->rules);
    std::erase_if(size.named,
                  [&](const auto& named) { return !contains(other->rules.sizes, named.first); });
    Problem same(other->rules, size.range);
    same.name(*other, size.named);
    return defaults->choose(same);
  };
}

ReferenceAt References::reference_kernel(const std::optional<Kernel>& given, const Problem& problem,
                                         const Values& default_config) const {
  const DefinitionPtr reference =
      given ? Access::state(*given) : reference_of(*definition_, default_config);
  if (!reference) return {};
  const auto choose = default_of(reference);
  choose(problem);  // At the tuned size, an error is the user's to see.
  return wherever_launchable(choose);
}

std::optional<Unpinned> References::unpinned(const Problem& problem,
                                             const Values& default_config) const {
  if (definition_->unpinned.empty()) return std::nullopt;
  KernelSpec spec = definition_->as_listed ? *definition_->as_listed : *definition_;
  spec.unpin();
  Unpinned made;
  for (const Choice& pinned : definition_->unpinned) {
    if (!definition_->held.contains(pinned.name))
      made.pins[pinned.name] = default_config.at(pinned.name);
  }
  try {
    const DefinitionPtr usual =
        with_own_values(resolver_, define(std::move(spec)), destination_, Purpose::trial);
    auto choose = default_of(usual);
    made.config = *choose(problem).config;
    if (has_all_of(made.config, made.pins)) return std::nullopt;
    if (const DefinitionPtr reference = reference_of(*usual, made.config))
      choose = default_of(reference);
    made.reference_at = wherever_launchable(choose);
  } catch (const Error&) {
    made.reference_at = [](const Problem&) { return std::nullopt; };
  }
  return made;
}

}  // namespace ktune::detail
