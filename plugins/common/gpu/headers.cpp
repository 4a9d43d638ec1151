#include "plugins/common/gpu/headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "plugins/common/gpu/locate.hpp"

namespace ktune::plugin::gpu {
namespace {

constexpr std::pair<const char*, const char*> stand_ins[] = {
    {
        "assert.h",
#include "assert.inc"
    },
    {
        "float.h",
#include "float.inc"
    },
    {
        "limits.h",
#include "limits.inc"
    },
    {
        "limits",
#include "numeric_limits.inc"
    },
    {
        "math.h",
#include "math.inc"
    },
    {
        "stddef.h",
#include "stddef.inc"
    },
    {
        "stdint.h",
#include "stdint.inc"
    },
    {
        "stdlib.h",
#include "stdlib.inc"
    },
    {"inttypes.h", "#include <stdint.h>\n"},
    {"stdbool.h", ""},
    {"stdio.h", "#include <stddef.h>\nnamespace std { using ::printf; }\n"},
    {"string.h", "#include <stddef.h>\nnamespace std { using ::memcpy; using ::memset; }\n"},
};

struct Include {
  std::string name;
  bool quoted = false;
};

/// What follows #include or __has_include in a line of the preprocessor's.
std::vector<Include> includes_in(std::string_view text) {
  constexpr std::string_view word = "include";
  std::vector<Include> found;
  for (std::size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
    const std::size_t line = text.find_first_not_of(" \t", text.rfind('\n', at) + 1);
    const std::size_t open = text.find_first_not_of(" \t(", at + word.size());
    if (open == text.npos || (text[open] != '<' && text[open] != '"')) continue;
    if (text[line] != '#' && !text.substr(0, at).ends_with("__has_")) continue;
    const bool quoted = text[open] == '"';
    const std::size_t close = text.find_first_of(quoted ? "\"\n" : ">\n", open + 1);
    if (close == text.npos || text[close] == '\n') continue;
    found.push_back({std::string(text.substr(open + 1, close - open - 1)), quoted});
  }
  return found;
}

/// Thrust names its back ends' headers with macros, as <__THRUST_HOST_SYSTEM_ROOT/detail/copy.h>.
void add_thrust_includes(std::string_view text, std::vector<Include>& found) {
  constexpr std::string_view root = "_SYSTEM_ROOT/";
  for (std::size_t at = text.find(root); at != text.npos; at = text.find(root, at + 1)) {
    const std::size_t start = at + root.size();
    const std::string_view rest = text.substr(start, text.find_first_of(">\n", start) - start);
    for (const char* system : {"cpp", "cuda"}) {
      found.push_back({fmt::format("thrust/system/{}/{}", system, rest)});
    }
  }
}

class Scan {
 public:
  Scan(const Headers& headers, const Strings& folders) : headers_(headers), folders_(folders) {}

  Strings run(std::string_view source) {
    add(source, "");
    while (!pending_.empty()) {
      const auto [name, beside] = std::move(pending_.back());
      pending_.pop_back();
      follow(name, beside);
    }
    return {files_.begin(), files_.end()};
  }

 private:
  /// An included name, and the folder that is searched for it before the others, if any.
  using Lookup = std::pair<std::string, std::string>;

  void add(std::string_view text, const std::string& folder) {
    std::vector<Include> includes = includes_in(text);
    add_thrust_includes(text, includes);
    for (const Include& include : includes) {
      Lookup lookup{include.name, include.quoted ? folder : ""};
      if (folder.empty()) direct_.insert(include.name);
      if (seen_.insert(lookup).second) pending_.push_back(std::move(lookup));
    }
  }

  void follow(const std::string& name, const std::string& beside) {
    if (const auto header = headers_.find(name); header != headers_.end()) {
      add(header->second, "");
      return;
    }
    if (name.starts_with('/')) {
      visit(name);
      return;
    }
    if (!beside.empty() && visit(beside + '/' + name)) return;
    for (auto folder = folders_.begin(); folder != folders_.end(); ++folder) {
      if (!visit(*folder + '/' + name)) continue;
      // Within one toolkit a new header comes with changes to those already recorded, so only
      // the source's own includes need their hiding places watched.
      if (direct_.contains(name)) {
        std::for_each(folders_.begin(), folder,
                      [&](const std::string& earlier) { files_.insert(earlier + '/' + name); });
      }
      return;
    }
  }

  bool visit(const std::string& path) {
    if (!is_file(path)) return false;
    const std::string file = real_path(folder_of(path)) + path.substr(path.rfind('/'));
    if (files_.insert(file).second) add(MappedFile(file).bytes(), folder_of(file));
    return true;
  }

  const Headers& headers_;
  const Strings& folders_;
  std::vector<Lookup> pending_;
  std::set<Lookup> seen_;
  std::set<std::string> direct_;
  std::set<std::string> files_;
};

}  // namespace

Headers users_headers(const ktune_compile_request& request) {
  Headers headers;
  for (std::size_t i = 0; i < request.header_count; ++i) {
    headers.emplace(request.headers[i]->name, request.headers[i]->text);
  }
  return headers;
}

Headers hip_names() {
  return {{
      "ktune/hip_names.h",
#include "hip_names.inc"
  }};
}

Headers standard_stand_ins() {
  Headers headers(std::begin(stand_ins), std::end(stand_ins));
  for (const char* name : {"assert", "float", "inttypes", "limits", "math", "stddef", "stdint",
                           "stdio", "stdlib", "string"}) {
    headers.emplace(fmt::format("c{}", name), fmt::format("#include <{}.h>\n", name));
  }
  return headers;
}

std::string with_prelude(std::string_view prelude, const ktune_compile_request& request) {
  const std::string_view source = request.source;
  return fmt::format("{}{}#line 1 \"source\"\n{}\n", source.substr(0, request.macros_size), prelude,
                     source.substr(request.macros_size));
}

std::string pointer_name(std::size_t index) { return fmt::format("__ktune_entry_{}", index); }

std::string entry_pointers(const ktune_compile_request& request) {
  std::string text = "\n#line 1 \"kernel names\"\n";
  for (std::size_t i = 0; i < request.entry_count; ++i) {
    text += fmt::format("extern \"C\" {{ __device__ auto* {} = &{}; }}\n", pointer_name(i),
                        request.entries[i]->name);
  }
  return text;
}

Strings headers_reached(std::string_view source, const Headers& headers) {
  std::set<std::string> names;
  for (std::vector<std::string_view> pending{source}; !pending.empty();) {
    const std::string_view text = pending.back();
    pending.pop_back();
    for (const Include& include : includes_in(text)) {
      const auto header = headers.find(include.name);
      if (header != headers.end() && names.insert(include.name).second)
        pending.emplace_back(header->second);
    }
  }
  return {names.begin(), names.end()};
}

Strings system_files(std::string_view source, const Headers& headers, const Strings& folders) {
  return Scan(headers, folders).run(source);
}

}  // namespace ktune::plugin::gpu
