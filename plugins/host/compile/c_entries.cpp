#include "plugins/host/compile/c_entries.hpp"

#include <fmt/format.h>

#include "plugins/host/binary.hpp"

namespace ktune::plugin::host {
namespace {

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

std::string c_entry(const std::string& symbol, const ktune_entry& function) {
  std::string copies, values, sizes;
  for (std::size_t i = 0; i < function.parameter_count; ++i) {
    // The comma operator drops qualifiers, and turns a function's type into a pointer.
    const std::string type = fmt::format("__typeof__(((void)0, *(__typeof__({})*)__ktune_nothing))",
                                         function.parameter_types[i]);
    copies += fmt::format(
        "{0} __ktune_{1}; __builtin_memcpy(&__ktune_{1}, __ktune_from[{1}], sizeof __ktune_{1}); ",
        type, i);
    values += fmt::format("{}__ktune_{}", i == 0 ? "" : ", ", i);
    sizes += fmt::format("sizeof({}), ", type);
  }
  return fmt::format(entry_text, fmt::arg("symbol", symbol), fmt::arg("name", function.name),
                     fmt::arg("copies", copies), fmt::arg("values", values),
                     fmt::arg("sizes", sizes), fmt::arg("count", function.parameter_count));
}

}  // namespace

std::string c_entries(const std::vector<ktune_entry>& functions) {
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
  for (std::size_t i = 0; i < functions.size(); ++i) text += c_entry(entry_symbol(i), functions[i]);
  return text;
}

}  // namespace ktune::plugin::host
