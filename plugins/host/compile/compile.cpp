#include "plugins/host/compile/compile.hpp"

#include <charconv>
#include <cstdlib>

#include "plugins/common/failure.hpp"
#include "plugins/host/compile/c_entries.hpp"
#include "plugins/host/compile/object_file.hpp"
#include "plugins/host/compile/options.hpp"
#include "plugins/host/compile/prelude.hpp"
#include "plugins/host/compile/rewriter.hpp"
#include "plugins/host/compile/system_files.hpp"
#include "plugins/host/target.hpp"

namespace ktune::plugin::host {
namespace {

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Compiler installed_compiler() {
  if (std::optional<Compiler> compiler = Compiler::find()) return *compiler;
  const char* chosen = std::getenv("KTUNE_CXX");
  throw Failure(
      KTUNE_ERROR_UNAVAILABLE,
      chosen != nullptr && *chosen != '\0'
          ? "no C++ compiler: KTUNE_CXX names " + std::string(chosen) + ", which is not a program"
          : "no C++ compiler: install g++ or clang++, or name one in KTUNE_CXX");
}

/// The steps from one request to its binary.
class Build {
 public:
  explicit Build(const ktune_compile_request& request)
      : request_(request),
        target_(find_target(request.target)),
        options_(Options::from(request)),
        workspace_(installed_compiler()),
        clang_(workspace_.compiler_is_clang()),
        gpu_(is_gpu_language(request.language)),
        c_(request.language == KTUNE_LANGUAGE_C),
        openmp_(!gpu_ && (may_mention(request, "omp ") || may_mention(request, "omp.h") ||
                          may_mention(request, "_OPENMP"))) {
    for (std::size_t i = 0; i < request.entry_count; ++i) {
      entries_.emplace_back(request.entries[i]->name);
    }
  }

  Compiled run() {
    write_source();
    compile_object();
    if (!link()) {
      log_ = "warning: the compiler has no OpenMP library, so the function runs on one core\n";
      openmp_ = false;
      compile_object();
      link();
    }
    const std::string shared_object = workspace_.read("kernel.so");
    const Binary binary{shared_object, target_.name,
                        gpu_ ? read_facts() : std::vector<KernelFacts>(entries_.size())};
    return {binary.pack(), log_, binary.kernels,
            system_files(workspace_.read("kernel.d"), request_)};
  }

 private:
  void write_source() const {
    std::string text = write_prelude(workspace_, request_) + "#line 1 \"<options>\"\n" +
                       options_.macros + "#line 1 \"<source>\"\n" + request_.source + "\n\n";
    for (std::size_t i = 0; i < entries_.size() && !c_; ++i) {
      text += "#line 1 \"<entries>\"\n";
      text += gpu_ ? "__KTUNE_KERNEL(" : "__KTUNE_FUNCTION(";
      text += entry_symbol(i) + ", " + entries_[i] + ")\n";
    }
    workspace_.write("source", text);
  }

  Words code_options() const {
    Words words = {target_.option,
                   "-O3",
                   "-fPIC",
                   "-pipe",
                   "-fvisibility=hidden",
                   "-fno-math-errno",
                   "-ffp-contract=fast",
                   "-fdebug-prefix-map=/proc/self/cwd=."};
    if (clang_) {
      words = words + Words{"-Qunused-arguments", "-Wno-pass-failed", "-Wno-register"};
    } else {
      // Otherwise the dynamic loader merges the static variables of templates across modules.
      words.emplace_back("-fno-gnu-unique");
    }
    if (openmp_) words.emplace_back("-fopenmp");
    if (gpu_) return words + gpu_options() + options_.compile;
    if (c_) words.emplace_back("-Werror=implicit-function-declaration");
    words.emplace_back(c_ ? "-std=gnu17" : "-std=gnu++20");
    return words + options_.compile;
  }

  Words gpu_options() const {
    // GPU code reads memory as other types as a matter of course.
    Words words = {"-std=c++17",           "-fno-strict-aliasing",     "-ffunction-sections",
                   "-fdata-sections",      "-fstack-clash-protection", "-fstack-usage",
                   "-fno-stack-protector", "-U_FORTIFY_SOURCE"};
    if (clang_) return words;
    // A kernel is then compiled only where it is inlined, in the loop over threads.
    words = words + Words{"-fwhole-program", "-ftrack-macro-expansion=0"};
#ifdef __x86_64__
    // Before glibc 2.39, __tls_get_addr can stay slow once another module is loaded or released.
    words.emplace_back("-mtls-dialect=gnu2");
#endif
    return words;
  }

