#include "tests/conformance/harness/lowering.hpp"

#include <dlfcn.h>

#include <span>

#include "frontend/module.hpp"

namespace ktune::harness {

detail::Lowering lower(const ktune_plugin& plugin, const std::string& plugin_path,
                       const ktune_compile_request& request) {
  detail::LowerRequest asked{{static_cast<Language>(request.language), request.source}};
  for (const ktune_file* header : std::span(request.headers, request.header_count))
    asked.unit.headers.push_back({header->name, header->text});
  asked.unit.include_folders.assign(request.include_folders,
                                    request.include_folders + request.include_folder_count);
  for (const ktune_entry* entry : std::span(request.entries, request.entry_count))
    asked.kernels.emplace_back(entry->name);
  check(plugin.describe_environment(
      &request, &asked.environment, [](void* user, const ktune_environment* given) {
        *static_cast<detail::CompilerEnvironment*>(user) = detail::environment_from(*given);
      }));

  const auto file =
      std::filesystem::path(plugin_path).parent_path().parent_path() / detail::frontend_file;
  void* module = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (module == nullptr) throw std::runtime_error(dlerror());
  const auto call =
      reinterpret_cast<detail::FrontendFunction*>(dlsym(module, detail::frontend_symbol));
  const ScopedVariable scrubbed("CPATH", "");
  std::string reply;
  if (const int code = call(detail::FrontendTask::lower, detail::encode(asked), ".", reply);
      code != 0)
    throw PluginError(code, reply);
  return detail::decode<detail::Lowering>(reply);
}

}  // namespace ktune::harness
