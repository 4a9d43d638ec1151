#include "core/work/manifest/descriptor_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

/// The keys that say what memory a descriptor is of.
TomlReader::Keys memory_keys(const TomlReader& reader, ArgumentOptions& argument) {
  TomlReader::Keys keys;
  keys["buffer"] = [&](const toml::node& node) { argument.buffer = trim(reader.text(node)); };
  keys["type"] = [&](const toml::node& node) {
    argument.type = reader.text(node);
    if (!type_named(argument.type)) {
      reader.fail(node,
                  fmt::format("\"{}\" is not a type such as float, int or uint8_t", argument.type));
    }
  };
  return keys;
}

}  // namespace

void read_tensor_map(const TomlReader& reader, const toml::node& table, ArgumentOptions& argument) {
  TensorMapOptions& map = argument.tensor_map.emplace();
  TomlReader::Keys keys = memory_keys(reader, argument);
  keys["shape"] = [&](const toml::node& node) { map.shape = reader.formulas(node); };
  keys["box"] = [&](const toml::node& node) { map.box = reader.formulas(node); };
  keys["strides"] = [&](const toml::node& node) { map.strides = reader.formulas(node); };
  keys["step"] = [&](const toml::node& node) { map.step = reader.formulas(node); };
  keys["swizzle"] = [&](const toml::node& node) { map.swizzle = reader.formula(node); };
  keys["l2_promotion"] = [&](const toml::node& node) { map.l2_promotion = reader.formula(node); };
  keys["fills_nan"] = [&](const toml::node& node) { map.fills_nan = reader.flag(node); };
  reader.read_keys(table, "`tensor_map`", keys);
}

void read_texture(const TomlReader& reader, const toml::node& table, ArgumentOptions& argument) {
  TextureOptions& texture = argument.texture.emplace();
  SamplerOptions& sampler = texture.sampler;
  TomlReader::Keys keys = memory_keys(reader, argument);
  keys["shape"] = [&](const toml::node& node) { texture.shape = reader.formulas(node); };
  keys["pitch"] = [&](const toml::node& node) { texture.pitch = reader.formula(node); };
  keys["channels"] = [&](const toml::node& node) {
    const std::int64_t count = node.is_integer() ? node.as_integer()->get() : 0;
    if (count != 1 && count != 2 && count != 4) reader.fail(node, "`channels` must be 1, 2 or 4");
    texture.channels = static_cast<std::uint32_t>(count);
  };
  keys["fractions"] = [&](const toml::node& node) { texture.fractions = reader.flag(node); };
  keys["linear"] = [&](const toml::node& node) { sampler.linear = reader.flag(node); };
  keys["normalized"] = [&](const toml::node& node) { sampler.normalized = reader.flag(node); };
  keys["edge"] = [&](const toml::node& node) {
    const std::vector<std::string> names{"clamp", "border", "repeat", "mirror"};
    const std::string name = reader.text(node);
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      reader.fail(node, fmt::format("`edge` cannot be \"{}\"{}", name, suggest(name, names)));
    sampler.edge = static_cast<SamplerOptions::Edge>(found - names.begin());
  };
  reader.read_keys(table, "`texture`", keys);
}

}  // namespace ktune::detail
