// Steps and their plans.

#include "c/arguments.hpp"
#include "c/options.hpp"
#include "c/result.hpp"

using namespace ktune;
using namespace ktune::c;

struct ktune_step_plan_t : HandleOf<Handle::Sort::step_plan> {
  ktune_step_plan_t(const ktune_step_function_t* its_function, const ArgumentList& arguments)
      : function(share(its_function)),
        plan(function->function.plan_with(arguments.list())),
        config(to_string(plan.config())),
        facts{sizeof facts, config.c_str(), plan.tuned(), plan.is_graph()} {
    for (const ktune_buffer_t* buffer : arguments.buffers()) buffers.push_back(share(buffer));
  }

  std::vector<Owner<const ktune_buffer_t>> buffers;
  Owner<const ktune_step_function_t> function;
  StepPlan plan;
  std::string config;
  ktune_step_plan_facts_t facts;
};

ktune_error_t* ktune_step_from_file(const char* path, const char* name, ktune_step_t** step) {
  return guard(__func__, [&] {
    auto& made = place_for(step, "step");
    made =
        make<ktune_step_t>(Step::from_file(need_text(path, "path"), need_text(name, "name")), true);
  });
}

ktune_error_t* ktune_step_find(const ktune_session_t* session, const char* name,
                               ktune_step_t** step) {
  return guard(__func__, [&] {
    auto& made = place_for(step, "step");
    made = make<ktune_step_t>(session_or_default(session).step(need_text(name, "name")), true);
  });
}

ktune_error_t* ktune_step_with(const ktune_step_t* step, const char* macros, const char* precision,
                               ktune_step_t** variant) {
  return guard(__func__, [&] {
    auto& made = place_for(variant, "variant");
    const ktune_step_t& given = need(step, "step");
    made = make<ktune_step_t>(narrowed(given.what, macros, precision), given.takes_names);
  });
}

ktune_error_t* ktune_step_build(const ktune_session_t* session, const ktune_step_t* step,
                                const char* target) {
  return guard(__func__, [&] {
    session_or_default(session).build(need(step, "step").what, need_text(target, "target"));
  });
}

ktune_error_t* ktune_get_step(const ktune_session_t* session, const ktune_step_t* step,
                              const ktune_device_t* device, ktune_step_function_t** function) {
  return guard(__func__, [&] {
    auto& made = place_for(function, "function");
    const ktune_step_t& given = need(step, "step");
    made = make<ktune_step_function_t>(
        session_or_default(session).get(given.what, need(device, "device").device), given);
  });
}

ktune_error_t* ktune_step_launch(const ktune_step_function_t* function,
                                 const ktune_stream_t* stream, const ktune_arg_t* args,
                                 size_t count) {
  return guard(__func__, [&] {
    const Callee& callee = need(function, "function").callee;
    void* const native = native_stream(stream, *callee.device);
    launch_with(callee, args, count, native,
                [&](Arguments arguments) { function->function.on(native).launch_with(arguments); });
  });
}

ktune_error_t* ktune_step_tune(const ktune_step_function_t* function,
                               const ktune_tune_options_t* options, const ktune_stream_t* stream,
                               const ktune_arg_t* args, size_t count, ktune_result_t** result) {
  return guard(__func__, [&] {
    if (result != nullptr) *result = nullptr;
    const Callee& callee = need(function, "function").callee;
    const TuneResult tuned =
        function->function.on(native_stream(stream, *callee.device))
            .tune_with(options_from(options), ArgumentList(callee, args, count).list());
    if (result != nullptr) *result = make<ktune_result_t>(tuned);
  });
}

ktune_error_t* ktune_step_kernel(const ktune_step_function_t* function, const char* name,
                                 ktune_function_t** kernel) {
  return guard(__func__, [&] {
    auto& made = place_for(kernel, "kernel");
    made = make<ktune_function_t>(
        need(function, "function").function.function(need_text(name, "name")));
  });
}

ktune_error_t* ktune_step_plan(const ktune_step_function_t* function, const ktune_arg_t* args,
                               size_t count, ktune_step_plan_t** plan) {
  return guard(__func__, [&] {
    auto& made = place_for(plan, "plan");
    const ArgumentList arguments(need(function, "function").callee, args, count,
                                 "which a plan cannot keep; pass a buffer or a view");
    made = make<ktune_step_plan_t>(function, arguments);
  });
}

ktune_error_t* ktune_step_plan_describe(const ktune_step_plan_t* plan,
                                        const ktune_step_plan_facts_t** facts) {
  return describe(__func__, plan, "plan", facts);
}

ktune_error_t* ktune_step_plan_launch(const ktune_step_plan_t* plan, const ktune_stream_t* stream) {
  return guard(__func__, [&] {
    const Device& device = *need(plan, "plan").function->callee.device;
    plan->plan.on(native_stream(stream, device)).launch();
  });
}
