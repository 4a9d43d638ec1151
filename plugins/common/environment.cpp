#include "plugins/common/environment.hpp"

#include <deque>

namespace ktune::plugin {

void Environment::send(void* user, void (*receive)(void*, const ktune_environment*)) const {
  std::deque<ktune_file> files;
  const auto list = [&](const auto& texts) {
    std::vector<const ktune_file*> pointers;
    pointers.reserve(texts.size());
    for (const auto& [name, text] : texts)
      pointers.push_back(
          &files.emplace_back(ktune_file{sizeof(ktune_file), name.c_str(), text.c_str()}));
    return pointers;
  };
  const std::vector<const ktune_file*> own = list(headers), parts = list(lowering_parts);
  const std::vector<const char*> folders = pointers_to(include_folders);
  const ktune_environment info{sizeof info,     flags,        predefines.c_str(), runtime.c_str(),
                               prelude.c_str(), own.data(),   own.size(),         folders.data(),
                               folders.size(),  parts.data(), parts.size()};
  receive(user, &info);
}

}  // namespace ktune::plugin
