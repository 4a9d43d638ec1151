#include "plugins/host/compile/compile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "plugins/common/chosen_compiler.hpp"
#include "plugins/common/failure.hpp"
#include "plugins/common/library.hpp"
#include "plugins/common/tools/system_files.hpp"
#include "plugins/host/compile/c_entries.hpp"
#include "plugins/host/compile/object_file.hpp"
#include "plugins/host/compile/options.hpp"
#include "plugins/host/compile/prelude.hpp"
#include "plugins/host/target.hpp"

namespace ktune::plugin::host {
namespace {

constexpr std::string_view no_loops_option = "-fno-thread-loops";

bool asks_for_sanitizer(const std::string& option) {
  return option.starts_with("-fsanitize=") && option.find("address") != std::string::npos;
}

Compiler installed_compiler() {
  if (std::optional<Compiler> compiler = find_compiler()) return *compiler;
  const std::string chosen = environment("KTUNE_CXX");
  throw Failure(KTUNE_ERROR_UNAVAILABLE,
                chosen.empty()
                    ? "no C++ compiler: install g++ or clang++, or name one in KTUNE_CXX"
                    : "no C++ compiler: KTUNE_CXX names " + chosen + ", which is not a program");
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
                          may_mention(request, "_OPENMP"))),
        sanitized_(std::ranges::any_of(options_.compile, asks_for_sanitizer)),
        split_(std::erase(options_.compile, no_loops_option) == 0) {
    for (std::size_t i = 0; i < request.entry_count; ++i) {
      entries_.push_back(completed(request.entries[i]));
    }
  }

  Compiled run() {
    const std::string prelude = write_prelude(workspace_, request_);
    compile_object(prelude);
    if (!link()) {
      log_ = "warning: the compiler has no OpenMP library, so the function runs on one core\n";
      openmp_ = false;
      compile_object(prelude);
      link();
    }
    const std::string shared_object = workspace_.read("kernel.so");
    const Binary binary{shared_object, target_.name,
                        gpu_ ? read_facts() : std::vector<KernelFacts>(entries_.size())};
    return {binary.pack(), log_, binary.kernels,
            files_in_rule(workspace_.read("kernel.d"), request_) +
                linked_files(workspace_.read("kernel.map"), options_.link)};
  }

  Environment describe() const {
    workspace_.write("source", "");
    Environment described = workspace_.ask_preprocessor(
        code_options() + Strings{"-E", "-dM", "-v", "-x", c_ ? "c" : "c++",
                                 Workspace::path("source"), "-o", Workspace::path("macros")});
    if (gpu_) describe_prelude(request_.language, options_.macros, described);
    if (!gpu_) described.predefines += options_.macros;
    return described;
  }

 private:
  Strings code_options() const {
    Strings words = {target_.option,
                     "-O3",
                     "-fPIC",
                     "-pipe",
                     "-fvisibility=hidden",
                     "-fno-math-errno",
                     "-ffp-contract=fast",
                     "-fdebug-prefix-map=/proc/self/cwd=."};
    if (clang_) {
      words = words + Strings{"-Qunused-arguments", "-Wno-pass-failed", "-Wno-register"};
    } else {
      // Otherwise the dynamic loader merges the static variables of templates across modules.
      words.emplace_back("-fno-gnu-unique");
    }
    if (openmp_) words.emplace_back("-fopenmp");
    if (sanitized_) words = words + sanitizer_options();
    if (gpu_) return words + gpu_options() + options_.compile;
    if (c_) words.emplace_back("-Werror=implicit-function-declaration");
    words.emplace_back(c_ ? "-std=gnu17" : "-std=gnu++20");
    return words + options_.compile;
  }

  Strings sanitizer_options() const {
    // With inlining, a report may give the line of the caller. A frame that is moved off the stack
    // would be lost when fibers change over.
    Strings words = {
        "-O0", "-gdwarf-4", "-g", "-fno-omit-frame-pointer",
        clang_ ? "-fsanitize-address-use-after-return=never" : "--param=asan-use-after-return=0"};
    // AddressSanitizer does not guard thread-local arrays, and so not shared memory.
    if (gpu_) words.emplace_back(clang_ ? "-fsanitize=array-bounds" : "-fsanitize=bounds");
    return words;
  }

