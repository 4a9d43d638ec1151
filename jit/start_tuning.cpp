#include "jit/start_tuning.hpp"

#include "jit/config_chooser.hpp"

namespace ktune::detail {

std::unique_ptr<Tuning> start_tuning(Services& services, TuningDevice& tuning_device,
                                     const DefinitionPtr& definition, const TuneOptions& options,
                                     Purpose purpose, const std::optional<Problem>& first_problem) {
  auto warm_launches = [&store = services.store, chooser = std::shared_ptr<ConfigChooser>()](
                           DefaultConfigs& defaults) mutable {
    if (!chooser) chooser = std::make_shared<ConfigChooser>(defaults, store);
    chooser->warm();
  };
  return std::make_unique<Tuning>(services.settings, services.store, services.toolchain,
                                  services.resolver, tuning_device, definition, options, purpose,
                                  first_problem, std::move(warm_launches));
}

}  // namespace ktune::detail
