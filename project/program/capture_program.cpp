#include <fmt/core.h>

#include <ktune/program.hpp>

#include "base/process.hpp"
#include "base/text.hpp"
#include "jit/session_state.hpp"
#include "project/destinations.hpp"
#include "project/program/kernel_capture.hpp"
#include "project/program/launch_data.hpp"

namespace ktune {
namespace detail {
namespace {

constexpr double least_share = 0.03;
constexpr std::size_t most_dear_kernels = 8;
/// Each holds several copies of its kernel's memory, and a context on the device.
constexpr std::size_t most_at_once = 4;

bool is_requested(const WatchedKernel& kernel, const CaptureRequest& request) {
  const std::string wanted = "::" + replace_all(request.name, " ", "");
  return ("::" + replace_all(kernel.name, " ", "")).ends_with(wanted) ||
         ("::" + kernel.generic_name()).ends_with(wanted);
}

std::string why_not_stored(const WatchedKernel& kernel, std::span<const CaptureRequest> requests) {
  if (!kernel.library.empty())
    return fmt::format("it is {}'s, and ktune leaves libraries alone", kernel.library);
  if (kernel.needed_bytes != 0) return too_much_memory(kernel.needed_bytes);
  if (!kernel.failure.empty()) return kernel.failure;
  if (kernel.launches == 0) return "it is launched only within CUDA graphs";
  for (const CaptureRequest& request : requests) {
    if (is_requested(kernel, request) && request.first_launch > kernel.launches)
      return fmt::format("its launch {} never came", request.first_launch);
  }
  return "none of its launches was stored, for lack of room or because a graph was being recorded. "
         "Name it with --kernel";
}

class ProgramCapture {
 public:
  ProgramCapture(const WatchedProgram& program, std::span<const CaptureRequest> requests,
                 ProgramReport& report)
      : program_(program), requests_(requests), report_(report) {
    double all_ms = 0;
    for (const WatchedKernel& kernel : program.kernels) all_ms += kernel.time_ms;
    for (const WatchedKernel& kernel : program.kernels)
      report.kernels.push_back({kernel.name, kernel.launches + kernel.graph_launches,
                                kernel.time_ms, all_ms > 0 ? kernel.time_ms / all_ms : 0,
                                kernel.library});
  }

  void run(Services& services, const SourceTree& tree, const Interception& interception,
           const std::string& selection) {
    std::optional<CaptureContext> context;
    for (std::vector<std::size_t> next = requests_.empty() ? dearest() : requested();
         !next.empty();) {
      taken_.insert(next.begin(), next.end());
      std::erase_if(next, [&](std::size_t i) {
        if (program_.kernels[i].stored.empty())
          report_.kernels[i].error = why_not_stored(program_.kernels[i], requests_);
        return program_.kernels[i].stored.empty();
      });
      if (next.empty()) return;
      if (!context)
        context.emplace(services, tree, interception, program_,
                        device_for(services, program_.kernels[next.front()], selection));
      std::vector<ProgramFacts> facts(next.size());
      parallel_for(next.size(), std::min(most_at_once, services.settings.jobs), [&](std::size_t i) {
        ProgramKernel& result = report_.kernels[next[i]];
        try {
          facts[i] = capture_kernel(*context, program_.kernels[next[i]], result);
        } catch (const Error& error) {
          result.error = error.what();
        }
      });
      next = requests_.empty() ? sharers_in(facts) : std::vector<std::size_t>();
    }
  }

 private:
  static DeviceInfo device_for(Services& services, const WatchedKernel& kernel,
                               std::string selection) {
    if (selection.empty()) {
      const StoredLaunch launch = read_stored_launch(kernel.stored);
      selection = selection_like(services.toolchain, launch.backend, launch.model);
    }
    return select_in_worker(services.toolchain, selection, std::nullopt, std::nullopt);
  }

  std::vector<std::size_t> dearest() const {
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < program_.kernels.size() && chosen.size() < most_dear_kernels; ++i) {
      if (program_.kernels[i].library.empty() &&
          (chosen.empty() || report_.kernels[i].share >= least_share))
        chosen.push_back(i);
    }
    if (chosen.empty() && !program_.kernels.empty())
      report_.errors.emplace_back(
          "all the kernels that the program launched are those of libraries");
    return chosen;
  }

  std::vector<std::size_t> requested() const {
    std::vector<std::size_t> chosen;
    std::vector<std::string> names;
    for (const WatchedKernel& kernel : program_.kernels) add_once(names, kernel.generic_name());
    for (const CaptureRequest& request : requests_) {
      bool is_found = false;
      for (std::size_t i = 0; i < program_.kernels.size(); ++i) {
        if (!is_requested(program_.kernels[i], request)) continue;
        add_once(chosen, i);
        is_found = true;
      }
      if (!is_found && !names.empty())
        report_.errors.push_back(fmt::format("the program launched no kernel \"{}\"{}",
                                             request.name, suggest_nearest(request.name, names)));
    }
    return chosen;
  }

  /// A constant can be changed only if all the kernels that use it are checked, however cheap.
  std::vector<std::size_t> sharers_in(std::span<const ProgramFacts> captured) const {
    std::vector<std::size_t> chosen;
    for (const ProgramFacts& facts : captured) {
      for (const ParameterFacts& parameter : facts.parameters) {
        for (std::size_t i = 0; i < program_.kernels.size(); ++i) {
          if (!taken_.contains(i) &&
              std::ranges::count(parameter.sharers, program_.kernels[i].generic_name(),
                                 &OtherUser::kernel) != 0)
            add_once(chosen, i);
        }
      }
    }
    return chosen;
  }

  const WatchedProgram& program_;
  std::span<const CaptureRequest> requests_;
  ProgramReport& report_;
  std::set<std::size_t> taken_;
};

}  // namespace
}  // namespace detail

ProgramReport capture_program(const Session& session, const ProgramOptions& options) {
  using namespace detail;
  if (options.command.empty()) throw InputError("no program was named");
  std::vector<CaptureRequest> requests;
  requests.reserve(options.kernels.size());
  for (const std::string& kernel : options.kernels)
    requests.push_back(parse_capture_request(kernel, "--kernel"));
  const Interception interception = find_interception();
  const SourceTree tree(options, interception.code_options);
  const ScratchFolder scratch(capture_folder());
  write_watch_request(scratch.path(), requests, most_captured_bytes());
  std::vector<std::string> variables = interception.variables;
  variables.push_back("KTUNE_INTERCEPT_DIR=" + scratch.path().native());

  ProgramReport report{run_program(options.command, variables, options.output_to_error)};
  try {
    const WatchedProgram program = read_watched_program(scratch.path());
    for (const std::string& error : program.errors)
      report.errors.push_back("the program's launches could not be watched: " + error);
    if (program.kernels.empty() && program.errors.empty())
      report.errors.push_back(
          fmt::format("{} launched no kernel{}", options.command.front(),
                      program.processes == 0 ? ", and did not get as far as using a GPU" : ""));
    Services& services = services_of(session);
    const std::size_t failures = services.store.failures().first;
    ProgramCapture(program, requests, report).run(services, tree, interception, options.device);
    finish_storing(services, failures);
  } catch (const Error& error) {
    report.errors.emplace_back(error.what());
  }
  return report;
}

}  // namespace ktune
