#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/work/space/enumerator.hpp"

namespace ktune::detail {

/// The valid configurations of a space, or some of them, in the order in which their values are
/// listed.
struct Listing : ConfigList {
  enum class Ending : std::uint8_t { whole, too_large, out_of_steps, out_of_time };

  Ending ending = Ending::whole;
  std::size_t valid = 0;  ///< How many the space has, listed or not.
  Accuracy accuracy = Accuracy::exact;
  std::string note;  ///< Why it is not whole.

  bool sampled() const { return ending != Ending::whole; }
  std::optional<std::size_t> find(const Values& config) const;
};

struct ListingOptions {
  std::uint64_t seed = 0;
  std::vector<Values> wanted;  ///< A sample also holds those of these that are valid.
  Seconds time{30};            ///< Then it gives up.
  ProgressCallback progress;
  bool warns = true;  ///< That it is slow, where nothing shows its progress, or that it gave up.
};

/// `label` names the kernel in messages. Throws Stopped if the thread is asked to stop.
Listing list_valid(const std::string& label, const std::vector<Choice>& parameters,
                   const std::vector<Condition>& conditions, const ListingOptions& options);

}  // namespace ktune::detail
