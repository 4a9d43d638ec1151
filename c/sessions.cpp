// Sessions, bundles and kernels.

#include <ktune/cache.hpp>

#include "c/objects.hpp"
#include "c/options.hpp"

using namespace ktune;
using namespace ktune::c;

ktune_error_t* ktune_session_create(const ktune_session_options_t* options,
                                    ktune_session_t** session) {
  return guard(__func__, [&] {
    auto& made = place_for(session, "session");
    made = make<ktune_session_t>(options_from(options));
  });
}

ktune_error_t* ktune_session_stats(const ktune_session_t* session, size_t* compiled,
                                   size_t* cached) {
  return guard(__func__, [&] {
    const Stats stats = session_or_default(session).stats();
    if (compiled != nullptr) *compiled = stats.compiled;
    if (cached != nullptr) *cached = stats.cached;
  });
}

ktune_error_t* ktune_session_export(const ktune_session_t* session, const char* file,
                                    const char* from) {
  return guard(__func__, [&] {
    export_cache(session_or_default(session), need_text(file, "file"), {.paths = paths_in(from)});
  });
}

ktune_error_t* ktune_session_import(const ktune_session_t* session, const char* file) {
  return guard(__func__,
               [&] { import_cache(session_or_default(session), need_text(file, "file")); });
}

ktune_error_t* ktune_kernel_from_file(const char* path, const char* name, ktune_kernel_t** kernel) {
  return guard(__func__, [&] {
    auto& made = place_for(kernel, "kernel");
    made =
        make<ktune_kernel_t>(Kernel::from_file(need_text(path, "path"), need_text(name, "name")));
  });
}

ktune_error_t* ktune_kernel_from_source(const char* text, const char* entry,
                                        const ktune_kernel_options_t* options,
                                        ktune_kernel_t** kernel) {
  return guard(__func__, [&] {
    auto& made = place_for(kernel, "kernel");
    made = make<ktune_kernel_t>(Kernel::from_source(
        need_text(text, "text"), need_text(entry, "entry"), options_from(options)));
  });
}

ktune_error_t* ktune_kernel_find(const ktune_session_t* session, const char* name,
                                 ktune_kernel_t** kernel) {
  return guard(__func__, [&] {
    auto& made = place_for(kernel, "kernel");
    made = make<ktune_kernel_t>(session_or_default(session).kernel(need_text(name, "name")));
  });
}

ktune_error_t* ktune_kernel_with(const ktune_kernel_t* kernel, const char* macros,
                                 const char* precision, ktune_kernel_t** variant) {
  return guard(__func__, [&] {
    auto& made = place_for(variant, "variant");
    made = make<ktune_kernel_t>(narrowed(need(kernel, "kernel").what, macros, precision));
  });
}

ktune_error_t* ktune_kernel_build(const ktune_session_t* session, const ktune_kernel_t* kernel,
                                  const char* target) {
  return guard(__func__, [&] {
    session_or_default(session).build(need(kernel, "kernel").what, need_text(target, "target"));
  });
}

ktune_error_t* ktune_get(const ktune_session_t* session, const ktune_kernel_t* kernel,
                         const ktune_device_t* device, ktune_function_t** function) {
  return guard(__func__, [&] {
    auto& made = place_for(function, "function");
    made = make<ktune_function_t>(session_or_default(session).get(need(kernel, "kernel").what,
                                                                  need(device, "device").device));
  });
}
