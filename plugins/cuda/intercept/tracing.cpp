#include "plugins/cuda/intercept/tracing.hpp"

#include <cstdlib>

namespace ktune::plugin::cuda {
namespace {

constexpr CUpti_ActivityKind kernel_activity = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
constexpr std::size_t buffer_bytes = std::size_t{1} << 18;

constexpr double timed_each_second = 5000;
constexpr double shortest_burst = 2500;
constexpr std::uint64_t between_looks = 16;  ///< At the clock.
constexpr std::uint64_t always_timed = 16;
constexpr double launches_in_graph = 16;

/// CUPTI's functions for buffers take no pointer of the caller's.
Tracing* the_tracing = nullptr;

}  // namespace

Tracing::Tracing(const Cupti& cupti) : cupti_(cupti) {
  the_tracing = this;
  cupti.check(cupti.register_buffers(
      [](std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
        *buffer = static_cast<std::uint8_t*>(std::calloc(buffer_bytes, 1));
        *bytes = buffer_bytes;
        *most_records = 0;
      },
      [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t bytes) {
        the_tracing->take(buffer, bytes);
        std::free(buffer);
      }));
  cupti.check(cupti.enable_activity(kernel_activity));
}

void Tracing::take(std::uint8_t* buffer, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  for (CUpti_Activity* record = nullptr;
       cupti_.next_record(buffer, bytes, &record) == CUPTI_SUCCESS;) {
    // Later versions of this record only add fields.
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    if (record->kind != kernel_activity || kernel.start == 0 || kernel.end < kernel.start ||
        kernel.name == nullptr)
      continue;
    intercept::Measured& measured = measured_[kernel.name];
    intercept::Timing& timing = kernel.graphNodeId == 0 ? measured.direct : measured.in_graphs;
    ++timing.launches;
    timing.milliseconds += static_cast<double>(kernel.end - kernel.start) / 1e6;
    measured.cache_config = kernel.cacheConfig.config.requested;
  }
}

bool Tracing::spend(double launches, bool is_needed) {
  if (!is_on_ && !is_needed && ++passed_over_ % between_looks != 0) return false;
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> passed = now - std::exchange(last_, now);
  credit_ = std::min(most_credit, credit_ + passed.count() * timed_each_second);
  const bool is_wanted = is_needed || credit_ > (is_on_ ? 0 : shortest_burst);
  if (std::exchange(is_on_, is_wanted) != is_wanted)
    (is_wanted ? cupti_.enable_activity : cupti_.disable_activity)(kernel_activity);
  if (is_on_) credit_ -= launches;
  return is_on_;
}

void Tracing::before_kernel(std::uint64_t earlier_launches) {
  spend(1, earlier_launches < always_timed);
}

void Tracing::before_graph() {
  if (spend(launches_in_graph, graphs_++ < always_timed)) ++timed_graphs_;
}

std::map<std::string, intercept::Measured> Tracing::measured(bool is_last) {
  cupti_.flush(is_last ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  const std::scoped_lock lock(mutex_);
  std::map<std::string, intercept::Measured> all = measured_;
  if (timed_graphs_ == 0) return all;
  for (auto& [symbol, each] : all) {
    each.in_graphs.launches = each.in_graphs.launches * graphs_ / timed_graphs_;
    each.in_graphs.milliseconds *=
        static_cast<double>(graphs_) / static_cast<double>(timed_graphs_);
  }
  return all;
}

}  // namespace ktune::plugin::cuda
