#pragma once

// Calling the library for a step, while the library calls the step's Python function.

#include <cstdint>
#include <exception>
#include <functional>
#include <ktune/step.hpp>
#include <memory>
#include <optional>
#include <string>

#include "python/native/call.hpp"
#include "python/native/step_callee.hpp"

namespace ktune::python {

class StepRun;

/// What ktune.Launches holds. Both are null once the function has returned.
struct OpenLaunches {
  Launches* launches = nullptr;
  StepRun* run = nullptr;
};

/// One launch, plan or tuning of a step. Make and destroy it with the GIL.
class StepRun {
 public:
  StepRun(StepCallee& callee, nb::handle function, Objects values,
          std::shared_ptr<StepArrays> arrays);

  /// The StepBody of every step that is made in Python. It calls the function of this thread's run,
  /// so the library holds no Python object.
  static void body(Launches& launches, Arguments arguments);

  /// Calls `work`, which calls the library through launch() or tune(). It starts again if the
  /// function shows that the arrays are on another stream, or need to be aligned.
  static void attempt(StepCallee& callee, nb::handle function, Objects values,
                      std::optional<void*> stream, const std::function<void(StepRun&)>& work,
                      bool is_for_tuning = false);

  /// Lets no launch write to some arguments, as Call::only_among() has them. PyTorch counts on an
  /// operator's word for that.
  void protect(std::uint64_t arguments);
  /// Throws an InputError if the call would write to one of those.
  void check_writes(const Call& call) const;

  /// Runs `work` without the GIL.
  void launch(const std::function<void(const StepFunction&)>& work);
  /// Runs `work` as the errand.
  void tune(Errand& errand, const std::function<void(const StepFunction&)>& work);

  const StepCallee& callee() const { return callee_; }
  const Call& call() const { return call_; }
  StepArrays& arrays() const { return *arrays_; }
  const std::shared_ptr<StepArrays>& shared_arrays() const { return arrays_; }

 private:
  enum class Outcome : std::uint8_t { described, refused, stopped };
  /// With the GIL.
  Outcome call_function(Launches& launches, Arguments arguments);
  void enter_library(const std::function<void(const StepFunction&)>& work);

  StepCallee& callee_;
  nb::handle function_;
  Objects values_;
  std::shared_ptr<StepArrays> arrays_;
  Call call_;
  void* stream_;  ///< The one that the library has been told.
  std::uint64_t protected_ = 0;
  Errand* errand_ = nullptr;
  std::exception_ptr raised_;  ///< The function's last exception.
  std::string refusal_;        ///< What the library was told of it, unless it was told to stop.
  bool is_stopped_ = false;
};

}  // namespace ktune::python
