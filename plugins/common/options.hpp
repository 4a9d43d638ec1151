#pragma once

#include <ktune/plugin.h>

#include <span>
#include <string_view>

namespace ktune::plugin {

/// How the options begin with which Clang reads a file from its search paths, or passes words on
/// to another of its parts.
inline constexpr std::string_view clang_file_options[] = {
    "-X",       "-Wl,",      "-Wa,",     "-Wp,",     "-include",      "--include",
    "-imacros", "--imacros", "--config", "-fplugin", "-fpass-plugin", "--hip-device-lib",
    "-load"};

/// Fails as KTUNE_ERROR_COMPILE on an option that could show the compiler a file from outside the
/// request: one with "..", "@" or a control character, or one in which any of `file_options` begins
/// a word, as in "-Xptxas=-optf=FILE".
void refuse_file_options(const ktune_compile_request& request,
                         std::span<const std::string_view> file_options);

/// Whether the request asks for it, and has no option of GCC's or Clang's that says how to fuse.
bool has_explicit_fma(const ktune_compile_request& request);

[[noreturn]] void refuse_option(std::string_view option, std::string_view reason);

}  // namespace ktune::plugin
