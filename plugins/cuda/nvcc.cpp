// Compiling with nvcc, in two steps. The PTX in between tells which symbol each entry has.
#include <fmt/format.h>

#include <filesystem>

#include "plugins/common/failure.hpp"
#include "plugins/common/gpu/rtc.hpp"
#include "plugins/common/options.hpp"
#include "plugins/common/tools/system_files.hpp"
#include "plugins/common/tools/workspace.hpp"
#include "plugins/cuda/compilers.hpp"
#include "plugins/cuda/cubin.hpp"
#include "plugins/cuda/headers.hpp"
#include "plugins/cuda/installation.hpp"

namespace ktune::plugin::cuda {
namespace {

/// nvcc includes this header ahead of everything, so its guard is defined until the macros that it
/// tests are.
constexpr const char* runtime_guard = "-D__CUDA_RUNTIME_H__";
constexpr const char* runtime_include = "#undef __CUDA_RUNTIME_H__\n#include <cuda_runtime.h>\n";

/// These run other programs, read or write other files, or choose another product.
constexpr std::string_view refused_options =
    "-ccbin --compiler-bindir -Xcompiler --compiler-options -Xcicc -Xcudafe -Xfatbin -Xnvlink "
    "-Xarchive -arbin -ldir --libdevice-directory -o --output-file -odir --output-directory -run "
    "--run -keep-dir --keep-dir -time --time -gencode --generate-code -code --gpu-code "
    "-forward-unknown-opts --forward-unknown-opts -forward-unknown-to-host-compiler "
    "--forward-unknown-to-host-compiler -noprof --dont-use-profile -target-dir --target-directory";
/// NVRTC's, for what nvcc does anyway.
constexpr std::string_view idle_options =
    "-default-device --device-as-default-execution-space -no-cache --no-cache -device-int128 "
    "--device-int128 -device-float128 --device-float128 -minimal --minimal";

bool is_among(std::string_view option, std::string_view names) {
  return std::ranges::count(split(names, " "), option.substr(0, option.find('='))) != 0;
}

/// nvcc hands its arguments to a shell.
bool is_safe_for_shell(std::string_view word) {
  return word.find_first_of("$`\"'\\;&|<>(){}*?[]!#~ \t\n") == std::string_view::npos;
}

Compiler installed_nvcc(const ktune_compile_request& request, const Compiler& host) {
  if (request.compiler_path != nullptr && *request.compiler_path != '\0')
    return {request.compiler_path, host.search_path};
  const gpu::SecondCompiler found = find_nvcc(Architecture(request.target));
  if (found.path.empty())
    throw Failure(KTUNE_ERROR_UNAVAILABLE, "there is no nvcc: " + found.remedy);
  return {found.path, host.search_path};
}

Compiler installed_host_compiler() {
  if (std::optional<Compiler> found = find_host_compiler()) return *found;
  throw Failure(KTUNE_ERROR_UNAVAILABLE, "nvcc needs g++: install it, or name one in NVCC_CCBIN");
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
}

/// nvcc puts the current folder into line information, and a hash of the source's path into the
/// names of what is private to it. A worker's folder has a random name.
void drop_traces_of_folder(std::string& ptx) {
  replace_all(ptx, std::filesystem::current_path().string() + '/', "");
  constexpr std::size_t digits = 8;
  for (const std::string_view prefix : {"_GLOBAL__N__", "_INTERNAL_", "__nv_static_"}) {
    for (std::size_t at = 0; (at = ptx.find(prefix, at)) != std::string::npos;) {
      at += prefix.size();
      if (ptx.find_first_not_of("0123456789abcdef", at) == at + digits)
        ptx.replace(at, digits, digits, '0');
    }
  }
}

/// Takes the entries' pointers out of the PTX, and gives the symbols that they held.
Strings take_symbols(std::string& ptx, const ktune_compile_request& request) {
  Strings symbols(request.entry_count);
  const std::string first = gpu::pointer_name(0);
  const std::string stem = ' ' + first.substr(0, first.size() - 1);
  std::string kept;
  std::size_t copied = 0;
  for (std::size_t at = 0; (at = ptx.find(stem, copied)) != std::string::npos;) {
    const std::size_t begin = ptx.rfind('\n', at) + 1;
    const std::size_t end = std::min(ptx.find('\n', at), ptx.size());
    const Strings words = split(ptx.substr(at + stem.size(), end - at - stem.size()), " =;");
    if (words.size() == 2) symbols.at(std::stoul(words[0])) = words[1];
    // Debugging information refers to them.
    kept.append(ptx, copied, (contains(ptx.substr(0, 1024), ", debug") ? end : begin) - copied);
    copied = end;
  }
  ptx = kept.append(ptx, copied);
  return symbols;
}

class Nvcc {
 public:
  explicit Nvcc(const ktune_compile_request& request)
      : request_(request),
        architecture_(request.target),
        host_(installed_host_compiler()),
        workspace_(installed_nvcc(request, host_)),
        options_(common_options(request)) {
    for (const std::string_view option : std::span(request.options, request.option_count)) {
      if (is_among(option, refused_options))
        refuse_option(option, "it would make nvcc use or make what the cache cannot see");
    }
    std::erase_if(options_,
                  [](const std::string& option) { return is_among(option, idle_options); });
    for (std::string& option : options_) {
      // The user's folders may have any name, so nvcc reaches them through links.
      if (option.starts_with("-I/")) {
        const std::string link =
            Workspace::path(fmt::format("folder{}", &option - options_.data()));
        std::filesystem::create_directory_symlink(option.substr(2), link);
        option = "-I" + link;
      }
      if (!is_safe_for_shell(option)) refuse_option(option, "nvcc would hand it to a shell");
    }
    // Neither changes what a source means that compiles without it.
    options_ =
        options_ +
        Strings{
            "--expt-relaxed-constexpr",    "--extended-lambda",          "-ccbin", host_.program,
            "-allow-unsupported-compiler", "-Wno-deprecated-gpu-targets"};
  }

