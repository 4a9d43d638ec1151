#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "plugins/opencl/sources.hpp"

namespace ktune::plugin::opencl {

using Block = std::array<std::uint32_t, 3>;

/// What this plugin gives ktune to store: a driver's binary, and what the driver forgets about it.
/// The wrapping also keeps foreign bytes from drivers, some of which crash on them.
struct Binary {
  std::string target;
  std::string options;                             ///< The user's. Some act when it is loaded.
  std::map<std::string, std::uint32_t> registers;  ///< By kernel, where the build log tells.
  /// By kernel, where a trial has shown that the driver overstates the largest block.
  std::map<std::string, std::uint32_t> max_threads;
  std::set<Block> blocks;  ///< Those it is specialized for.
  Sources sources;         ///< Only for a driver that needs them to specialize.
  std::string code;

  std::string pack() const;
  /// Fails as KTUNE_ERROR_INVALID unless the bytes came from pack().
  static Binary unpack(const void* bytes, std::size_t size);
};

}  // namespace ktune::plugin::opencl
