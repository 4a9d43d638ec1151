#include "compile/destination.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/runtime/device/translation.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

/// Those that are installed, and ktune's own, which may be left out or disabled here.
std::vector<std::string> backend_names() {
  std::vector<std::string> names = split(KTUNE_OWN_BACKENDS, ' ');
  for (const Backend* backend : backends()) add_once(names, backend->name());
  for (const std::string& name : disabled_backends()) add_once(names, name);
  return names;
}

/// An item of `backends` is a back end, or one of its targets: "cuda" or "cuda:sm_90".
std::string backend_in(const std::string& item) { return item.substr(0, item.find(':')); }

bool lists_backend(const KernelOptions& options, const std::string& name) {
  return std::ranges::any_of(options.backends,
                             [&](const std::string& item) { return backend_in(item) == name; });
}

/// The list may be there to keep a kernel to a plugin that is absent, so only a near miss is surely
/// a mistake.
void check_backend_name(const Definition& definition, const std::string& item) {
  const std::string name = backend_in(item);
  if (contains_backend(name) || contains(backend_names(), name)) return;
  if (const std::string hint = suggest_nearest(name, backend_names()); !hint.empty())
    throw InputError(fmt::format("{}: there is no back end \"{}\"{}",
                                 definition.place_of("backends", item), name, hint));
}

void check_options_owner(const Definition& definition, const std::string& name) {
  if (contains_backend(name) || contains(backend_names(), name) ||
      lists_backend(definition.options, name))
    return;
  throw InputError(fmt::format("{}: `options` go by back end, and there is no back end \"{}\"{}",
                               definition.place_of("options", name), name,
                               suggest(name, backend_names())));
}

void check_compiler_name(const Definition& definition, const std::string& name) {
  std::vector<std::string> names = split(KTUNE_OWN_COMPILERS, ' ');
  if (contains(names, name)) return;
  for (const Backend* backend : backends()) {
    try {
      for (const char* each : backend->table().compiler_names) {
        if (each != nullptr) add_once(names, std::string(each));
      }
    } catch (const PluginFailure&) {
      continue;  // It cannot be used.
    }
  }
  if (!contains(names, name))
    throw InputError(fmt::format("{}: there is no compiler \"{}\"{}",
                                 definition.place_of("compiler"), name, suggest(name, names)));
}

}  // namespace

std::string reason_to_skip(const Definition& definition, const Backend& backend) {
  const KernelOptions& options = definition.options;
  for (const std::string& item : options.backends) check_backend_name(definition, item);
  for (const auto& [name, flags] : options.options) check_options_owner(definition, name);
  for (const std::string& name : options.compiler) check_compiler_name(definition, name);
  if (!options.backends.empty() && !lists_backend(options, backend.name())) {
    return "its `backends` are " + join(options.backends);
  }
  const ktune_plugin& plugin = backend.table();
  if ((plugin.languages & static_cast<std::uint32_t>(definition.language)) == 0 &&
      !needs_translation(definition.language, plugin)) {
    return fmt::format("the {} back end does not take {}", backend.name(),
                       title(definition.language));
  }
  const std::optional<Precision> precision = precision_of(definition);
  if (precision && !contains(options.precisions, *precision))
    return fmt::format("{} is not among its `precisions`", to_string(*precision));
  // A GPU's compiler takes the words and means double.
  if (precision == Precision::long_double && (plugin.languages & KTUNE_LANGUAGE_C) == 0)
    return fmt::format("the {} back end lacks long_double precision", backend.name());
  return {};
}

std::string reason_to_skip(const Definition& definition, const Backend& backend,
                           const Destination& destination) {
  std::string reason = reason_to_skip(definition, backend);
  if (!reason.empty()) return reason;
  if (!is_among_backends(definition, backend, destination))
    return "its `backends` are " + join(definition.options.backends);
  if (!destination.device) return {};
  const std::optional<Precision> precision = precision_of(definition);
  if (precision && !destination.device->has(*precision))
    return fmt::format("{} lacks {} precision", destination.device->id, to_string(*precision));
  return {};
}

bool is_among_backends(const Definition& definition, const Backend& backend,
                       const Destination& destination) {
  const std::vector<std::string>& items = definition.options.backends;
  return items.empty() || std::ranges::any_of(items, [&](const std::string& item) {
           return item == backend.name() || contains(destination.targets, item);
         });
}

bool is_for_others(const Definition& definition, const Destination& destination) {
  return !destination.only.empty() && std::ranges::none_of(destination.only, [&](Precision each) {
    return may_need(definition, each);
  });
}

bool may_need(const Definition& definition, Precision precision) {
  if (const std::optional<Precision> own = precision_of(definition)) return own == precision;
  return precision == Precision::double_ &&
         std::ranges::any_of(definition.sources->files, [](const SourceFile& file) {
           return file.text.find("double") != std::string::npos;
         });
}

bool failed_for_double(const CompileError& error, const Destination& destination) {
  return destination.device && !destination.device->has(Precision::double_) &&
         (error.log().find("double") != std::string::npos ||
          error.log().find("fp64") != std::string::npos);
}

std::string where_else(const Definition& definition, const Backend* tried) {
  std::vector<std::string> names;
  for (const Backend* backend : backends()) {
    try {
      if (backend != tried && reason_to_skip(definition, *backend).empty())
        names.push_back(backend->name());
    } catch (const PluginFailure&) {
      continue;  // It cannot be used.
    }
  }
  return names.empty() ? ""
                       : fmt::format(". Choose a device of {}, with --device or KTUNE_DEVICE",
                                     join(names, " or "));
}

}  // namespace ktune::detail
