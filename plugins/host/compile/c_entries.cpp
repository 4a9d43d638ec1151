#include "plugins/host/compile/c_entries.hpp"

#include <fmt/format.h>

#include "plugins/host/binary.hpp"
#include "plugins/host/compile/tokens.hpp"

namespace ktune::plugin::host {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

/// The parenthesis that opens the parameters in the function's definition.
std::size_t find_parameters(const Tokens& tokens, std::string_view name) {
  for (std::size_t at = 0; at < tokens.size(); at = tokens.next(at)) {
    if (tokens[at] == name && tokens[at + 1] == "(" && tokens[tokens.next(at + 1)] == "{") {
      return at + 1;
    }
  }
  return nowhere;
}

/// A type that can hold the argument. All pointers are alike, which spares naming one whose type
/// depends on other parameters, such as "float a[n][n]".
std::string value_type(const Tokens& tokens, std::size_t at, std::size_t end) {
  std::string type, name;
  while (at < end) {
    if (tokens.skip_attribute(at) != at) {
      at = tokens.skip_attribute(at);
      continue;
    }
    if (tokens.is_any(at, {"*", "[", "("})) return "void*";
    const bool takes_type = tokens.is_any(at, {"typeof", "__typeof", "__typeof__", "_Atomic"});
    const std::size_t after = takes_type && tokens[at + 1] == "(" ? tokens.next(at + 1) : at + 1;
    if (tokens[at] != "register") {
      type += name + " ";
      name = tokens.join(at, after);
    }
    at = after;
  }
  // The comma operator drops qualifiers, and turns an array type into a pointer.
  return "__typeof__(((void)0, *(" + type + "*)__ktune_nothing))";
}

std::vector<std::string> parameter_types(const Tokens& tokens, std::size_t open) {
  std::vector<std::string> types;
  const std::size_t close = tokens.next(open) - 1;
  if (close == open + 2 && tokens[open + 1] == "void") return types;
  for (std::size_t at = open + 1; at < close;) {
    std::size_t end = at;
    while (end < close && tokens[end] != ",") end = tokens.next(end);
    types.push_back(value_type(tokens, at, end));
    at = end + 1;
  }
  return types;
}

constexpr std::string_view entry_text = R"(
extern __typeof__({name}) {name};
static void {symbol}_run(void* const* __ktune_from, const void* __ktune_work) {{
  {copies}
  (void)__ktune_from, (void)__ktune_work, (void){name}({values});
}}
static const __typeof__(sizeof 0) {symbol}_sizes[] = {{{sizes}0}};
__attribute__((visibility("default"))) const struct __ktune_entry {symbol} = {{
  0, {symbol}_run, {count}, {symbol}_sizes}};
)";

std::string entry(const std::string& symbol, const std::string& name,
                  const std::vector<std::string>& types) {
  std::string copies, values, sizes;
  for (std::size_t i = 0; i < types.size(); ++i) {
    copies += fmt::format(
        "{0} __ktune_{1}; __builtin_memcpy(&__ktune_{1}, __ktune_from[{1}], sizeof __ktune_{1}); ",
        types[i], i);
    values += fmt::format("{}__ktune_{}", i == 0 ? "" : ", ", i);
    sizes += fmt::format("sizeof({}), ", types[i]);
  }
  return fmt::format(entry_text, fmt::arg("symbol", symbol), fmt::arg("name", name),
                     fmt::arg("copies", copies), fmt::arg("values", values),
                     fmt::arg("sizes", sizes), fmt::arg("count", types.size()));
}

}  // namespace

std::string c_entries(std::string_view preprocessed, const std::vector<std::string>& names) {
  const Tokens tokens(preprocessed);
  std::string text = R"(
# 1 "<entries>" 3
extern void* __ktune_nothing;
struct __ktune_entry {
  void (*attach)(const void*);
  void (*run)(void* const*, const void*);
  __typeof__(sizeof 0) parameter_count;
  const __typeof__(sizeof 0)* parameter_sizes;
};
)";
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::size_t open = find_parameters(tokens, names[i]);
    if (open != nowhere) {
      text += entry(entry_symbol(i), names[i], parameter_types(tokens, open));
    } else {
      // Left to the compiler, which first reports any syntax error that hid the definition.
      text +=
          fmt::format("_Static_assert(0, \"no definition of {} with a prototype\");\n", names[i]);
    }
  }
  return text;
}

}  // namespace ktune::plugin::host
