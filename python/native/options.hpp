#pragma once

// Python's values as ktune's. What does not suit is an InputError that names the keyword.

#include <ktune/cache.hpp>
#include <ktune/project.hpp>
#include <ktune/step.hpp>
#include <string>

#include "python/native/field.hpp"

namespace ktune::python {

/// "list" or "numpy.float32", for errors.
std::string type_name(nb::handle value);

std::string read_text(nb::handle value, const char* name);
std::filesystem::path read_path(nb::handle value, const char* name);
std::vector<std::filesystem::path> read_paths(nb::handle value, const char* name);
Values read_values(nb::handle value, const char* name);
/// Invalid if there is none.
nb::handle read_callback(Keys& keys, const char* key);

KernelOptions read_kernel_options(const nb::dict& keywords);
StepOptions read_step_options(const nb::dict& keywords);
SessionOptions read_session_options(const nb::dict& keywords);
ExportOptions read_export_options(const nb::dict& keywords);
std::vector<TuneResult> read_tune_results(nb::handle results);

// The callbacks in the following refer to `keywords` and `errand`, which must outlive them.

/// Those of Function::tune, but for what Checks reads.
TuneOptions read_tune_options(Keys& keys, Errand& errand);

/// Work on files and folders.
template <class Options>
struct Order {
  Project project;
  Destinations destinations;
  Options options;
};
Order<BuildOptions> read_build_order(nb::handle paths, const nb::dict& keywords, Errand& errand);
Order<TuneOptions> read_tune_order(nb::handle paths, const nb::dict& keywords, Errand& errand);

}  // namespace ktune::python
