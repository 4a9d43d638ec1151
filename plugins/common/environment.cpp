#include "plugins/common/environment.hpp"

namespace ktune::plugin {

void Environment::send(void* user, void (*receive)(void*, const ktune_environment*)) const {
  std::vector<ktune_file> files;
  std::vector<const ktune_file*> file_pointers;
  files.reserve(headers.size());
  for (const auto& [name, text] : headers) {
    files.push_back({sizeof(ktune_file), name.c_str(), text.c_str()});
    file_pointers.push_back(&files.back());
  }
  const std::vector<const char*> folders = pointers_to(include_folders);
  const ktune_environment info{sizeof info,     flags,           predefines.c_str(),
                               runtime.c_str(), prelude.c_str(), file_pointers.data(),
                               files.size(),    folders.data(),  folders.size()};
  receive(user, &info);
}

}  // namespace ktune::plugin
