#pragma once

#include <map>
#include <memory>
#include <set>

#include "core/work/kernel/definition.hpp"
#include "jit/launch/modules.hpp"

namespace ktune::detail {

/// Decides which of a session's kernels are one program, and so share their variables: those of one
/// source on one device, unless they fix a macro differently that none of them tunes. For one
/// thread at a time.
class Families {
 public:
  std::size_t size() const { return families_.size(); }
  std::shared_ptr<ModuleFamily> of(const Definition& definition, const Device& device);

  /// Unloads those that nobody else holds, and that can be made again from the cache alone.
  void sweep();
  /// Unloads the device's that nobody else holds, whatever is in their variables.
  void forget(const DeviceState& device);

 private:
  struct Entry {
    Values fixed;
    std::set<std::string, std::less<>> tuned;
    std::shared_ptr<ModuleFamily> family;
    std::set<Digest> members;  ///< The identities of its definitions.
  };

  static Entry macros_of(const Definition& definition, const std::string& backend);
  static bool is_one_program(const Entry& a, const Entry& b);

  /// By the source. A family keeps its device alive, so the address is not reused.
  std::multimap<std::pair<Digest, const DeviceState*>, Entry> families_;
};

}  // namespace ktune::detail
