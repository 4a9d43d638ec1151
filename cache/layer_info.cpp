#include "cache/layer_info.hpp"

#include <fmt/core.h>

#include "base/log.hpp"

namespace ktune::detail {

std::string LayerInfo::title() const {
  if (kind_ == Kind::memory) return "this process's memory";
  return fmt::format("the {} {}", kind_ == Kind::bundle ? "bundle" : "cache", path_.string());
}

void LayerInfo::warn_once(const std::string& message) const {
  log(warned_.test_and_set() ? Level::debug : Level::warning, message);
}

}  // namespace ktune::detail
