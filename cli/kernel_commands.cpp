#include <algorithm>
#include <fstream>
#include <set>

#include "cli/crash.hpp"
#include "cli/mpi.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"

namespace ktune::cli {
namespace {

const Options source_options{
    {"define,D", "NAME[=VALUE]", "Define a macro, or pick a variant.", true},
    {"include,I", "DIR", "Search this folder for headers.", true},
};
const Options kernel_option{
    {"kernel,k", "NAME", "Only this kernel: NAME, or FILE:NAME.", true},
    {"step", "NAME", "Only this step, whose kernels are launched and tuned as one.", true}};
const Options precision_option{
    {"precision", "NAME",
     "Build sources written in double as half, single, double, long_double or fast."}};
const Options device_options{
    {"device,d", "SEL",
     "Such as cuda:0, opencl, gpu+memory>=16G, best or cuda,host. Default: KTUNE_DEVICE.", true},
    {"all-devices", "", "Every device."},
};
const Options target_option{{"target,t", "TARGET",
                             "Such as cuda:sm_90, hip:gfx90a or host:x86-64-v3. Needs no device.",
                             true}};
const Options jobs_option{{"jobs,j", "N", "Compile N at once. Default: one for each core."}};
const Options mpi_option{
    {"mpi", "", "Share the work among the ranks of an MPI job. --jobs is then for each rank."}};
const Options search_options{
    {"strategy", "NAME",
     "exhaustive, random, or auto (the default): exhaustive on a small space, and else guided by a "
     "model."},
    {"budget", "N",
     "Try at most N configurations for each size. Default: all of up to 512, or else until a gain "
     "is unlikely."},
    {"time", "TIME", "Start no trial after this long on one size, such as 60s."},
    {"timeout", "TIME", "Give up on a launch after this long. Default: 10s."},
    {"seed", "N", "Of the search's random choices."},
    {"flush-l2", "", "Empty the device's last level of cache before each timed launch."},
    {"fresh", "", "Forget the stored trials and measure again, rather than resume."},
    {"output,o", "FILE",
     "Also write every trial to a .csv, .json (T4) or .html file, or to a .toml file the manifest "
     "that `capture` has inferred.",
     true},
    {"from", "DIR",
     "For a .toml --output: where a captured program's sources are, if they have moved."},
};

SessionOptions session_options_of(const Invocation& invocation) {
  return {.jobs = invocation.number("jobs").value_or(0)};
}

Session session_for(const Invocation& invocation) {
  return Session(session_options_of(invocation));
}

/// Runs a command that --mpi spreads over a job. Only rank 0 then prints, or fails.
template <ExitStatus (*Body)(const Invocation&, const Session&)>
ExitStatus anywhere(const Invocation& invocation) {
  if (!invocation.has("mpi")) {
    if (is_second_rank())
      std::fputs("ktune: warning: without --mpi, each rank of this job does all the work\n",
                 stderr);
    return Body(invocation, session_for(invocation));
  }
  const SessionOptions options = session_options_of(invocation);
  ExitStatus status = done;
  with_mpi([&](Transport& transport) {
    share_work(transport, options,
               [&](const Session& session) { status = Body(invocation, session); });
  });
  return status;
}

std::optional<Precision> precision_of(const Invocation& invocation) {
  const std::optional<std::string> name = invocation.text("precision");
  return name ? std::optional(parse_precision(*name)) : std::nullopt;
}

Project project_of(const Invocation& invocation) {
  const std::vector<std::string> include = invocation.all("include");
  return {{invocation.operands.begin(), invocation.operands.end()},
          invocation.all("kernel"),
          invocation.definitions("define"),
          {include.begin(), include.end()},
          precision_of(invocation),
          invocation.all("vary"),
          invocation.all("step")};
}

Destinations destinations_of(const Invocation& invocation) {
  return {invocation.has("all-devices"), invocation.all("device"), invocation.all("target")};
}

TuneOptions search_of(const Invocation& invocation, ProgressBar& bar) {
  if (invocation.number("budget") == 0U) throw InputError("--budget must be at least 1");
  for (const std::string& file : invocation.all("output")) {
    if (is_manifest_name(file)) {
      write_inferred_manifest(project_of(invocation), file, invocation.text("from").value_or(""));
    } else {
      check_results_file(file);
    }
  }
  const TuneOptions usual;
  return {invocation.text("strategy").value_or(usual.strategy),
          invocation.number("budget").value_or(usual.budget),
          invocation.duration("time").value_or(usual.time),
          invocation.duration("timeout").value_or(usual.timeout),
          invocation.number("seed").value_or(usual.seed),
          bar.callback(),
          invocation.has("flush-l2"),
          invocation.has("fresh")};
}

void write_outputs(const Invocation& invocation, const std::vector<TuneResult>& results) {
  for (const std::string& file : invocation.all("output")) {
    if (is_manifest_name(file)) continue;
    const WrittenResults written{write_results(results, file)};
    // A T4 file holds one search, so several get names of their own.
    if (written.files != std::vector<std::filesystem::path>{file})
      std::fputs(as_text(written).c_str(), stderr);
  }
}

/// Says each different error once, and returns whether there was any.
bool complain_of(const std::vector<std::string>& errors) {
  std::set<std::string> said{""};
  for (const std::string& error : errors) {
    if (said.insert(error).second) complain(error);
  }
  return said.size() > 1;
}

template <class Result>
std::vector<std::string> errors_of(const std::vector<Result>& results) {
  std::vector<std::string> errors(results.size());
  std::ranges::transform(results, errors.begin(), &Result::error);
  return errors;
}

ExitStatus run_build(const Invocation& invocation, const Session& session) {
  ProgressBar bar;
  BuildOptions options{invocation.has("check"), {}, bar.callback()};
  if (invocation.has("tune")) options.tune = search_of(invocation, bar);
  for (const Option& option : search_options) {
    const std::string name = option.long_name();
    if (invocation.has(name) && !options.tune) throw InputError("--" + name + " needs --tune");
  }
  const BuildReport report =
      build(session, project_of(invocation), destinations_of(invocation), options);
  bar.wipe();
  std::vector<std::string> errors;
  for (const BuildResult& result : report.results) {
    if (result.status != BuildResult::Status::failed) continue;
    const bool names_file = result.reason.find(result.source) != std::string::npos;
    errors.push_back(names_file ? result.reason : result.source + ": " + result.reason);
  }
  complain_of(in_brief(errors));
  complain_of(errors_of(report.tuned));
  write_outputs(invocation, report.tuned);
  print(invocation, report);
  complain(report.error);
  return report.ok() ? done : report.bad_input ? bad_input : failed;
}

ExitStatus run_tune(const Invocation& invocation, const Session& session) {
  ProgressBar bar;
  TuneOptions options = search_of(invocation, bar);
  for (const std::string& each : invocation.all("config")) {
    if (each.find('=') == std::string::npos)
      throw InputError("--config " + each +
                       ": write NAME=VALUE, and repeat the option for each parameter");
  }
  options.config = invocation.definitions("config");
  options.within = invocation.share("within");
  const TuneReport report =
      tune(session, project_of(invocation), destinations_of(invocation), options);
  bar.wipe();
  complain_of(errors_of(report.results));
  write_outputs(invocation, report.results);
  print(invocation, report);
  complain(report.error);
  return report.bad_input ? bad_input : report.ok() ? done : failed;
}

ExitStatus run_space(const Invocation& invocation) {
  ProgressBar bar;
  const std::vector<SpaceInfo> found =
      spaces(Session(), project_of(invocation), destinations_of(invocation),
             {invocation.duration("time").value_or(Seconds(0)), bar.callback()});
  bar.wipe();
  print(invocation, found);
  return done;
}

ExitStatus run_report(const Invocation& invocation) {
  const std::string file = invocation.text("output").value_or("ktune-report.html");
  check_results_file(file);
  const std::vector<TuneResult> results = history(Session(), project_of(invocation));
  if (results.empty()) throw InputError("there is nothing to report; `ktune tune` comes first");
  print(invocation, WrittenResults{write_results(results, file), results.size()});
  return done;
}

ExitStatus run_run(const Invocation& invocation) {
  explain_crashes(
      invocation.operands.front() +
          ": the kernel crashed. Is each buffer's `count` as large as the kernel needs?",
      invocation.json());
  print(invocation, run(Jit::session(), project_of(invocation),
                        invocation.text("device").value_or(""), invocation.definitions("size")));
  return done;
}

ExitStatus run_show(const Invocation& invocation) {
  std::vector<Record> records = current_records(Session(), project_of(invocation));
  std::ranges::stable_sort(records, {}, [](const Record& record) {
    return std::tuple(record.source, record.kernel, to_string(record.variant), record.model,
                      record.size.range.total());
  });
  print(invocation, records);
  return done;
}

ExitStatus run_inspect(const Invocation& invocation) {
  const std::vector<SourceInfo> sources =
      inspect(session_for(invocation), project_of(invocation), destinations_of(invocation));
  print(invocation, sources);
  return complain_of(errors_of(sources)) ? failed : done;
}

ExitStatus run_init(const Invocation& invocation) {
  Project project = project_of(invocation);
  if (project.paths.empty()) project.paths.emplace_back(".");
  const std::string path = (project.paths.front() / "ktune.toml").lexically_normal();
  const bool only_print = invocation.has("print");
  if (!only_print && std::filesystem::exists(path)) {
    throw InputError(path + " exists already; --print shows a new one without writing it");
  }
  const WrittenManifest manifest{only_print ? "" : path, draft_manifest(Session(), project)};
  if (!only_print && !(std::ofstream(path) << manifest.text << std::flush))
    throw Error("cannot write " + path);
  print(invocation, manifest);
  return done;
}

ExitStatus run_explain(const Invocation& invocation) {
  print(invocation,
        explain(session_for(invocation), project_of(invocation), destinations_of(invocation)));
  return done;
}

}  // namespace

std::vector<Command> kernel_commands() {
  const Options places = device_options + target_option;
  const Options selection = kernel_option + source_options + precision_option;
  const Options one_device{{"device,d", "SEL", device_options.front().help}};
  return {
      {"build", "PATH...", "Compile the kernels' default and tuned configurations into the cache.",
       places + selection + jobs_option + mpi_option +
           Options{
               {"check", "",
                "Compile nothing, and fail unless all that is needed is in a bundle or the cache."},
               {"tune", "",
                "Also tune each size that has no record yet. The options below apply."}} +
           search_options,
       anywhere<run_build>},
      {"tune", "PATH...",
       "Search for each kernel's fastest configuration, and record it for the device.",
       device_options + selection + jobs_option + mpi_option + search_options +
           Options{
               {"vary", "NAME",
                "This parameter changes the result, so tune each of its values on its own.", true},
               {"within", "SHARE",
                "Record the fewest configurations that are this near, such as 2%, to the best at "
                "every size."},
               {"config", "NAME=VALUE",
                "In place of a search, check this configuration and record it. The rest have their "
                "defaults.",
                true}},
       anywhere<run_tune>},
      {"space", "PATH...", "Count the configurations that a search would choose from.",
       one_device + selection +
           Options{{"time", "TIME", "Give up listing a space after this long. Default: 30s."}},
       run_space},
      {"report", "[PATH...]",
       "Write the stored searches as an HTML report: all, or those of the sources at PATH.",
       selection +
           Options{{"output,o", "FILE",
                    "Default: ktune-report.html. A .csv or .json (T4) file gets the trials."}},
       run_report},
      {"run", "PATH",
       "Launch one kernel or step as an application would, and print its configuration and time.",
       one_device + selection +
           Options{{"size", "NAME=N", "Change a named size. Default: the first of `sizes`.", true}},
       run_run},
      {"show", "[PATH...]",
       "Show the tuning records: all, or those that fit the sources at PATH as they are now.",
       selection, run_show},
      {"inspect", "PATH...",
       "Show the kernels' signatures and, for a device or target, their resources.",
       one_device + target_option + selection + jobs_option, run_inspect},
      {"init", "[DIR]", "Write a first ktune.toml for the kernels in a folder.",
       source_options + Options{{"print", "", "Print it and write nothing."}}, run_init},
      {"explain", "PATH...",
       "Say where each binary is found, or what differs from the nearest entry.",
       places + selection, run_explain},
  };
}

}  // namespace ktune::cli
