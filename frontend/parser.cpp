#include "frontend/parser.hpp"

#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include "core/runtime/device/backend.hpp"
#include "frontend/recorder.hpp"

namespace ktune::detail::frontend {
namespace {

/// It includes the prelude and the preamble, and is what a precompiled header is made of.
constexpr std::string_view start_path = "/ktune-unit/.start";
constexpr std::string_view start_text = "#include <.prelude>\n#include \".preamble\"\n";

/// One run of Clang.
struct Run {
  const InspectRequest& request;
  const Setup& setup;
  const Files& files;
  const Parser::Reader& read;
  Trace trace;
  std::string writes;  ///< A precompiled header.
  std::string loads;
  bool has_read = false;
};

void execute(Run& run) {
  Recorder recorder(run.request, run.trace);
  Invocation invocation{run.request.unit, run.setup, run.files, recorder};
  if (!run.writes.empty()) invocation.input = start_path;
  if (run.loads.empty() && run.writes.empty()) invocation.first_header = start_path;
  invocation.loads = run.loads;
  invocation.writes = run.writes;
  invocation.start = [&](clang::CompilerInstance& compiler) {
    // OpenCL C reserves long long for 128 bits, but sources that use it mean 64.
    if (run.request.translates)
      compiler.getTarget().LongLongWidth = compiler.getTarget().LongLongAlign = 64;
    compiler.getPreprocessor().addPPCallbacks(recorder.callbacks(compiler.getPreprocessor()));
  };
  invocation.goes_on = [&] { return !recorder.has_stopped() && run.trace.cycle.empty(); };
  invocation.finish = [&](clang::CompilerInstance& compiler) {
    if (recorder.has_stopped()) return;
    recorder.finish(compiler.getSourceManager());
    run.read({compiler, run.request, run.trace, run.files,
              !run.loads.empty() && !run.trace.has_kernels});
    run.has_read = true;
  };
  invoke(invocation);
  // GCC goes on after this error, so with two includes in a cycle it would never end.
  if (!run.trace.cycle.empty()) {
    throw PluginFailure(KTUNE_ERROR_COMPILE, run.trace.cycle +
                                                 ": error: #include is nested more than 200 deep; "
                                                 "headers that include each other need guards");
  }
  if (!run.has_read && !recorder.has_stopped() && run.writes.empty() && run.loads.empty())
    throw Error("Clang cannot read the source: " + recorder.complaint());
}

/// Whether a file of some hundred megabytes can be written there.
bool has_room_at(const fs::path& file) {
  constexpr std::uintmax_t room = std::uintmax_t{1} << 30;
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  std::error_code unknown;
  return fs::space(file.parent_path(), unknown).available >= room && !unknown &&
         limit.rlim_cur >= room;
}

}  // namespace

const std::string* interned(std::string_view path) {
  static auto& paths = *new std::set<std::string, std::less<>>;
  const auto known = paths.find(path);
  return known != paths.end() ? &*known : &*paths.emplace(path).first;
}

Trace Parser::parse(const InspectRequest& request, const Setup& setup, const Rendering& rendering,
                    const std::string& tail, const Reader& read_preamble, const Reader& read) {
  const std::string source = rendering.rest.text() + tail;
  Files files{{std::string(start_path), start_text},
              {std::string(prelude_path), setup.prelude},
              {std::string(preamble_path), rendering.preamble.text()},
              {std::string(source_path), source}};
  for (const UnitFile& header : setup.headers)
    files.emplace(std::string(system_folder) + header.name, header.text);
  Writer key;
  key(setup, rendering.preamble.text(), request.stops_at_missing_header);
  for (const Macro& macro : request.macros) key(macro.name);
  for (std::size_t file = 1; file <= request.unit.headers.size(); ++file) {
    const UnitFile& header = request.unit.headers[file - 1];
    const auto changed = rendering.headers.find(file);
    const std::string& text =
        changed == rendering.headers.end() ? header.text : changed->second.text();
    files.emplace((fs::path(unit_folder) / header.name).lexically_normal(), text);
    if (rendering.preamble_headers.contains(file)) key(header.name, hash_bytes(text));
  }

  const Digest digest = hash_bytes(key.take());
  const bool is_again = std::exchange(last_key_, digest) == digest;
  if (!is_again || (precompiled_ && stamp_of_files(precompiled_->library_files) != stamp_))
    precompiled_.reset();
  const bool is_worth_it =
      !rendering.preamble.text().empty() && rendering.is_settled && (is_again || request.repeats);
  if (!precompiled_ && is_worth_it && has_room_at(precompiled_path_)) {
    std::error_code ignored;
    fs::remove(precompiled_path_, ignored);
    Run run{request, setup, files, read_preamble, {}, precompiled_path_};
    execute(run);
    if (!run.has_read && !run.trace.missing_header.empty()) return std::move(run.trace);
    if (run.has_read && exists(precompiled_path_)) {
      stamp_ = stamp_of_files(run.trace.library_files);
      precompiled_ = std::move(run.trace);
    }
  }
  if (precompiled_ && rendering.is_settled) {
    Run run{request, setup, files, read, *precompiled_, {}, precompiled_path_};
    execute(run);
    if (run.has_read || !run.trace.missing_header.empty()) return std::move(run.trace);
    precompiled_.reset();
  }
  Run run{request, setup, files, read};
  execute(run);
  return std::move(run.trace);
}

}  // namespace ktune::detail::frontend
