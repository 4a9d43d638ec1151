#pragma once

#include <ktune/tuning.hpp>

namespace ktune::cli {

/// A bar on stderr, if that is a terminal. It is wiped when this object ends.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  /// Empty where there is no terminal.
  ProgressCallback callback();
  void wipe();

 private:
  void draw(const Progress& progress);

  bool visible_ = false;
};

}  // namespace ktune::cli
