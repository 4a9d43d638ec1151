#pragma once

#include <functional>

#include "tuner/job/size_sources.hpp"
#include "tuner/probe/variables.hpp"
#include "tuner/trial/runner.hpp"

namespace ktune::detail {

/// What stands for the right results at another size, laid out for it. Empty if nothing can run
/// there.
using ReferenceAt = std::function<std::optional<RunnableConfig>(const Problem&)>;

/// Lays a configuration out for another size. Empty if a launch of that size would not take its
/// binary.
std::optional<RunnableConfig> laid_out_for(const Job& job, RunnableConfig runnable,
                                           const Problem& problem, const Limits& limits);

/// What all the probes of a search have in common.
struct ProbeSetup {
  const Job& job;
  const Signature& signature;  ///< The default configuration's.
  const Limits& limits;
  ReferenceAt reference_at;
  Seconds limit;  ///< For one launch.
  /// The caller's own check has passed the configurations, and may allow more than tolerances do.
  bool has_callback = false;
  std::uint64_t shared_bytes = 0;  ///< The least dynamic shared memory of any launch.
  /// The default, if it is right and not the reference. Data that it fails on is not the
  /// kernel's.
  std::optional<RunnableConfig> untuned;
  bool has_addresses = true;  ///< A buffer is given by its address, which may be unaligned.
  Digest default_binaries;    ///< Their key.
  bool is_unchecked = false;  ///< No trial has compared the configurations with this reference.
};

/// One launch at other sizes, scalars or data than were tuned.
struct Probe {
  Point point;
  ProbeData data = ProbeData::varied;
  std::optional<std::pair<std::size_t, std::size_t>>
      joined;                          ///< An output, and the input that is passed for it.
  std::optional<std::size_t> without;  ///< A buffer that is passed as null.
  std::optional<Redirection> redirection;

  bool moves_buffers() const { return joined || without || redirection; }
  bool is_like(const Probe& other) const;
};

enum class ProbeOutcome : std::uint8_t { passed, failed, unproven };

struct ProbeResult {
  ProbeOutcome outcome = ProbeOutcome::unproven;
  std::string how;
  bool left_untouched = false;
  bool is_same_launch = false;  ///< As the reference's, so nothing was run.
};

/// Launches a configuration and the reference at one probe, and compares their results.
class ProbeRunner {
 public:
  ProbeRunner(ProbeSetup setup, TrialRunner& runner);

  const ProbeSetup& setup() const { return setup_; }
  const std::vector<Quantity>& quantities() const { return quantities_; }
  /// The reference's, at the tuned size.
  const Grid& usual_grid() const { return usual_grid_; }
  /// If not, no probe may be made that could crash.
  bool runs_in_worker() const { return runner_.runs_in_worker(); }

  Problem problem_at(const Point& point) const;
  /// What the configuration launches at a point. Empty if a launch there would not take its
  /// binaries.
  std::optional<std::vector<JobLaunch>> launches_at(const RunnableConfig& runnable,
                                                    const Point& point) const;
  bool admits(const RunnableConfig& runnable, const Point& point) const;
  /// With `whole`, all of each output is compared, and not only its start. Throws TuningError if
  /// there is no worker to be had.
  ProbeResult run(const RunnableConfig& runnable, const Probe& probe, bool whole);

 private:
  RunSetting setting_for(const Probe& probe, const Problem& problem) const;
  /// Whether it would only cost another worker.
  bool is_deadly(const Probe& probe) const;

  ProbeSetup setup_;
  TrialRunner& runner_;
  std::vector<Quantity> quantities_;

  Grid usual_grid_;
  std::vector<Point> deadly_;                     ///< Where the reference has crashed or hung.
  std::vector<Redirection> deadly_redirections_;  ///< These say nothing of their points.
  /// Whether the reference works on data that has been varied. Not known at first.
  std::optional<bool> bears_variation_;
};

}  // namespace ktune::detail
