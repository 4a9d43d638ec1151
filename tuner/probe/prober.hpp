#pragma once

#include <functional>

#include "tuner/job/size_sources.hpp"
#include "tuner/probe/points.hpp"
#include "tuner/trial/runner.hpp"

namespace ktune::detail {

/// What stands for the right results at another size, laid out for it. Empty if nothing can run
/// there.
using ReferenceAt = std::function<std::optional<Runnable>(const Problem&)>;

/// Lays a candidate out for another size. Empty if a launch of that size would not take its binary.
std::optional<Runnable> laid_out_for(const Definition& definition, Runnable candidate,
                                     const Problem& problem, const Limits& limits);

/// What probes have shown of a candidate that passed its check.
struct Reach {
  std::string wrong;  ///< How it fails on other data. It then suits no launch.
  /// The launch at which it first failed, if that was for its size or its scalars, and how.
  std::optional<Values> failed_at;
  std::string failure;
  /// Where it is right. After a failure this is known only if it was asked for.
  std::vector<std::string> scope;
  /// What probes could not try, and what must therefore stay as it was tuned.
  std::vector<std::string> untried;
  bool is_narrowed = false;  ///< That includes a size or a scalar.
};

/// Compares candidates with the reference at awkward sizes, at other scalars and on other data.
class Prober {
 public:
  struct Setup {
    const Job& job;
    const Signature& signature;  ///< The default configuration's.
    const Limits& limits;
    ReferenceAt reference_at;
    Seconds limit;  ///< For one launch.
    /// The caller's own check has passed the candidates, and may allow more than tolerances do.
    bool has_callback = false;
    std::uint64_t shared_bytes = 0;  ///< The least dynamic shared memory of any launch.
    /// The default, if it is right and not the reference. Data that it fails on is not the
    /// kernel's.
    std::optional<Runnable> untuned;
    bool has_addresses = true;  ///< A buffer is given by its address, which may be unaligned.
    Digest default_binary;      ///< Its key.
    bool is_unchecked = false;  ///< No trial has compared the candidates with this reference.
  };

  /// Probes that could crash are made only if the runner has a worker.
  Prober(Setup setup, Runner& runner);

  const std::vector<Quantity>& quantities() const { return quantities_; }
  /// Throws TuningError if there is no worker to be had.
  Reach examine(const Runnable& candidate, bool wants_scope);

 private:
  struct Probe {
    Point point;
    ProbeData data = ProbeData::varied;
    std::optional<std::pair<std::size_t, std::size_t>> joined;  ///< An output, and its stand-in.
    std::optional<std::size_t> without;  ///< A buffer that is passed as null.

    bool moves_buffers() const { return joined || without; }
    bool is_like(const Probe& other) const;
  };
  enum class Outcome : std::uint8_t { passed, failed, unproven };
  struct Result {
    Outcome outcome = Outcome::unproven;
    std::string how;
    bool left_untouched = false;
    bool is_same_launch = false;  ///< As the reference's, so nothing was run.
  };
  class Examination;

  Problem problem_at(const Point& point) const;
  std::vector<BoundArgument> arguments_at(const Probe& probe, const Candidate& candidate,
                                          const Problem& problem) const;
  Result run(const Runnable& candidate, const Probe& probe, bool whole);

  Setup setup_;
  Runner& runner_;
  std::vector<Quantity> quantities_;
  std::vector<SizeSource> size_sources_;
  Grid usual_grid_;                      ///< The reference's, at the tuned size.
  std::vector<Probe> telling_;           ///< Those that some candidate has failed.
  std::vector<Point> deadly_;            ///< Where the reference has cost a worker.
  std::optional<bool> bears_variation_;  ///< Of its data. Not known at first.
};

}  // namespace ktune::detail
