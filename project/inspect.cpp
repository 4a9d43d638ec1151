#include <algorithm>
#include <ktune/project.hpp>

#include "base/process.hpp"
#include "compile/kernel_builds.hpp"
#include "jit/session_state.hpp"
#include "project/destinations.hpp"
#include "project/kernels.hpp"

namespace ktune {

using namespace detail;

namespace {

class Inspector {
 public:
  Inspector(const Session& session, const Destinations& wanted, std::optional<Precision> precision)
      : session_(session),
        resolver_(services_of(session).resolver),
        toolchain_(services_of(session).toolchain) {
    if (names_nothing(wanted)) return;
    const std::vector<Destination> resolved =
        resolve(services_of(session).ranks, wanted, precision);
    if (resolved.size() > 1)
      throw InputError("resources are reported for one device or target at a time");
    destination_ = resolved.front();
    target_ = &toolchain_.target(resolved.front().targets.front());
  }

  SourceInfo inspect(const ProjectSource& source, bool only_tables) const {
    SourceInfo info{source.file, Language::cuda, {}, source.error};
    std::vector<DefinitionPtr> definitions = source.tables;
    if (source.whole) definitions.push_back(source.whole);
    for (const DefinitionPtr& definition : definitions) {
      info.language = definition->language;
      try {
        if (!definition->entry.empty() || may_have_kernels(*definition))
          add(info, source, definition, only_tables);
      } catch (const UnknownTarget&) {
        throw;
      } catch (const Error& error) {
        if (info.error.empty()) info.error = error.what();
      }
    }
    return info;
  }

 private:
  void add(SourceInfo& info, const ProjectSource& source, const DefinitionPtr& definition,
           bool only_tables) const {
    const bool builds =
        target_ != nullptr && reason_to_skip(*definition, *target_->backend).empty() &&
        (!destination_ || is_among_backends(*definition, *target_->backend, *destination_));
    const std::string entry = entry_with(*definition, first_macros(definition));
    std::vector<std::pair<std::size_t, DefinitionPtr>> launchable;
    for (Signature& kernel :
         read_signatures(toolchain_, definition,
                         builds ? resolver_.target_for(*definition, *target_) : nullptr)) {
      const bool is_entry = !entry.empty() && names_kernel(entry, "", kernel.name);
      const bool known = std::ranges::any_of(info.kernels, [&](const SourceInfo::Entry& old) {
        return old.signature.name == kernel.name && old.signature.line == kernel.line;
      });
      if (known || (!is_entry && (only_tables || (!entry.empty() && source.whole)))) continue;
      if (builds && !kernel.is_template && !kernel.is_overloaded && (is_entry || entry.empty())) {
        launchable.emplace_back(info.kernels.size(),
                                is_entry ? definition : kernel_of(*definition, kernel.name));
      }
      kernel.file = definition->sources->display(kernel.file);
      for (SourceLaunch& launch : kernel.launches)
        launch.file = definition->sources->display(launch.file);
      info.kernels.push_back({std::move(kernel)});
    }
    for (const auto& [index, kernel] : launchable)
      info.kernels[index].resources = resources_of(kernel);
  }

  std::optional<Resources> resources_of(const DefinitionPtr& kernel) const {
    if (!destination_) return std::nullopt;
    if (!destination_->device)
      return KernelBuilds(resolver_, toolchain_, kernel, *destination_, Purpose::build)
          .first()
          .resources;
    return session_.get(Access::make<Kernel>(kernel), Device::select(destination_->device->id))
        .resources();
  }

  const Session& session_;
  Resolver& resolver_;
  Toolchain& toolchain_;
  std::optional<Destination> destination_;
  const Target* target_ = nullptr;
};

}  // namespace

std::vector<SourceInfo> inspect(const Session& session, const Project& project,
                                const Destinations& destination) {
  Services& services = services_of(session);
  std::vector<ProjectSource> sources = select_sources(services, project);
  for (const ProjectSource& source : std::vector(sources)) {
    for (const DefinitionPtr& step : source.steps) {
      if (project.steps.empty() && !step->capture) continue;  // Its tables are there.
      for (const DefinitionPtr& kernel : step->kernels) {
        const auto own = std::ranges::find(sources, kernel->file, &ProjectSource::file);
        (own != sources.end() ? *own : sources.emplace_back(ProjectSource{kernel->file}))
            .add_table(kernel);
      }
    }
  }
  const Inspector inspector(session, destination, project.precision);
  std::vector<SourceInfo> infos(sources.size());
  parallel_for(sources.size(), services.settings.jobs, [&](std::size_t i) {
    infos[i] = inspector.inspect(sources[i], !project.kernels.empty() || !project.steps.empty());
  });
  return infos;
}

}  // namespace ktune
