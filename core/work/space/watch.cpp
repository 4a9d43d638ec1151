#include "core/work/space/watch.hpp"

#include <ctime>
#include <ktune/stop.hpp>

#include "base/process.hpp"

namespace ktune::detail {
namespace {

/// Right to a few milliseconds, and several times quicker to read than the steady clock.
Seconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return Seconds(static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec));
}

}  // namespace

Watch::Watch(Seconds limit, std::function<void()> report)
    : start_(coarse_time()), limit_(limit), report_(std::move(report)) {}

Seconds Watch::elapsed() const { return coarse_time() - start_; }

bool Watch::has_run_out() {
  if (stop_requested()) throw Stopped();
  const Seconds now = elapsed();
  if (report_ && now >= next_report_) {
    next_report_ = now + Seconds(0.2);
    report_();
  }
  return now >= limit_;
}

}  // namespace ktune::detail
