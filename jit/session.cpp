#include <cstdlib>

#include "cache/store/catalog.hpp"
#include "jit/launch/families.hpp"
#include "jit/launch/function_state.hpp"
#include "jit/session_state.hpp"
#include "project/destinations.hpp"

namespace ktune {
namespace detail {

SessionState::SessionState(const SessionOptions& options)
    : resolver_(std::make_shared<Resolver>(complete(options))),
      families_(std::make_unique<Families>()),
      keeper_([this](const DeviceState& device) { forget(device); }) {}

SessionState::~SessionState() = default;

std::shared_ptr<FunctionState> SessionState::get(const DefinitionPtr& definition,
                                                 const Device& device) {
  const Key key(definition->identity, Access::state(device).get());
  {
    std::shared_lock lock(mutex_);
    if (const auto known = functions_.find(key); known != functions_.end()) {
      if (resolver_->is_current(*known->second->first().obtained.binary)) return known->second;
      lock.unlock();
      const std::scoped_lock alone(mutex_);
      functions_.erase(key);
    }
  }
  return make(key, definition, device);
}

std::shared_ptr<FunctionState> SessionState::load(const DefinitionPtr& definition,
                                                  const Device& device,
                                                  std::shared_ptr<const Parcel> parcel) {
  Access::state(device)->backend().check_usable_after_fork();
  Access::state(device)->add_keeper({shared_from_this(), &keeper_});
  return std::make_shared<FunctionState>(resolver_, definition, device,
                                         family_of(*definition, device), std::move(parcel));
}

std::shared_ptr<FunctionState> SessionState::make(const Key& key, const DefinitionPtr& definition,
                                                  const Device& device) {
  std::shared_ptr<FunctionState> function = load(definition, device);
  const std::scoped_lock lock(mutex_);
  if (functions_.size() >= next_sweep_) {
    std::erase_if(functions_, [](const auto& entry) { return entry.second.use_count() == 1; });
    families_->sweep();
    next_sweep_ = functions_.size() + kept_functions;
  }
  return functions_.try_emplace(key, std::move(function)).first->second;
}

void SessionState::catalog_texts() {
  std::vector<std::shared_ptr<FunctionState>> texts;
  {
    const std::shared_lock lock(mutex_);
    for (const auto& [key, function] : functions_) {
      if (function->definition().origin.empty()) texts.push_back(function);
    }
  }
  for (const auto& function : texts) catalog_if_new(resolver_->store(), function->definition());
}

void SessionState::forget(const DeviceState& device) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(functions_, [&](const auto& entry) {
    return entry.first.second == &device && entry.second.use_count() == 1;
  });
  families_->forget(device);
}

std::shared_ptr<ModuleFamily> SessionState::family_of(const Definition& definition,
                                                      const Device& device) {
  const std::scoped_lock lock(mutex_);
  // Functions that the session does not keep leave their families behind too.
  if (families_->size() >= next_family_sweep_) {
    families_->sweep();
    next_family_sweep_ = families_->size() + kept_functions;
  }
  return families_->of(definition, device);
}

}  // namespace detail

using namespace detail;

Session::Session(const SessionOptions& options) : state_(std::make_shared<SessionState>(options)) {}

Function Session::get(const Kernel& kernel, const Device& device) const {
  return Access::make<Function>(state_->get(Access::state(kernel), device));
}

void Session::build(const Kernel& kernel, std::string_view target) const {
  Resolver& resolver = state_->resolver();
  const std::size_t failures = resolver.store().failures().first;
  const DefinitionPtr& definition = Access::state(kernel);
  Program(resolver, definition, destination_for_target(resolver.toolchain(), std::string(target)),
          Purpose::build)
      .warm();
  catalog(resolver.store(), {definition});
  if (const std::string error = finish_storing(resolver, failures); !error.empty())
    throw CacheError(error);
}

Kernel Session::kernel(std::string_view name) const {
  return Access::make<Kernel>(find_in_catalog(state_->resolver().store(), name));
}

Survey Session::survey() const { return take_survey(state_->resolver().toolchain()); }
std::vector<Record> Session::records() const {
  std::vector<Record> records = state_->resolver().store().records({});
  std::erase_if(records, [](const Record& record) { return !record.has_winner; });
  return records;
}

Stats Session::stats() const { return state_->resolver().stats(); }

const Session& Jit::session() {
  // Never destroyed, since drivers may be gone by then. Its files are closed at exit all the same.
  static const Session& session = []() -> const Session& {
    static const Session& made = *new Session;
    std::atexit([] {
      resolver_of(made).store().close();
      resolver_of(made).toolchain().stop_idle_workers();
    });
    return made;
  }();
  return session;
}

}  // namespace ktune
