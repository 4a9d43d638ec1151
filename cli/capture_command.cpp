#include "cli/output.hpp"

namespace ktune::cli {
namespace {

ExitStatus run_capture(const Invocation& invocation) {
  const std::vector<std::string> include = invocation.all("include");
  const ProgramOptions options{invocation.operands,
                               invocation.text("from").value_or("."),
                               invocation.all("kernel"),
                               invocation.definitions("define"),
                               {include.begin(), include.end()},
                               invocation.text("device").value_or(""),
                               invocation.json()};
  const std::optional<std::string> manifest = invocation.text("output");
  if (manifest && !is_manifest_name(*manifest))
    throw InputError(
        "--output takes the name of a manifest, such as ktune.toml. KTUNE_CAPTURE_DIR says where "
        "captures go");
  ProgramReport report =
      capture_program(Session({.jobs = invocation.number("jobs").value_or(0)}), options);
  Project captures{.include = options.include};
  for (const ProgramKernel& kernel : report.kernels) {
    if (!kernel.capture.empty()) captures.paths.push_back(kernel.capture);
  }
  try {
    if (manifest && !captures.paths.empty())
      write_inferred_manifest(captures, *manifest, options.from);
  } catch (const Error& error) {
    report.errors.emplace_back(error.what());
  }
  // The standard output is the program's.
  if (invocation.json()) print(invocation, report);
  if (!invocation.json()) std::fputs(as_text(report).c_str(), stderr);
  for (const ProgramKernel& kernel : report.kernels) {
    if (!kernel.error.empty()) complain(kernel.name + " is not captured: " + kernel.error);
  }
  std::ranges::for_each(report.errors, complain);
  return static_cast<ExitStatus>(report.exit_status);
}

}  // namespace

Command capture_command() {
  return {"capture",
          "-- PROGRAM...",
          "Run a CUDA program as it is, and capture its dearest kernels for `ktune tune`.",
          {{"from", "DIR", "The folder with its sources. Default: the current one."},
           {"kernel,k", "NAME", "Only this kernel. NAME@100 waits for its 100th launch.", true},
           {"define,D", "NAME[=VALUE]", "A macro that the program was built with.", true},
           {"include,I", "DIR", "A folder of headers that the program was built with.", true},
           {"device,d", "SEL", "Where its launches are replayed. Default: a device like its own."},
           {"jobs,j", "N", "Compile N at once. Default: one for each core."},
           {"output,o", "FILE", "Also write the manifest that was inferred."}},
          run_capture};
}

}  // namespace ktune::cli
