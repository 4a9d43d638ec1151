#include "plugins/host/compile/options.hpp"

#include <algorithm>

#include "plugins/common/options.hpp"

namespace ktune::plugin::host {
namespace {

bool starts_with_any(std::string_view option, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return option.starts_with(prefix); });
}

void check(const std::string& option) {
  if (option.starts_with("-m")) {
    if (option.ends_with("=native") ||
        !starts_with_any(option, {"-mtune=", "-mno-", "-mprefer-vector-width=", "-mrecip"})) {
      refuse_option(option, "the target says which instructions to use, as in host:native");
    }
    return;
  }
  if (starts_with_any(option,
                      {"-fprofile", "-fauto-profile", "-fmodule", "-fuse-ld", "-gsplit-dwarf"}) ||
      option.find('/') != std::string::npos) {
    refuse_option(option, "it involves files that the cache does not know");
  }
  if (starts_with_any(option, {"-flto", "-fsyntax-only", "-fvisibility=", "-fgnu-unique"})) {
    refuse_option(option, "the result could not be loaded safely");
  }
  if (option != "-w" && !starts_with_any(option, {"-O", "-f", "-g", "-W", "-l",
                                                  "-std=", "--param=", "-pedantic", "-pthread"})) {
    refuse_option(
        option,
        "the host back end takes -O, -f, -g, -W, -w, -l, -D, -U, -std= and --param= options");
  }
}

std::string directive(const std::string& option) {
  std::string macro = option.substr(2);
  if (option.starts_with("-U")) return "#undef " + macro + "\n";
  const std::size_t equals = macro.find('=');
  if (equals == std::string::npos) return "#define " + macro + " 1\n";
  macro[equals] = ' ';
  return "#define " + macro + "\n";
}

/// One list of options serves all languages, and the prelude needs C++17.
bool standard_applies(const std::string& option, bool is_c) {
  const std::size_t pluses = option.find("++");
  if (pluses == std::string::npos) return is_c;
  return !is_c && !starts_with_any(option.substr(pluses + 2), {"98", "03", "0x", "11", "14", "1y"});
}

}  // namespace

Options Options::from(const ktune_compile_request& request) {
  refuse_file_options(request, clang_file_options);
  Options options;
  if (request.fast_math != 0) options.compile.emplace_back("-ffast-math");
  if (has_explicit_fma(request)) {
    options.compile.emplace_back("-ffp-contract=off");
    options.macros = "#define __KTUNE_FMA__ (__FP_FAST_FMA || __FMA__ || __ARM_FEATURE_FMA)\n";
  }
  for (std::size_t i = 0; i < request.option_count; ++i) {
    std::string option = request.options[i];
    if ((option == "-D" || option == "-U") && i + 1 < request.option_count) {
      option += request.options[++i];
    }
    if (starts_with_any(option, {"-D", "-U"})) {
      options.macros += directive(option);
      continue;
    }
    check(option);
    if (option.starts_with("-std=") &&
        !standard_applies(option, request.language == KTUNE_LANGUAGE_C)) {
      continue;
    }
    if (!option.starts_with("-l")) options.compile.push_back(option);
    // No others: linking with -ffast-math makes the whole application flush denormals to zero.
    if (starts_with_any(option, {"-l", "-fsanitize", "-fopenmp", "-pthread"})) {
      options.link.push_back(option);
    }
  }
  return options;
}

}  // namespace ktune::plugin::host
