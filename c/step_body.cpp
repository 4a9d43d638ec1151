// Steps whose launches come from a C function.

#include <algorithm>
#include <forward_list>

#include "c/arguments.hpp"
#include "c/options.hpp"

using namespace ktune;
using namespace ktune::c;

struct ktune_launches_t : HandleOf<Handle::Sort::launches> {
  ktune_launches_t(Launches& own, Arguments given, const std::vector<std::string>& their_names)
      : launches(own), arguments(given), names(their_names) {}

  /// The position of the argument of that name, if there is one.
  std::optional<std::size_t> find(const char* name) const {
    const auto found = std::ranges::find(names, need_text(name, "name"));
    return found == names.end() ? std::nullopt : std::optional(found - names.begin());
  }

  template <class T>
  T number(std::size_t index) const {
    return detail::StepParameter<T>::take(arguments[index], index);
  }

  ktune_arg_t to_c(const Argument& argument);
  const ktune_arg_t* keep(const ktune_arg_t& arg) { return kept.emplace_front(1, arg).data(); }

  Launches& launches;
  Arguments arguments;
  const std::vector<std::string>& names;
  std::forward_list<std::vector<ktune_arg_t>> kept;
  std::forward_list<std::string> field_names;
  std::exception_ptr failure;
};

ktune_arg_t ktune_launches_t::to_c(const Argument& argument) {
  const ktune_type_t type = code_of(argument.type);
  if (argument.kind == Parameter::Kind::value) return ktune_value(type, argument.data);
  if (argument.kind == Parameter::Kind::local) return ktune_local(KTUNE_VOID, argument.bytes);
  if (argument.kind != Parameter::Kind::fields) {
    const bool has_length = argument.bytes != Argument::unknown_length;
    return ktune_view(type, argument.data,
                      has_length ? argument.bytes / element_size(type) : KTUNE_UNKNOWN_COUNT);
  }
  std::vector<ktune_arg_t>& fields = kept.emplace_front();
  for (const Field& field : std::span(static_cast<const Field*>(argument.data), argument.bytes))
    fields.push_back(ktune_named(field_names.emplace_front(field.name).c_str(), to_c(field.value)));
  return ktune_fields(fields.data(), fields.size());
}

namespace {

/// The caller's function and its data.
struct CBody {
  void (*function)(ktune_launches_t*, void*) = nullptr;
  void* data = nullptr;
  void (*release)(void*) = nullptr;
  std::vector<std::string> names;

  ~CBody() {
    if (release != nullptr) release(data);
  }

  void run(Launches& launches, Arguments arguments) const {
    detail::check_step_arguments(arguments.size(), names.size());
    ktune_launches_t call(launches, arguments, names);
    function(&call, data);
    if (call.failure) std::rethrow_exception(call.failure);
  }
};

/// No exception may pass through the caller's function, so the first is kept until that returns.
template <class Result, class Body>
Result within_body(ktune_launches_t* launches, Result otherwise, const Body& body) {
  if (launches == nullptr || launches->sort != Handle::Sort::launches || launches->failure)
    return otherwise;
  try {
    return body();
  } catch (...) {
    launches->failure = std::current_exception();
    return otherwise;
  }
}

constexpr ktune_arg_t null_arg{sizeof(ktune_arg_t), KTUNE_ARG_VIEW};

StepOptions step_options_from(const ktune_step_options_t& given) {
  StepOptions own{.tune = choices_in(given.tune, "tune"),
                  .defaults = values_in(given.defaults, "defaults"),
                  .where = formulas_in(given.where),
                  .version = is_set(given.version) ? given.version : ""};
  for (const std::string& item : items_in(given.arguments)) {
    for (std::string& name : items_in(item.c_str(), ' ')) {
      if (std::ranges::count(own.names, name) != 0) refuse("arguments", "has " + name + " twice");
      own.names.push_back(std::move(name));
    }
  }
  const auto buffer = [&](const std::string& name) -> ArgumentOptions& {
    const auto found = std::ranges::find(own.buffers, name, &ArgumentOptions::name);
    return found != own.buffers.end() ? *found : own.buffers.emplace_back(ArgumentOptions{name});
  };
  for (const auto& [name, value] : values_in(given.rtol, "rtol")) buffer(name).rtol = value.real();
  for (const auto& [name, value] : values_in(given.atol, "atol")) buffer(name).atol = value.real();
  for (const std::string& name : items_in(given.scratch)) buffer(name).compare = Compare::none;
  return own;
}

}  // namespace

ktune_error_t* ktune_step_create(const ktune_step_options_t* options, ktune_step_t** step) {
  return guard(__func__, [&] {
    auto& made = place_for(step, "step");
    const ktune_step_options_t& given = need_struct(options, "options");
    if (given.body == nullptr) refuse("body", "is null");
    if (given.kernel_count != 0) need(given.kernels, "kernels");
    std::vector<Kernel> kernels;
    for (const ktune_kernel_t* kernel : std::span(given.kernels, given.kernel_count))
      kernels.push_back(need(kernel, "kernels").what);
    const StepOptions own = step_options_from(given);
    const auto body = std::make_shared<CBody>();
    body->function = given.body;
    body->data = given.data;
    body->names = own.names;
    const StepBody run = [body](Launches& launches, Arguments all) { body->run(launches, all); };
    made = make<ktune_step_t>(Step(std::string(need_text(given.name, "name")), kernels, own, run),
                              false);
    body->release = given.release;
  });
}

const ktune_arg_t* ktune_launches_argument(ktune_launches_t* launches, const char* name) {
  return within_body(launches, &null_arg, [&] {
    const std::optional<std::size_t> index = launches->find(name);
    if (!index) refuse(name, "is not among the step's arguments");
    return launches->keep(launches->to_c(launches->arguments[*index]));
  });
}

int64_t ktune_launches_integer(ktune_launches_t* launches, const char* name) {
  return within_body(launches, std::int64_t{1}, [&] {
    const std::optional<std::size_t> index = launches->find(name);
    return index ? launches->number<std::int64_t>(*index) : launches->launches[name];
  });
}

double ktune_launches_real(ktune_launches_t* launches, const char* name) {
  return within_body(launches, 1.0, [&] {
    if (const std::optional<std::size_t> index = launches->find(name))
      return launches->number<double>(*index);
    const Values& config = launches->launches.config();
    const auto found = config.find(name);
    return found != config.end() ? found->second.real()
                                 : static_cast<double>(launches->launches[name]);
  });
}

const ktune_arg_t* ktune_launches_workspace(ktune_launches_t* launches, ktune_type_t type,
                                            int64_t count) {
  return within_body(launches, &null_arg, [&] {
    if (count < 0) refuse("count", "of a workspace is negative");
    void* const memory = launches->launches.workspace(count, type_from(need_type(type)));
    return launches->keep(ktune_view(type, memory, count));
  });
}

void ktune_launches_add(ktune_launches_t* launches, const char* kernel, const ktune_shape_t* shape,
                        const ktune_arg_t* args, size_t count) {
  within_body(launches, false, [&] {
    const Callee callee(launches->launches.signature(need_text(kernel, "kernel")), nullptr);
    const ArgumentList arguments(callee, args, count, "so it must be an argument of the step");
    launches->launches.launch_with(kernel, launch_from(shape, nullptr), arguments.list());
    return true;
  });
}

void ktune_launches_fail(ktune_launches_t* launches, const char* message) {
  within_body(launches, false,
              [&]() -> bool { throw InputError(std::string(need_text(message, "message"))); });
}
