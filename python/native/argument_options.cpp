#include "python/native/argument_options.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>

namespace ktune::python {
namespace {

constexpr std::array<std::string_view, 15> buffer_keys{
    "each", "fields", "fill",    "tensor_map", "texture",  // Only these hold dicts.
    "atol", "buffer", "compare", "count",      "expect",  "local", "null", "reset", "rtol", "type"};

/// It is one if it has a key that is no buffer's, nor a slip for one.
bool is_structure(const Field& table) {
  return std::ranges::any_of(table.entries(), [](const auto& entry) {
    const std::span<const std::string_view> all(buffer_keys);
    return nearest_name(entry.first, entry.second.is_mapping() ? all.first(5) : all, 0.75).empty();
  });
}

void read_fill(const Field& fill, ArgumentOptions& argument) {
  if (fill.is_path()) return read(fill, argument.fill_file);
  if (!fill.is_mapping()) return read(fill, argument.fill_min);
  Keys keys(fill);
  keys("min", argument.fill_min)("max", argument.fill_max).finish();
  if (!argument.fill_min || !argument.fill_max) fill.fail("a dict with both min and max");
}

void read_tensor_map(const Field& table, ArgumentOptions& argument) {
  TensorMapOptions& to = argument.tensor_map.emplace();
  Keys keys(table);
  keys("buffer", argument.buffer)("type", argument.type)("shape", to.shape)("box", to.box);
  keys("strides", to.strides)("step", to.step)("swizzle", to.swizzle);
  keys("l2_promotion", to.l2_promotion)("fills_nan", to.fills_nan).finish();
}

void read_texture(const Field& table, ArgumentOptions& argument) {
  TextureOptions& to = argument.texture.emplace();
  Keys keys(table);
  keys("buffer", argument.buffer)("type", argument.type)("shape", to.shape)("pitch", to.pitch);
  keys("channels", to.channels)("fractions", to.fractions);
  keys("linear", to.sampler.linear)("normalized", to.sampler.normalized);
  keys.choose("edge", to.sampler.edge, {"clamp", "border", "repeat", "mirror"});
  keys.finish();
}

void read_argument(const std::string& name, const Field& field, std::vector<ArgumentOptions>& all);

void read_structure(const std::string& name, const Field& fields,
                    std::vector<ArgumentOptions>& all) {
  for (const auto& [key, field] : fields.entries())
    read_argument(std::string(name).append(".").append(key), field, all);
}

void read_buffer(const std::string& name, const Field& field, std::vector<ArgumentOptions>& all) {
  ArgumentOptions to{.name = name, .place = field.name};
  Keys keys(field);
  keys("count", to.count)("local", to.local)("null", to.null)("buffer", to.buffer);
  keys("type", to.type)("rtol", to.rtol)("atol", to.atol)("expect", to.expect);
  keys.choose("compare", to.compare, {"each", "sum", "min", "max", "unordered", "none"});
  if (const Field* fill = keys.find("fill")) read_fill(*fill, to);
  if (const Field* reset = keys.find("reset")) to.reset_each_launch = reset->among({"launch"}) == 0;
  if (const Field* map = keys.find("tensor_map")) read_tensor_map(*map, to);
  if (const Field* texture = keys.find("texture")) read_texture(*texture, to);
  if (const Field* each = keys.find("each")) read_argument(name + "[]", *each, all);
  const Field* fields = keys.find("fields");
  if (fields != nullptr) read_structure(name, *fields, all);
  keys.finish();
  if (fields == nullptr || nb::len(field.value) > 1) all.push_back(std::move(to));
}

void read_argument(const std::string& name, const Field& field, std::vector<ArgumentOptions>& all) {
  if (nb::isinstance<nb::list>(field.value) || nb::isinstance<nb::tuple>(field.value)) {
    const std::vector<Field> items = field.items();
    for (std::size_t i = 0; i < items.size(); ++i)
      read_argument(name + '[' + std::to_string(i) + ']', items[i], all);
    return;
  }
  if (!field.is_mapping())
    return read(field, all.emplace_back(ArgumentOptions{.name = name, .place = field.name}).value);
  is_structure(field) ? read_structure(name, field, all) : read_buffer(name, field, all);
}

}  // namespace

std::vector<ArgumentOptions> read_arguments(const Field& table) {
  std::vector<ArgumentOptions> arguments;
  for (const auto& [name, field] : table.entries()) read_argument(name, field, arguments);
  return arguments;
}

}  // namespace ktune::python
