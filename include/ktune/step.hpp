#pragma once

// Steps: several launches that share parameters and buffers, and are tuned as one.

#include <array>
#include <bit>
#include <filesystem>
#include <functional>
#include <ktune/function.hpp>
#include <ktune/kernel.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ktune {

namespace detail {
class StepCall;
class StepState;
class StepPlanState;
}  // namespace detail

/// What a step's function launches through. It only takes notes: nothing runs before the function
/// has returned.
class KTUNE_API Launches {
 public:
  /// The values of the step's own parameters.
  const Values& config() const;
  /// One of those that is an integer.
  std::int64_t operator[](std::string_view parameter) const;

  /// Uninitialised device memory for the launches of this call. Its contents are no result.
  template <class T>
  View<T> workspace(std::size_t count) {
    return {workspace(count, type_of<T>()), count};
  }
  void* workspace(std::size_t count, Type element);

  /// `kernel` is the name of one of the step's kernels. The shape names no stream.
  template <class... Args>
  void launch(std::string_view kernel, const Launch& shape, const Args&... args) {
    launch_with(kernel, shape, std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }
  void launch_with(std::string_view kernel, const Launch& shape, Arguments arguments);

  const Signature& signature(std::string_view kernel) const;

 private:
  friend detail::Access;
  explicit Launches(detail::StepCall* call) : state_(call) {}

  detail::StepCall* state_;
};

/// Says what a step launches. It does nothing else, since it is called for many configurations, and
/// with other numbers than the caller's.
using StepBody = std::function<void(Launches&, Arguments)>;

struct StepOptions {
  std::vector<Choice> tune;  ///< Each has one value for all the kernels, and for the function.
  Values defaults;
  std::vector<Formula> where;
  /// Of the function's arguments, in order, for scopes, messages and `buffers`.
  std::vector<std::string> names;
  /// How the results in those arguments are compared.
  std::vector<ArgumentOptions> buffers;
  /// Records serve only the version that they were tuned for. Change it along with the function.
  std::string version;
};

namespace detail {

/// Copies or converts an argument for a function that takes a `wanted`, or throws an InputError.
KTUNE_API void take_step_value(const Argument& given, std::size_t index, Type wanted, void* to);
KTUNE_API View<std::byte> take_step_buffer(const Argument& given, std::size_t index, Type element);
KTUNE_API void check_step_arguments(std::size_t given, std::size_t wanted);

template <class T>
struct StepParameter {
  static_assert(std::is_trivially_copyable_v<T>,
                "a step's function takes numbers, structures, and a ktune::View for each buffer");
  static T take(const Argument& given, std::size_t index) {
    if constexpr (std::is_same_v<T, Argument>) {
      return given;
    } else if constexpr (std::is_pointer_v<T>) {
      const void* address =
          take_step_buffer(given, index, type_of<std::remove_pointer_t<T>>()).native;
      return static_cast<T>(const_cast<void*>(address));
    } else {
      std::array<std::byte, sizeof(T)> bytes{};
      take_step_value(given, index, type_of<T>(), bytes.data());
      return std::bit_cast<T>(bytes);
    }
  }
};

template <class T>
struct StepParameter<View<T>> {
  static View<T> take(const Argument& given, std::size_t index) {
    const View<std::byte> bytes = take_step_buffer(given, index, type_of<T>());
    if (bytes.count == Argument::unknown_length)
      throw InputError("argument " + std::to_string(index + 1) +
                       " is a raw pointer; pass ktune::view(pointer, count)");
    return {bytes.native, bytes.count / sizeof(T)};
  }
};

template <class... Args>
StepBody step_body(std::function<void(Launches&, Args...)> function) {
  return [function = std::move(function)](Launches& launches, Arguments arguments) {
    check_step_arguments(arguments.size(), sizeof...(Args));
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      function(launches, StepParameter<std::decay_t<Args>>::take(arguments[I], I)...);
    }(std::index_sequence_for<Args...>());
  };
}

inline StepBody step_body(StepBody body) { return body; }

}  // namespace detail

