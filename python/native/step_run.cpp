#include "python/native/step_run.hpp"

#include <cstring>
#include <ktune/stop.hpp>
#include <utility>

#include "python/native/options.hpp"

namespace ktune::python {
namespace {

thread_local StepRun* current_run = nullptr;

/// Gives a variable a value while it lives.
template <class T>
class Setting {
 public:
  Setting(T& variable, T value) : variable_(variable), earlier_(std::exchange(variable, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { variable_ = earlier_; }

 private:
  T& variable_;
  T earlier_;
};

bool is_same_number(const Argument& given, const Argument& now) {
  return given.type == now.type && std::memcmp(given.data, now.data, given.type.size) == 0;
}

}  // namespace

StepRun::StepRun(StepCallee& callee, nb::handle function, Objects values,
                 std::shared_ptr<StepArrays> arrays)
    : callee_(callee),
      function_(function),
      values_(values),
      arrays_(std::move(arrays)),
      call_(callee.name(), callee.places(values.size()), values, *arrays_),
      stream_(arrays_->use().stream()) {}

void StepRun::attempt(StepCallee& callee, nb::handle function, Objects values,
                      std::optional<void*> stream, const std::function<void(StepRun&)>& work,
                      bool is_for_tuning) {
  std::optional<void*> found;
  for (bool copies_all = false;;) {
    const auto arrays = std::make_shared<StepArrays>(callee.home(), stream, copies_all);
    if (is_for_tuning) arrays->use().set_for_tuning();
    if (found) arrays->use().take_stream(*found);
    std::optional<StepRun> run;
    try {
      return work(run.emplace(callee, function, values, arrays));
    } catch (const Stopped&) {
      if (!run || !run->is_stopped_) throw;
      if (run->raised_) std::rethrow_exception(run->raised_);
      found = arrays->use().stream();
    } catch (const Error& error) {
      const bool may_be_alignment =
          dynamic_cast<const InputError*>(&error) != nullptr && arrays->has_less_aligned_arrays();
      if (may_be_alignment && !std::exchange(copies_all, true)) continue;
      if (run && run->raised_ && std::strstr(error.what(), run->refusal_.c_str()) != nullptr)
        std::rethrow_exception(run->raised_);
      throw;
    }
  }
}

void StepRun::protect(std::uint64_t arguments) {
  protected_ = arguments;
  check_writes(call_);
}

void StepRun::check_writes(const Call& call) const {
  if (protected_ == 0) return;
  for (const void* address : call.written()) {
    if (const std::optional<std::string> name = call_.only_among(address, protected_)) {
      throw InputError(callee_.name() + " writes to \"" + *name +
                       "\", which its operator must list in `mutates` or `outputs`");
    }
  }
}

void StepRun::enter_library(const std::function<void(const StepFunction&)>& work) {
  const Setting<StepRun*> current(current_run, this);
  work(callee_.function().on(stream_));
  if (is_stopped_) throw Stopped();
}

void StepRun::launch(const std::function<void(const StepFunction&)>& work) {
  run_released([&] { enter_library(work); });
}

void StepRun::tune(Errand& errand, const std::function<void(const StepFunction&)>& work) {
  errand_ = &errand;
  errand.run([&] { enter_library(work); });
}

void StepRun::body(Launches& launches, Arguments arguments) {
  if (current_run == nullptr || current_run->function_.is_none())
    throw InputError("a step's Python function can only be called from Python");
  StepRun& run = *current_run;
  Outcome outcome = Outcome::stopped;
  if (run.is_stopped_) throw Stopped();
  if (run.errand_ != nullptr) {
    run.errand_->ask([&] { outcome = run.call_function(launches, arguments); });
  } else {
    const Regained gil;
    outcome = run.call_function(launches, arguments);
  }
  if (outcome == Outcome::refused) throw InputError(run.refusal_);
  run.is_stopped_ = outcome == Outcome::stopped;
  if (run.is_stopped_) throw Stopped();
}

StepRun::Outcome StepRun::call_function(Launches& launches, Arguments arguments) {
  const nb::object handed = nb::cast(OpenLaunches());
  const Setting<OpenLaunches> open(*nb::inst_ptr<OpenLaunches>(handed), {&launches, this});
  bool is_probe = false;
  try {
    nb::list all;
    all.append(handed);
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Argument& given = call_.arguments()[i];
      const bool differs =
          given.kind == Parameter::Kind::value && !is_same_number(given, arguments[i]);
      all.append(differs ? read_number(arguments[i].type, arguments[i].data)
                         : nb::borrow(values_[i]));
      is_probe = is_probe || differs;
    }
    function_(*all);
  } catch (const nb::python_error& error) {
    raised_ = std::current_exception();
    // The library may pass over a configuration that a launch refuses, or a probe whose numbers the
    // function was not written for.
    if (!error.matches(is_probe ? nb::handle(PyExc_Exception)
                                : from_package("errors", "InputError")))
      return Outcome::stopped;
    refusal_ = nb::str(error.value()).c_str();
    if (is_probe) refusal_ = python::type_name(error.value()) + ": " + refusal_;
    return Outcome::refused;
  }
  if (arrays_->use().stream() == stream_) return Outcome::described;
  raised_ = nullptr;
  return Outcome::stopped;
}

}  // namespace ktune::python
