// Launches, tuning, variables and plans.

#include "c/arguments.hpp"
#include "c/options.hpp"
#include "c/result.hpp"

using namespace ktune;
using namespace ktune::c;

struct ktune_plan_t : HandleOf<Handle::Sort::plan> {
  ktune_plan_t(Plan own, const ktune_function_t* its_function, const ktune_stream_t* its_stream)
      : function(share(its_function)),
        stream(share(its_stream)),
        plan(std::move(own)),
        config(to_string(plan.config())),
        facts{sizeof facts,        config.c_str(), {},          {},
              plan.shared_bytes(), plan.native(),  plan.tuned()} {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      facts.grid[axis] = static_cast<std::int64_t>(plan.grid()[axis]);
      facts.block[axis] = static_cast<std::int64_t>(plan.block()[axis]);
    }
  }

  /// Calls `start` with the plan for that stream, and the arguments.
  template <class Start>
  void run(const ktune_stream_t* other, const ktune_arg_t* args, std::size_t count,
           const Start& start) const {
    const Callee& callee = function->callee;
    void* const native = native_stream(other != nullptr ? other : stream.get(), *callee.device);
    launch_with(callee, args, count, native, [&](Arguments arguments) {
      if (other == nullptr) return start(plan, arguments);
      start(plan.on(native), arguments);
    });
  }

  Owner<const ktune_function_t> function;
  Owner<const ktune_stream_t> stream;
  Plan plan;
  std::string config;
  ktune_plan_facts_t facts;
};

ktune_error_t* ktune_function_launch(const ktune_function_t* function, const ktune_shape_t* shape,
                                     const ktune_arg_t* args, size_t count) {
  return guard(__func__, [&] {
    const Callee& callee = need(function, "function").callee;
    const Launch launch = quick_launch_from(shape, callee.device);
    launch_with(callee, args, count, launch.stream,
                [&](Arguments arguments) { function->function.launch_with(launch, arguments); });
  });
}

ktune_error_t* ktune_function_tune(const ktune_function_t* function,
                                   const ktune_tune_options_t* options, const ktune_shape_t* shape,
                                   const ktune_arg_t* args, size_t count, ktune_result_t** result) {
  return guard(__func__, [&] {
    if (result != nullptr) *result = nullptr;
    const Callee& callee = need(function, "function").callee;
    const TuneResult tuned =
        function->function.tune_with(options_from(options), launch_from(shape, callee.device),
                                     ArgumentList(callee, args, count).list());
    if (result != nullptr) *result = make<ktune_result_t>(tuned);
  });
}

ktune_error_t* ktune_result_describe(const ktune_result_t* result,
                                     const ktune_result_facts_t** facts) {
  return describe(__func__, result, "result", facts);
}

ktune_error_t* ktune_function_write_variable(const ktune_function_t* function, const char* name,
                                             const void* from, size_t bytes) {
  return guard(__func__, [&] {
    const std::span contents(&need(static_cast<const std::byte*>(from), "from"), bytes);
    need(function, "function").function.write_variable(need_text(name, "name"), contents);
  });
}

ktune_error_t* ktune_function_read_variable(const ktune_function_t* function, const char* name,
                                            void* to, size_t bytes) {
  return guard(__func__, [&] {
    const std::span contents(&need(static_cast<std::byte*>(to), "to"), bytes);
    need(function, "function").function.read_variable(need_text(name, "name"), contents);
  });
}

ktune_error_t* ktune_function_plan(const ktune_function_t* function, const ktune_shape_t* shape,
                                   const char* sizes, ktune_plan_t** plan) {
  return guard(__func__, [&] {
    auto& made = place_for(plan, "plan");
    const Launch launch = launch_from(shape, need(function, "function").callee.device);
    made = make<ktune_plan_t>(function->function.plan(launch, values_in(sizes, "sizes")), function,
                              shape->stream);
  });
}

ktune_error_t* ktune_plan_describe(const ktune_plan_t* plan, const ktune_plan_facts_t** facts) {
  return describe(__func__, plan, "plan", facts);
}

ktune_error_t* ktune_plan_integer(const ktune_plan_t* plan, const char* name, int64_t* value) {
  return guard(__func__, [&] {
    const Values& config = need(plan, "plan").plan.config();
    const auto found = config.find(need_text(name, "name"));
    if (found == config.end()) refuse(name, "is not in the configuration, " + plan->config);
    need(value, "value") = found->second.integer();
  });
}

ktune_error_t* ktune_plan_launch(const ktune_plan_t* plan, const ktune_stream_t* stream,
                                 const ktune_arg_t* args, size_t count) {
  return guard(__func__, [&] {
    need(plan, "plan").run(stream, args, count, [](const Plan& own, Arguments arguments) {
      own.launch_with(arguments);
    });
  });
}

ktune_error_t* ktune_plan_time(const ktune_plan_t* plan, const ktune_stream_t* stream,
                               const ktune_arg_t* args, size_t count, double* milliseconds) {
  return guard(__func__, [&] {
    double& time = need(milliseconds, "milliseconds");
    need(plan, "plan").run(stream, args, count, [&](const Plan& own, Arguments arguments) {
      time = own.time_with(arguments);
    });
  });
}
