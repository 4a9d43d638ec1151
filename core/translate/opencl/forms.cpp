#include "core/translate/opencl/forms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"

namespace ktune::detail::translate {
namespace {

struct LaneType {
  std::string_view name;
  std::string_view definition;
  Form::Number number = Form::Number::integer;
};

constexpr LaneType lane_types[] = {{"char", "signed char"},
                                   {"uchar", "unsigned char"},
                                   {"short", "short"},
                                   {"ushort", "unsigned short"},
                                   {"int", "int"},
                                   {"uint", "unsigned"},
                                   {"long", "long"},
                                   {"ulong", "unsigned long"},
                                   {"half", "__ktune_half", Form::Number::half},
                                   {"float", "float", Form::Number::real},
                                   {"double", "double", Form::Number::real},
                                   {"__ktune_long_double", "long double", Form::Number::real}};
constexpr LaneType other_types[] = {
    {"size_t", "unsigned long"}, {"uintptr_t", "unsigned long"},     {"ptrdiff_t", "long"},
    {"intptr_t", "long"},        {"cl_mem_fence_flags", "unsigned"}, {"event_t", "int"}};

/// Tests a type, its elements and its fields. A structure is entered once, however often it occurs.
template <class Test>
bool any_part(const Form& whole, Test test) {
  std::set<const std::vector<Member>*> entered;
  for (std::vector<const Form*> pending{&whole}; !pending.empty();) {
    const Form& form = *pending.back();
    pending.pop_back();
    if (test(form)) return true;
    if (form.kind == Form::Kind::array) pending.push_back(form.target.get());
    if (form.kind != Form::Kind::record || !entered.insert(form.members).second) continue;
    for (const Member& field : *form.members) pending.push_back(&field.form);
  }
  return false;
}

}  // namespace

bool Form::holds(Kind part) const {
  return any_part(*this, [&](const Form& form) { return form.kind == part; });
}

bool Form::holds_class() const {
  return any_part(*this,
                  [](const Form& form) { return form.is_vector() || form.number == Number::half; });
}

Form numbers(Form::Number number, int lanes) {
  return {lanes > 1 ? Form::Kind::vector : Form::Kind::scalar, number, lanes};
}

Form derived(Form::Kind kind, const Form& target) {
  return {.kind = kind,
          .target = std::make_shared<const Form>(target),
          .space = kind == Form::Kind::array ? target.space : Space::plain};
}

Form combined(const Form& a, const Form& b) {
  if (a.is_address() || b.is_address()) {
    return derived(Form::Kind::pointer, *(a.is_address() ? a : b).target);
  }
  return numbers(std::max(a.number, b.number), std::max(a.lanes, b.lanes));
}

std::optional<BuiltInType> built_in_type(std::string_view name) {
  const auto found = [&](const LaneType& type, int lanes) {
    Form form = numbers(type.number, lanes);
    form.spelling = name;
    return BuiltInType{form, lanes == 1 ? std::string(type.definition)
                                        : fmt::format("__cl::Vec<{}, {}>", type.definition, lanes)};
  };
  for (const LaneType& type : other_types) {
    if (name == type.name) return found(type, 1);
  }
  for (const LaneType& type : lane_types) {
    if (!name.starts_with(type.name)) continue;
    if (name == type.name) return found(type, 1);
    for (const int lanes : {2, 3, 4, 8, 16}) {
      if (name.substr(type.name.size()) == std::to_string(lanes)) return found(type, lanes);
    }
  }
  return std::nullopt;
}

std::vector<int> lanes_named(std::string_view name, int lanes) {
  std::vector<int> chosen;
  if (name == "lo" || name == "hi" || name == "even" || name == "odd") {
    const int half = (lanes + 1) / 2;
    const int first = name == "hi" ? half : name == "odd" ? 1 : 0;
    for (int i = 0; i < half; ++i) chosen.push_back(first + (name.size() == 2 ? i : 2 * i));
    return chosen;
  }
  const bool is_numbered = name.starts_with('s') || name.starts_with('S');
  const std::string_view letters = is_numbered                               ? "0123456789abcdef"
                                   : name.find_first_of("xyzw") != name.npos ? "xyzw"
                                                                             : "rgba";
  for (const char letter : is_numbered ? lower_case(name.substr(1)) : std::string(name)) {
    const std::size_t lane = letters.find(letter);
    if (std::cmp_greater_equal(lane, lanes)) return {};
    chosen.push_back(static_cast<int>(lane));
  }
  return chosen;
}

}  // namespace ktune::detail::translate
