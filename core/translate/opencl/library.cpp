#include "core/translate/opencl/library.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "base/text.hpp"
#include "core/translate/precision/precision.hpp"
#include "core/translate/tokens.hpp"

namespace ktune::detail::translate {
namespace {

struct LibraryFile {
  bool is_public;  ///< Whether a source may call its parts by name, unless that ends in '_'.
  std::string_view text;
};

// clang-format off
constexpr LibraryFile library_files[] = {
    {false,
#include "opencl_language.inc"
    }, {false,
#include "opencl_vectors.inc"
    }, {true,
#include "opencl_maths.inc"
    }, {true,
#include "opencl_integers.inc"
    }, {false,
#include "opencl_conversions.inc"
    }, {true,
#include "opencl_geometry.inc"
    }, {true,
#include "opencl_groups.inc"
    }};
// clang-format on

/// A part starts at a line "// Gives NAME...", or at a line "__KTUNE_CL_ANYTHING(NAME", and needs
/// the parts whose names it has in it.
struct Part {
  bool is_public = false;
  std::vector<std::string> names;
  std::string text;
};

std::vector<Part> split_library() {
  constexpr std::string_view heading = "// Gives ";
  std::vector<Part> parts;
  for (const LibraryFile& file : library_files) {
    parts.emplace_back();
    for (std::string_view rest = file.text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n') + 1);
      rest.remove_prefix(line.size());
      if (line.starts_with(heading)) {
        parts.push_back({file.is_public, split(trim(line.substr(heading.size())), ' ')});
      } else if (line.starts_with("__KTUNE_")) {
        parts.push_back({file.is_public, {split_tokens(line).at(2).text}});
      }
      parts.back().text += line;
    }
  }
  return parts;
}

const std::vector<Part>& library_parts() {
  static const std::vector<Part> parts = split_library();
  return parts;
}

}  // namespace

bool is_built_in_function(std::string_view name) {
  return !name.starts_with('_') && !name.ends_with('_') &&
         std::ranges::any_of(library_parts(), [&](const Part& part) {
           return part.is_public && contains(part.names, name);
         });
}

bool is_standard_function(std::string_view name) {
  constexpr std::string_view others[] = {"divide", "recip", "ctz", "get_local_linear_id",
                                         "get_global_linear_id"};
  return is_built_in_function(name) && !contains(others, name);
}

std::string library_for(std::string_view source) {
  std::set<std::string> needed;
  const Tokens tokens = split_tokens(source);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if ((i >= 3 && tokens[i - 3] == "__cl") || tokens[i] == "__ktune_half")
      needed.insert(tokens[i].text);
  }
  // A part uses only those before it.
  std::string text;
  for (std::size_t i = library_parts().size(); i-- > 0;) {
    const Part& part = library_parts()[i];
    if (std::ranges::none_of(part.names, [&](const auto& name) { return needed.contains(name); }))
      continue;
    text.insert(0, part.text);
    for (const Token& token : split_tokens(part.text)) needed.insert(token.text);
  }
  return "#line 1 \"<OpenCL built-ins>\"\n" +
         std::string(needed.contains("__ktune_half") ? half_type() : "") + "namespace __cl {\n" +
         text + "}\n";
}

}  // namespace ktune::detail::translate