  Strings gpu_options() const {
    // GPU code reads memory as other types as a matter of course.
    Strings words = {"-std=c++17",           "-fno-strict-aliasing",     "-ffunction-sections",
                     "-fdata-sections",      "-fstack-clash-protection", "-fstack-usage",
                     "-fno-stack-protector", "-U_FORTIFY_SOURCE",        "-fno-trapping-math"};
    if (clang_) return words;
    // A kernel is then compiled only where it is inlined, in the loop over threads.
    words = words + Strings{"-fwhole-program", "-ftrack-macro-expansion=0"};
    // A stencil has many pairs of pointers to tell apart, and the ends of rows are not worth
    // compiling a second vector loop for.
    words = words + Strings{"--param=vect-max-version-for-alias-checks=64",
                            "--param=vect-epilogues-nomask=0"};
    // GCC 12 and 13 can reorder a thread's accesses through a pointer when they split such a loop.
    words = words + Strings{"-fno-tree-loop-distribution", "-fno-tree-loop-distribute-patterns"};
#ifdef __x86_64__
    // Before glibc 2.39, __tls_get_addr can stay slow once another module is loaded or released.
    words.emplace_back("-mtls-dialect=gnu2");
#endif
    return words;
  }

  Strings source_options() const {
    Strings words = {"-I.", "-isystem", Workspace::path("include")};
    for (std::size_t i = 0; i < request_.include_folder_count; ++i) {
      words.push_back(std::string("-I") + request_.include_folders[i]);
    }
    return words + Strings{"-MD",
                           "-MF",
                           Workspace::path("kernel.d"),
                           "-x",
                           c_ ? "c" : "c++",
                           Workspace::path("source")};
  }

  void step(const Strings& arguments) {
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

  /// Writes the text, and returns the arguments that compile it.
  Strings command_for(const std::string& text) const {
    workspace_.write("source", text);
    return code_options() + source_options() + Strings{"-c", "-o", Workspace::path("kernel.o")};
  }

  void compile_object(const std::string& prelude) {
    if (gpu_) return compile_kernels(prelude + request_.source);
    std::string text = prelude + "#line 1 \"<options>\"\n" + options_.macros +
                       "#line 1 \"<source>\"\n" + request_.source + "\n\n";
    if (c_) return compile_c(text);
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      text += fmt::format("#line 1 \"<entries>\"\n__KTUNE_FUNCTION({}, {})\n", entry_symbol(i),
                          entries_[i].name);
    }
    step(command_for(text));
  }

  void compile_c(const std::string& text) {
    workspace_.write("source", text);
    const std::string preprocessed = Workspace::path("kernel.i");
    step(code_options() + source_options() + Strings{"-E", "-o", preprocessed});
    workspace_.write("kernel.i", workspace_.read("kernel.i") + c_entries(entries_));
    step(code_options() +
         Strings{"-x", "cpp-output", preprocessed, "-c", "-o", Workspace::path("kernel.o")});
  }

  /// As loops over threads where the front end has made them, and else as they are written.
  void compile_kernels(const std::string& source) {
    const auto has_loops = [](const ktune_entry& entry) { return *entry.loops_obstacle == '\0'; };
    const auto entries = [&](bool as_loops) {
      std::string text = "\n# 1 \"<entries>\"\n";
      for (std::size_t i = 0; i < entries_.size(); ++i) {
        text += fmt::format("__KTUNE_EXPORT constexpr auto {} = ", entry_symbol(i));
        text += as_loops && has_loops(entries_[i])
                    ? fmt::format("__ktune_split_{};\n", i)
                    : fmt::format("::__ktune::__kernel<__ktune_kernel_{}>();\n", i);
      }
      return text;
    };
    std::string obstacle = sanitized_ ? "it is built for AddressSanitizer"
                           : !split_  ? std::string(no_loops_option) + " is given"
                                      : "";
    const bool is_tried = obstacle.empty() && std::ranges::any_of(entries_, has_loops);
    if (is_tried) obstacle = try_loops(source + request_.loops + entries(true));
    if (!is_tried || !obstacle.empty()) step(command_for(source + entries(false)));
    for (const ktune_entry& entry : entries_) {
      const std::string reason = has_loops(entry) ? obstacle : entry.loops_obstacle;
      log_ += reason.empty()
                  ? fmt::format("note: {} runs as loops over threads\n", entry.name)
                  : fmt::format("note: {} runs {}, because {}\n", entry.name,
                                entry.cooperates != 0 ? "on fibers" : "thread by thread", reason);
    }
  }

