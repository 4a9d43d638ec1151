#pragma once

#include <ktune/buffer.hpp>
#include <map>
#include <memory>
#include <vector>

#include "core/device/context.hpp"
#include "tuner/trial_requests.hpp"

namespace ktune::detail {

/// A job's buffers on a device, and the candidate being tried on them. It lives in a worker.
class Workbench {
 public:
  Workbench(const Backend& backend, const OpenTrials& request);

  Done serve(const Upload& request);
  Resources serve(Stage request);
  double serve(const TimeLaunch& request);
  Verdict serve(const Verify& request);

 private:
  struct Storage {
    Memory memory;
    std::string first;  ///< With a guard after it.
    std::string latest;
    bool dirty = true;
  };

  void restore(Storage& storage) const;
  std::string_view part(const BoundArgument& argument, std::string Storage::* contents) const;
  std::string overrun() const;
  std::string uselessness() const;

  Device device_;
  std::vector<Storage> storages_;
  std::map<std::size_t, std::string> references_;  ///< By argument.
  std::map<Digest, Module> modules_;
  Stage staged_;
  ktune_function* function_ = nullptr;
};

}  // namespace ktune::detail