  Environment describe() const {
    workspace_.write("empty.cu", "");
    try {
      Environment described = workspace_.ask_preprocessor(
          options_ + Strings{"-E", runtime_guard, "-Xcompiler", "-dM,-v",
                             Workspace::path("empty.cu"), "-o", Workspace::path("macros")});
      described.runtime = runtime_include;
      described.prelude = prelude_for(request_.language);
      described.headers = own_headers();
      return described;
    } catch (const Failure& failure) {
      check_target(failure.what());
      throw;
    }
  }

  gpu::Compiled compile() {
    for (const auto& [name, text] : own_headers()) workspace_.write("include/" + name, text);
    workspace_.write("source.cu",
                     gpu::with_prelude(runtime_include + prelude_for(request_.language), request_) +
                         gpu::entry_pointers(request_));
    step({"-ptx", runtime_guard, "-I.", "-I" + Workspace::path("include"), "-MD", "-MF",
          Workspace::path("rule"), Workspace::path("source.cu"), "-o",
          Workspace::path("source.ptx")});
    gpu::Compiled compiled{workspace_.read("source.ptx")};
    drop_traces_of_folder(compiled.binary);
    const Strings symbols = take_symbols(compiled.binary, request_);
    if (architecture_.is_ptx) {
      compiled.binary += '\0';
    } else {
      workspace_.write("source.ptx", compiled.binary);
      step({"-cubin", Workspace::path("source.ptx"), "-o", Workspace::path("source.cubin")});
      compiled.binary = workspace_.read("source.cubin");
    }
    if (compiled.binary.size() <= 1)
      throw Failure(KTUNE_ERROR_COMPILE,
                    "with these options nvcc makes nothing that can be loaded");
    const Output output(compiled.binary, architecture_);
    for (std::size_t i = 0; i < symbols.size(); ++i) {
      const auto entry = output.kernel(symbols[i]);
      if (!entry) gpu::fail_as_no_kernel(request_.entries[i]->name);
      compiled.entries.push_back(*entry);
    }
    compiled.log = log_;
    compiled.system_files = files_in_rule(workspace_.read("rule"), request_, toolkit_folders());
    return compiled;
  }

 private:
  /// Those that nvcc searches ahead of the system's.
  Strings toolkit_folders() const {
    constexpr std::string_view header = "/cuda_runtime.h";
    for (const std::string& file : files_in_rule(workspace_.read("rule"), request_)) {
      if (!file.ends_with(header) || !std::filesystem::exists(file)) continue;
      const std::string folder = file.substr(0, file.size() - header.size());
      return {folder, folder + "/cccl"};
    }
    return {};
  }

  void check_target(const std::string& log) const {
    if (contains(log, "Unsupported gpu architecture") ||
        contains(log, "is not defined for option 'gpu-architecture'"))
      throw Failure(KTUNE_ERROR_UNKNOWN_TARGET,
                    fmt::format("this nvcc does not know {}", request_.target));
  }

  void step(const Strings& arguments) {
    const Outcome outcome = workspace_.run(options_ + arguments);
    log_ += outcome.output;
    if (outcome.succeeded) return;
    check_target(log_);
    fail_with(log_, architecture_);
  }

  const ktune_compile_request& request_;
  Architecture architecture_;
  Compiler host_;
  Workspace workspace_;
  Strings options_;
  std::string log_;
};

}  // namespace

Environment describe_nvcc(const ktune_compile_request& request) { return Nvcc(request).describe(); }

gpu::Compiled compile_with_nvcc(const ktune_compile_request& request) {
  return Nvcc(request).compile();
}

}  // namespace ktune::plugin::cuda
