#pragma once

#include "plugins/common/gpu/rtc.hpp"

namespace ktune::plugin::cuda {

/// NVRTC's precompiled header for the preamble that a worker saw last. It is good only in the
/// process that made it, and lies in the worker's temporary folder.
class PrecompiledHeader {
 public:
  /// The options with which a compile makes or uses it, or none. `preamble` stands for all that the
  /// header would hold, but for the contents of `files`, which it reads.
  Strings options_for(const Library& nvrtc, const std::string& preamble, const Strings& files,
                      bool repeats);
  /// Takes note of how that compile went.
  bool is_being_made() const { return state_ == State::being_made; }
  void learn_from(const gpu::Program& program);
  /// The log without what NVRTC says of precompiled headers.
  static std::string without_remarks(const std::string& log);

 private:
  enum class State : uint8_t { seen, being_made, made, given_up };

  std::string key_;
  State state_ = State::seen;
};

}  // namespace ktune::plugin::cuda
