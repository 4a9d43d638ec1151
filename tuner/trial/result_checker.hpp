#pragma once

#include <deque>
#include <map>

#include "tuner/trial/requests.hpp"
#include "tuner/trial/storage.hpp"

namespace ktune::detail {

/// Holds the right results of an executor's job and of its latest probe, and says whether a
/// launch has given them.
class ResultChecker {
 public:
  using Variables = std::map<std::string, std::string>;

  ResultChecker(std::deque<Storage>& storages, const Stage& staged)
      : storages_(storages), staged_(staged) {}

  /// Appends to what is expected of an argument.
  void expect(std::size_t argument, std::string_view bytes) { expected_[argument] += bytes; }
  /// Expects these pointers to stay as they are here, since they were others where the results came
  /// from.
  void keep_pointers(const Links& links);
  /// Compares and restores on the device from now on, as far as there is room.
  void use_device(const Device& device, const ComparatorCode& code);
  /// The written variables held `first_variables` before the launches, and hold `now`.
  CheckOutcome verify(const Verify& request, const Variables& first_variables,
                      const Variables& now);

 private:
  struct Reference {
    RightResults expectation;
    std::optional<Memory> on_device;
  };
  struct References {
    std::map<std::size_t, Reference> buffers;  ///< By argument.
    std::map<std::string, RightResults> variables;
    Variables first_variables;
    /// The arguments that are not compared, and within whose lengths a probe's reference has
    /// stayed.
    std::vector<std::size_t> bounded;
  };

  std::string stray_write();
  std::string stray_write_of_probe();
  /// Whether the rest of its window is as it was before a probe.
  bool is_intact_after(const BoundArgument& argument, std::uint64_t bytes);
  /// What the argument held before the launch, as far as it is compared.
  std::string_view before(const BoundArgument& argument) const;
  std::string_view after(const BoundArgument& argument);
  Check adapted(Check check) const;
  /// Makes the results the reference.
  Change adopt(References& references, const Variables& now, const Variables& first);
  std::string why_useless(Change change);
  /// Returns whether there was an output to give other first contents.
  bool scramble(bool changed_nothing);
  /// Expected results have the first contents wherever nothing is written, so those are put back.
  void unscramble_untouched(std::size_t index, std::string_view results);
  bool surely_agrees(const BoundArgument& argument, const Reference& reference);
  CheckOutcome compare(const References& references, const Variables& now);

  std::deque<Storage>& storages_;
  const Stage& staged_;
  std::map<std::size_t, std::string> expected_;
  std::map<std::size_t, std::string> unscrambled_;  ///< What those arguments held at first.
  References of_job_;
  References of_probe_;
  std::optional<Comparator> comparator_;
};

}  // namespace ktune::detail