  /// Says why the object file cannot be used, or nothing if it can.
  std::string try_loops(const std::string& text) {
    const Outcome outcome = workspace_.run(command_for(text));
    if (!outcome.succeeded) {
      const std::size_t error = std::min(outcome.output.find("error: "), outcome.output.size());
      return "the source's loops do not compile (" +
             outcome.output.substr(error, outcome.output.find('\n', error) - error) + ")";
    }
    if (largest_frame() > max_frame_bytes) return "a block's variables are too large";
    log_ += outcome.output;
    return {};
  }

  /// False if all that is missing is Clang's OpenMP library, which is a package of its own.
  bool link() {
    Strings words = {"-shared", "-Wl,--as-needed", Workspace::path("kernel.o"), "-o",
                     Workspace::path("kernel.so")};
    // Clang leaves AddressSanitizer's functions to the program.
    if (!(sanitized_ && clang_)) words.emplace_back("-Wl,--no-undefined");
    if (openmp_) words.emplace_back("-fopenmp");
    // Reading the standard libraries is two thirds of a small kernel's link.
    if (options_.link.empty() && ObjectFile(workspace_.read("kernel.o")).stands_alone()) {
      words.emplace_back("-nostdlib");
    }
    if (!options_.link.empty()) words.push_back("-Wl,-Map=" + Workspace::path("kernel.map"));
    const Outcome outcome = workspace_.run(words + options_.link);
    if (!outcome.succeeded && openmp_ && outcome.output.find("-lomp") != std::string::npos) {
      return false;
    }
    log_ += outcome.output;
    if (!outcome.succeeded) throw Failure(KTUNE_ERROR_COMPILE, log_);
    return true;
  }

  /// Each line of the compiler's report is a function, its frame's size, and a remark.
  std::size_t largest_frame() const {
    const std::string report = workspace_.read("kernel.su");
    std::size_t largest = 0;
    for (std::size_t at = 0; (at = report.find('\t', at)) != std::string::npos;) {
      std::size_t bytes = 0;
      std::from_chars(&report[++at], report.data() + report.size(), bytes);
      largest = std::max(largest, bytes);
    }
    return largest;
  }

  std::vector<KernelFacts> read_facts() const {
    if (const std::size_t frame = largest_frame(); frame > max_frame_bytes) {
      exceed("a thread", frame, "local", max_frame_bytes);
    }
    const std::string bytes = workspace_.read("kernel.o");
    const ObjectFile object(bytes);
    std::vector<KernelFacts> kernels;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      kernels.push_back(object.facts(entry_symbol(i)));
      if (const std::uint32_t bound = entries_[i].max_threads; bound != 0)
        kernels.back().max_threads = std::min(bound, max_block_threads);
      const auto shared = static_cast<std::size_t>(kernels.back().shared_bytes);
      if (shared > max_shared_bytes) exceed(entries_[i].name, shared, "shared", max_shared_bytes);
    }
    return kernels;
  }

  [[noreturn]] void exceed(const std::string& user, std::size_t bytes, const char* kind,
                           std::size_t limit) const {
    throw Failure(KTUNE_ERROR_COMPILE,
                  fmt::format("{}error: {} uses {} bytes of {} memory, and the limit is {}\n", log_,
                              user, bytes, kind, limit));
  }

  const ktune_compile_request& request_;
  const Target& target_;
  Options options_;
  Workspace workspace_;
  bool clang_, gpu_, c_, openmp_, sanitized_, split_;
  std::vector<ktune_entry> entries_;
  std::string log_;
};

}  // namespace

std::optional<Compiler> find_compiler() {
  return Compiler::find(environment("KTUNE_CXX"), {"c++", "g++", "clang++"});
}

Environment describe_environment(const ktune_compile_request& request) {
  return with_chosen_compiler(
      "KTUNE_CXX", +[](const ktune_compile_request& given) { return Build(given).describe(); },
      request);
}

Compiled compile(const ktune_compile_request& request) {
  if (!is_gpu_language(request.language) && request.language != KTUNE_LANGUAGE_C &&
      request.language != KTUNE_LANGUAGE_CXX) {
    throw Failure(KTUNE_ERROR_UNSUPPORTED, "the host back end compiles C, C++, CUDA and HIP");
  }
  const bool is_lowered =
      request.loops != nullptr &&
      (request.entry_count == 0 || completed(request.entries[0]).loops_obstacle != nullptr);
  if (is_gpu_language(request.language) && !is_lowered)
    throw Failure(KTUNE_ERROR_INVALID,
                  "the host back end takes CUDA and HIP only once they are lowered");
  return with_chosen_compiler(
      "KTUNE_CXX", +[](const ktune_compile_request& given) { return Build(given).run(); }, request);
}

}  // namespace ktune::plugin::host