  Words source_options() const {
    Words words = {"-I.", "-isystem", Workspace::path("include")};
    for (std::size_t i = 0; i < request_.include_folder_count; ++i) {
      words.push_back(std::string("-I") + request_.include_folders[i]);
    }
    return words + Words{"-MD",
                         "-MF",
                         Workspace::path("kernel.d"),
                         "-x",
                         c_ ? "c" : "c++",
                         Workspace::path("source")};
  }

  void step(const Words& arguments) {
    const Outcome outcome = workspace_.run(arguments);
    log_ += outcome.output;
    if (outcome.succeeded) return;
    const bool unknown = log_.find("-march=") != std::string::npos ||
                         log_.find("unknown target CPU") != std::string::npos;
    throw Failure(unknown && log_.find(target_.name) != std::string::npos
                      ? KTUNE_ERROR_UNKNOWN_TARGET
                      : KTUNE_ERROR_COMPILE,
                  log_);
  }

  void compile_object() {
    Words input = source_options();
    if (c_ || gpu_) {
      step(code_options() + input + Words{"-E", "-o", Workspace::path("kernel.i")});
      const std::string text = workspace_.read("kernel.i");
      workspace_.write("kernel.i",
                       c_ ? text + c_entries(text, entries_) : rewrite_gpu_source(text));
      input = {"-x", c_ ? "cpp-output" : "c++-cpp-output", Workspace::path("kernel.i")};
    }
    step(code_options() + input + Words{"-c", "-o", Workspace::path("kernel.o")});
  }

  /// False if all that is missing is Clang's OpenMP library, which is a package of its own.
  bool link() {
    Words words = {"-shared", "-Wl,--no-undefined,--as-needed", Workspace::path("kernel.o"), "-o",
                   Workspace::path("kernel.so")};
    if (openmp_) words.emplace_back("-fopenmp");
    const Outcome outcome = workspace_.run(words + options_.link);
    if (!outcome.succeeded && openmp_ && outcome.output.find("-lomp") != std::string::npos) {
      return false;
    }
    log_ += outcome.output;
    if (!outcome.succeeded) throw Failure(KTUNE_ERROR_COMPILE, log_);
    return true;
  }

  /// Each line of the compiler's report is a function, its frame's size, and a remark.
  void check_stack_usage() const {
    const std::string report = workspace_.read("kernel.su");
    for (std::size_t at = 0; (at = report.find('\t', at)) != std::string::npos;) {
      std::size_t bytes = 0;
      std::from_chars(&report[++at], report.data() + report.size(), bytes);
      if (bytes > max_frame_bytes) exceed("a thread", bytes, "local", max_frame_bytes);
    }
  }

  std::vector<KernelFacts> read_facts() const {
    check_stack_usage();
    const std::string bytes = workspace_.read("kernel.o");
    const ObjectFile object(bytes);
    std::vector<KernelFacts> kernels;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      kernels.push_back(object.facts(entry_symbol(i)));
      const auto shared = static_cast<std::size_t>(kernels.back().shared_bytes);
      if (shared > max_shared_bytes) exceed(entries_[i], shared, "shared", max_shared_bytes);
    }
    return kernels;
  }

  [[noreturn]] void exceed(const std::string& user, std::size_t bytes, const char* kind,
                           std::size_t limit) const {
    throw Failure(KTUNE_ERROR_COMPILE, log_ + "error: " + user + " uses " + std::to_string(bytes) +
                                           " bytes of " + kind + " memory, and the limit is " +
                                           std::to_string(limit) + "\n");
  }

  const ktune_compile_request& request_;
  const Target& target_;
  Options options_;
  Workspace workspace_;
  bool clang_, gpu_, c_, openmp_;
  std::vector<std::string> entries_;
  std::string log_;
};

}  // namespace

Compiled compile(const ktune_compile_request& request) {
  if (!is_gpu_language(request.language) && request.language != KTUNE_LANGUAGE_C &&
      request.language != KTUNE_LANGUAGE_CXX) {
    throw Failure(KTUNE_ERROR_UNSUPPORTED, "the host back end compiles C, C++, CUDA and HIP");
  }
  return Build(request).run();
}

}  // namespace ktune::plugin::host
