#include "plugins/common/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plugins/common/failure.hpp"

namespace ktune::plugin {
namespace {

bool begins_a_word(std::string_view start, std::string_view option) {
  for (std::size_t at = 0; (at = option.find(start, at)) != std::string_view::npos; ++at) {
    if (at == 0 || std::string_view("=, ").find(option[at - 1]) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

void refuse_file_options(const ktune_compile_request& request,
                         std::span<const std::string_view> file_options) {
  for (const std::string_view option : std::span(request.options, request.option_count)) {
    if (std::ranges::any_of(option, [](unsigned char letter) { return letter < ' '; })) {
      refuse_option(option, "it holds a control character: give each option separately");
    }
    if (option.starts_with("-D")) continue;
    const auto is_in_option = [&](std::string_view start) { return begins_a_word(start, option); };
    if (option.find("..") != std::string_view::npos || is_in_option("@") ||
        std::ranges::any_of(file_options, is_in_option)) {
      refuse_option(option, "it can make the compiler use files that the cache cannot see");
    }
  }
}

bool has_explicit_fma(const ktune_compile_request& request) {
  return request.explicit_fma != 0 &&
         std::ranges::none_of(std::span(request.options, request.option_count),
                              [](std::string_view option) {
                                return option.starts_with("-ffp-contract=") ||
                                       option == "-ffast-math" || option == "-Ofast";
                              });
}

void refuse_option(std::string_view option, std::string_view reason) {
  throw Failure(KTUNE_ERROR_COMPILE,
                fmt::format("the option \"{}\" is refused: {}", option, reason));
}

}  // namespace ktune::plugin
