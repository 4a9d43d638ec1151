#include "core/translate/opencl/names.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/translate/opencl/cursor.hpp"

namespace ktune::detail::translate {
namespace {

// clang-format off
constexpr std::string_view taken_names[] = {
    "alignas", "alignof", "and", "and_eq", "bitand", "bitor", "catch", "char8_t", "char16_t",
    "char32_t", "class", "co_await", "co_return", "co_yield", "compl", "concept", "const_cast",
    "consteval", "constexpr", "constinit", "decltype", "delete", "dynamic_cast", "explicit",
    "export", "friend", "mutable", "namespace", "new", "noexcept", "not", "not_eq", "nullptr",
    "operator", "or", "or_eq", "protected", "public", "reinterpret_cast", "requires",
    "static_assert", "static_cast", "template", "this", "thread_local", "throw", "try", "typeid",
    "typename", "typeof", "using", "virtual", "wchar_t", "xor", "xor_eq",
    "threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "assert", "offsetof", "linux",
    "unix"};

constexpr std::pair<std::string_view, std::string_view> features[] = {
    {"image1d_", "images"}, {"image2d_", "images"}, {"image3d_", "images"},
    {"sampler_t", "images"}, {"read_image", "images"}, {"write_image", "images"},
    {"get_image_", "images"}, {"read_only", "images"}, {"write_only", "images"},
    {"read_write", "images"}, {"CLK_", "images"},
    {"pipe", "pipes"}, {"read_pipe", "pipes"}, {"write_pipe", "pipes"}, {"reserve_", "pipes"},
    {"enqueue_", "enqueuing from a kernel"}, {"queue_t", "enqueuing from a kernel"},
    {"ndrange_", "enqueuing from a kernel"}, {"clk_event_t", "enqueuing from a kernel"},
    {"sub_group_", "sub-groups"}, {"get_sub_group_", "sub-groups"},
    {"get_num_sub_groups", "sub-groups"}, {"intel_sub_group_", "sub-groups"},
    {"work_group_", "OpenCL C 2.0"}, {"atomic_", "OpenCL C 2.0"}, {"memory_order", "OpenCL C 2.0"},
    {"memory_scope", "OpenCL C 2.0"}, {"to_global", "OpenCL C 2.0"}, {"to_local", "OpenCL C 2.0"},
    {"get_work_dim", "CUDA has no equivalent"},
    {"asm", "assembly"}, {"typeof", "a GNU extension"}, {"builtin_", "a GNU extension"}};
// clang-format on

}  // namespace

const Symbol* Scopes::find(const std::string& name) const {
  for (std::size_t depth = scopes_.size(); depth-- > 0;) {
    const auto found = scopes_[depth].find(name);
    if (found != scopes_[depth].end()) return &found->second;
  }
  return nullptr;
}

bool Scopes::hides_enclosing() const {
  return std::ranges::any_of(scopes_.back(), [&](const auto& symbol) {
    return scopes_[scopes_.size() - 2].contains(symbol.first);
  });
}

std::string safe_name(const std::string& name) {
  return contains(taken_names, name) ? "__cl_" + name : name;
}

void fail_on_name(const Token& name) {
  const std::string_view bare =
      std::string_view(name.text).substr(name.text.starts_with("__") ? 2 : 0);
  for (const auto& [prefix, feature] : features) {
    if (bare.starts_with(prefix)) refuse(name, fmt::format("{} ({})", name.text, feature));
  }
  fail(name.place, fmt::format("'{}' is undeclared", name.text));
}

}  // namespace ktune::detail::translate
