#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "core/device/context.hpp"
#include "tuner/trial/requests.hpp"
#include "tuner/trial/storage.hpp"

namespace ktune::detail {

/// A job's buffers on a device, and the candidate being tried on them. It lives in a worker,
/// unless tuning is done in the application's process.
class Workbench {
 public:
  Workbench(const Backend& backend, const OpenTrials& request);
  /// With `borrowed`, one for each size, it works in that memory and restores it at the end.
  Workbench(Device device, const std::vector<std::uint64_t>& sizes,
            const std::vector<void*>& borrowed = {});
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench();

  Done serve(const Upload& request);
  Done serve(const UseComparator& request);
  Resources serve(Stage request);
  double serve(const TimeLaunch& request);
  Verdict serve(const Verify& request);
  std::string serve(const Fetch& request);

 private:
  struct Reference {
    std::string bytes;
    std::optional<Memory> on_device;
  };

  void flush_l2();
  std::string stray_write();
  /// Makes the results the reference where there is none. Returns why they are of no use, or empty.
  std::string adopt_results();
  std::string difference(const BoundArgument& argument, const Reference& reference);
  void move_checks_to_device();

  Device device_;
  HeldContext context_;
  std::deque<Storage> storages_;
  std::map<std::size_t, Reference> references_;  ///< By argument.
  std::map<Digest, Module> modules_;
  std::optional<Comparator> comparator_;
  std::vector<Memory> flushers_;
  Stage staged_;
  ktune_function* function_ = nullptr;
};

}  // namespace ktune::detail
