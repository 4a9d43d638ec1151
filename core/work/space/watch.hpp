#pragma once

#include <functional>
#include <ktune/tuning.hpp>

namespace ktune::detail {

/// Times a long computation, so cheaply that it may be asked at every step.
class Watch {
 public:
  /// `report` is called a few times a second, once the computation has proved slow.
  explicit Watch(Seconds limit, std::function<void()> report = {});

  /// Throws Stopped if the thread was asked to stop.
  bool has_run_out();
  Seconds elapsed() const;
  void set_limit(Seconds limit) { limit_ = limit; }

 private:
  Seconds start_;
  Seconds limit_;
  Seconds next_report_{0.5};
  std::function<void()> report_;
};

}  // namespace ktune::detail