/// Kernels, the parameters that they share, and what is launched. An immutable value.
class KTUNE_API Step {
 public:
  /// The table [step.NAME] of a ktune.toml, or of the one in a folder.
  static Step from_file(const std::filesystem::path& path, std::string_view name);

  /// `function` is a StepBody, or takes `Launches&` and then the step's arguments.
  template <class Body>
  Step(const std::string& name, const std::vector<Kernel>& kernels, StepOptions options,
       Body function)
      : Step(from_body(name, kernels, std::move(options),
                       detail::step_body(std::function(std::move(function))))) {}

  /// The same step with these macros, for each kernel that has a use for them.
  Step with(const Values& macros) const;
  /// The same step with all its kernels, which are written in double, in another precision.
  Step with(Precision precision) const;

  const std::string& name() const;
  std::vector<Kernel> kernels() const;

 private:
  friend detail::Access;
  static Step from_body(const std::string& name, const std::vector<Kernel>& kernels,
                        StepOptions options, StepBody body);
  explicit Step(std::shared_ptr<const detail::Definition> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::Definition> state_;
};

/// A step whose configuration and arguments are fixed, with workspaces of its own. The buffers must
/// outlive it. Copies refer to the same workspaces, so launch them on one stream at a time.
class KTUNE_API StepPlan {
 public:
  /// The shared parameters, and each kernel's own as "produce.block_size_x".
  const Values& config() const;
  /// Whether the configuration came from a tuning record.
  bool tuned() const;
  /// Whether launch() replays one graph. If the back end has none, it launches kernel by kernel.
  bool is_graph() const;

  /// The same plan for another stream.
  StepPlan on(const Stream& queue) const { return on(queue.native()); }
  StepPlan on(void* native_stream) const {
    StepPlan plan = *this;
    plan.stream_ = native_stream;
    return plan;
  }

  void launch() const;
  /// Launches, waits, and returns the milliseconds.
  double time() const;

 private:
  friend detail::Access;
  explicit StepPlan(std::shared_ptr<detail::StepPlanState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::StepPlanState> state_;
  void* stream_ = nullptr;
};

/// A step that is ready to run on one device. Thread-safe, and cheap to copy. It takes its
/// function's arguments. A manifest's step takes one: Fields with its sizes, buffers and scalars.
class KTUNE_API StepFunction {
 public:
  /// The same step for another stream.
  StepFunction on(const Stream& queue) const { return on(queue.native()); }
  StepFunction on(void* native_stream) const {
    StepFunction step = *this;
    step.stream_ = native_stream;
    return step;
  }

  /// Starts the launches with the tuned configuration nearest to this size, or else the default.
  template <class... Args>
  void launch(const Args&... args) const {
    launch_with(std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }

  /// Finds and records the configuration in which the whole step is fastest and ends with the
  /// default's results. It works on copies in another process, so the buffers are untouched.
  template <class... Args>
  TuneResult tune(const Args&... args) const {
    return tune(TuneOptions{}, args...);
  }
  template <class... Args>
  TuneResult tune(const TuneOptions& options, const Args&... args) const {
    return tune_with(options, std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }

  /// Fixes what launch() would do, and runs nothing.
  template <class... Args>
  StepPlan plan(const Args&... args) const {
    return plan_with(std::array<Argument, sizeof...(Args)>{Argument(args)...});
  }

  /// One of its kernels, for its signature and its variables.
  Function function(std::string_view kernel) const;
  const Device& device() const;

  void launch_with(Arguments arguments) const;
  TuneResult tune_with(const TuneOptions& options, Arguments arguments) const;
  StepPlan plan_with(Arguments arguments) const;

 private:
  friend detail::Access;
  explicit StepFunction(std::shared_ptr<detail::StepState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::StepState> state_;
  void* stream_ = nullptr;
};

}  // namespace ktune
