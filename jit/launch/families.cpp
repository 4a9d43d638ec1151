#include "jit/launch/families.hpp"

#include <algorithm>

#include "base/access.hpp"

namespace ktune::detail {

Families::Entry Families::macros_of(const Definition& definition, const std::string& backend) {
  Entry entry{definition.variant};
  if (const auto own = definition.compiler_options.find(backend);
      own != definition.compiler_options.end()) {
    entry.fixed.insert(own->second.macros.begin(), own->second.macros.end());
  }
  entry.fixed.insert(definition.options.defines.begin(), definition.options.defines.end());
  for (const Choice& choice : definition.options.tune) entry.tuned.insert(choice.name);
  // These are tuned unless the kernel says otherwise.
  for (const std::string_view name : block_names) {
    if (!entry.fixed.contains(name)) entry.tuned.emplace(name);
  }
  return entry;
}

bool Families::is_one_program(const Entry& a, const Entry& b) {
  const auto agrees = [&](const Entry& one, const Entry& other) {
    return std::ranges::all_of(one.fixed, [&](const auto& macro) {
      const auto same = other.fixed.find(macro.first);
      if (same != other.fixed.end() && same->second.text() == macro.second.text()) return true;
      return a.tuned.contains(macro.first) || b.tuned.contains(macro.first);
    });
  };
  return agrees(a, b) && agrees(b, a);
}

std::shared_ptr<ModuleFamily> Families::of(const Definition& definition, const Device& device) {
  const std::pair<Digest, const DeviceState*> key(definition.sources->digest,
                                                  Access::state(device).get());
  Entry wanted = macros_of(definition, device.info().backend);
  const auto [first, last] = families_.equal_range(key);
  // A kernel that is got again must find its own family, whatever others have come to tune since.
  auto found = std::find_if(first, last, [&](const auto& known) {
    return known.second.members.contains(definition.identity);
  });
  if (found == last) {
    found = std::find_if(first, last,
                         [&](const auto& known) { return known.second.fixed == wanted.fixed; });
  }
  if (found == last) {
    found = std::find_if(first, last,
                         [&](const auto& known) { return is_one_program(known.second, wanted); });
  }
  if (found == last) {
    wanted.family = std::make_shared<ModuleFamily>(device);
    found = families_.emplace(key, wanted);
  }
  found->second.tuned.merge(wanted.tuned);
  found->second.members.insert(definition.identity);
  return found->second.family;
}

void Families::sweep() {
  std::erase_if(families_, [](const auto& known) {
    return known.second.family.use_count() == 1 && !known.second.family->is_written();
  });
}

void Families::forget(const DeviceState& device) {
  std::erase_if(families_, [&](const auto& known) {
    return known.first.second == &device && known.second.family.use_count() == 1;
  });
}

}  // namespace ktune::detail
