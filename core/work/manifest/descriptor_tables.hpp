#pragma once

#include "core/work/manifest/toml_reader.hpp"

namespace ktune::detail {

/// Read the value of an argument's key `tensor_map` or `texture`.
void read_tensor_map(const TomlReader& reader, const toml::node& table, ArgumentOptions& argument);
void read_texture(const TomlReader& reader, const toml::node& table, ArgumentOptions& argument);

}  // namespace ktune::detail
