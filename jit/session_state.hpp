#pragma once

#include <functional>
#include <ktune/session.hpp>
#include <memory>
#include <shared_mutex>
#include <unordered_map>

#include "base/access.hpp"
#include "jit/services.hpp"

namespace ktune::detail {

class Families;
class ModuleFamily;
class StepState;
struct Broadcast;

/// What a Session refers to.
class SessionState : public std::enable_shared_from_this<SessionState> {
 public:
  explicit SessionState(const SessionOptions& options);
  ~SessionState();

  Services& services() const { return *services_; }
  std::shared_ptr<FunctionState> get(const DefinitionPtr& definition, const Device& device);
  /// A new function, which the session does not keep.
  std::shared_ptr<FunctionState> load(const DefinitionPtr& definition, const Device& device,
                                      std::shared_ptr<const Broadcast> broadcast = {});

  std::shared_ptr<StepState> get_step(const DefinitionPtr& step, const Device& device);
  /// A new one, which the session does not keep.
  std::shared_ptr<StepState> load_step(const DefinitionPtr& step, const Device& device);
  /// The same from its kernels' functions. It follows these records and no others.
  std::shared_ptr<StepState> load_step(const DefinitionPtr& step,
                                       std::vector<std::shared_ptr<FunctionState>> functions,
                                       std::vector<Record> records);

  /// Notes in the cache that its kernels from strings were used in the current folder, so that an
  /// export of that folder takes them even if they were hits.
  void catalog_texts();

 private:
  /// Beyond this many, functions that nobody else holds are unloaded.
  static constexpr std::size_t kept_functions = 1024;

  /// The same for steps, which have workspaces.
  static constexpr std::size_t kept_steps = 16;
  /// What is stored under it keeps the device alive, so the address is not reused.
  using Key = std::pair<Digest, const DeviceState*>;
  struct Hash {
    std::size_t operator()(const Key& key) const noexcept { return key.first.low; }
  };

  std::shared_ptr<FunctionState> make(const Key& key, const DefinitionPtr& definition,
                                      const Device& device);
  std::shared_ptr<ModuleFamily> family_of(const Definition& definition, const Device& device);

  /// Unloads the device's functions and variables that nobody else holds.
  void forget(const DeviceState& device);

  std::shared_ptr<Services> services_;
  std::shared_mutex mutex_;
  std::unordered_map<Key, std::shared_ptr<FunctionState>, Hash> functions_;
  std::unordered_map<Key, std::shared_ptr<StepState>, Hash> steps_;
  std::unique_ptr<Families> families_;
  std::size_t next_sweep_ = kept_functions;
  std::size_t next_family_sweep_ = kept_functions;
  /// What Device::release calls. Whoever holds it holds this session too.
  std::function<void(const DeviceState&)> keeper_;
};

inline Services& services_of(const Session& session) { return Access::state(session)->services(); }

}  // namespace ktune::detail
