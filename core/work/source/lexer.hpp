#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ktune::detail {

/// A piece of a source that decides what the compiler reads.
struct Directive {
  enum class Kind : std::uint8_t {
    quoted_include,  ///< The "name" of an #include or __has_include.
    angled_include,  ///< The <name>.
    redefinition,    ///< The word "define" or "undef" of a directive about the macro `name`.
  };

  /// When a redefinition takes effect.
  enum class Force : std::uint8_t {
    guarded,      ///< Under an #if that tests the same name: it is a default or a limit.
    conditional,  ///< Under some other #if.
    always,
  };

  Kind kind = Kind::quoted_include;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  std::string name;
  std::int32_t file = -1;  ///< For an include, the index of the file that was found.
  Force force = Force::guarded;
};

/// What some source text names, outside comments and strings, on any branch of any #if.
struct Mentions {
  std::array<bool, 3> block{};  ///< block_size_x, _y and _z.
  bool cache_config = false;
  bool cuda_kernel = false;       ///< __global__
  bool opencl_kernel = false;     ///< __kernel or kernel
  bool computed_include = false;  ///< #include MACRO
  bool computed_test = false;     ///< __has_include(MACRO)
  std::array<bool, 3> grid{};     ///< grid_size_x, _y and _z.
};

bool has_outside_comments(std::string_view text, std::string_view part);

/// Finds the directives of normalized text, and adds what it names to `mentions`.
std::vector<Directive> lex(std::string_view text, Mentions& mentions);

/// For each directive that lex finds, the conditions of the #if and #elif that lead to it.
std::vector<std::string> conditions_of(std::string_view text);

}  // namespace ktune::detail
