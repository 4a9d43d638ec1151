#include "core/work/kernel/recipe.hpp"

#include <fmt/core.h>

#include <ktune/error.hpp>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

using ParseFormula = std::function<Expression(const Formula&)>;

std::vector<Expression> parse_each(const std::vector<Formula>& formulas,
                                   const ParseFormula& parse) {
  std::vector<Expression> expressions;
  expressions.reserve(formulas.size());
  for (const Formula& formula : formulas) expressions.push_back(parse(formula));
  return expressions;
}

void parse_tensor_map(const TensorMapOptions& options, const ParseFormula& parse, Recipe& recipe) {
  const std::size_t axes = options.shape.size();
  if (axes == 0 || axes > DescriptorShape::most_axes)
    recipe.fail(fmt::format("its `shape` must have 1 to 5 axes, not {}", axes));
  const auto check_length = [&](std::string_view key, std::size_t given, std::size_t wanted) {
    if (given == wanted) return;
    recipe.fail(fmt::format("its `{}` must have {} for a `shape` of {}, not {}", key,
                            wanted == 1 ? "1 entry" : fmt::format("{} entries", wanted), axes,
                            given));
  };
  check_length("box", options.box.size(), axes);
  if (!options.strides.empty()) check_length("strides", options.strides.size(), axes - 1);
  if (!options.step.empty()) check_length("step", options.step.size(), axes);
  recipe.shape = parse_each(options.shape, parse);
  recipe.strides = parse_each(options.strides, parse);
  recipe.box = parse_each(options.box, parse);
  recipe.step = parse_each(options.step, parse);
  if (!options.swizzle.empty()) recipe.swizzle = parse(options.swizzle);
  if (!options.l2_promotion.empty()) recipe.l2_promotion = parse(options.l2_promotion);
  recipe.constants.fills_nan = options.fills_nan;
}

void parse_texture(const TextureOptions& options, const ParseFormula& parse, Recipe& recipe) {
  using Edge = SamplerOptions::Edge;
  const SamplerOptions& sampler = options.sampler;
  DescriptorShape& constants = recipe.constants;
  constants.kind = DescriptorShape::Kind::texture;
  if (options.shape.empty() || options.shape.size() > 2)
    recipe.fail("its `shape` must be a length, or a width and a height");
  if (options.channels != 1 && options.channels != 2 && options.channels != 4)
    recipe.fail(fmt::format("its `channels` must be 1, 2 or 4, not {}", options.channels));
  if (options.shape.size() == 1 && (!options.pitch.empty() || sampler.linear ||
                                    sampler.normalized || sampler.edge != Edge::clamp)) {
    recipe.fail(
        "with one axis it is read by index, so it has no `pitch`, `linear`, `normalized` or "
        "`edge`. Give it a height of 1, and read it with tex2D");
  }
  if (!sampler.normalized && (sampler.edge == Edge::repeat || sampler.edge == Edge::mirror))
    recipe.fail("an `edge` that repeats or mirrors needs `normalized = true`");
  recipe.shape = parse_each(options.shape, parse);
  if (!options.pitch.empty()) recipe.strides.push_back(parse(options.pitch));
  constants.channels = static_cast<std::uint8_t>(options.channels);
  constants.fractions = options.fractions;
  constants.linear = sampler.linear;
  constants.normalized = sampler.normalized;
  constants.edge = sampler.edge;
}

}  // namespace

std::uint64_t DescriptorShape::bytes() const {
  std::uint64_t reach = stride[0];
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (extent[axis] == 0) return 0;
    std::uint64_t span = 0;
    if (__builtin_mul_overflow(extent[axis] - 1, stride[axis], &span) ||
        __builtin_add_overflow(reach, span, &reach))
      return UINT64_MAX;
  }
  return reach;
}

std::vector<std::string> Recipe::names() const {
  std::vector<std::string> all;
  const auto add = [&](const Expression& expression) {
    for (const std::string& name : expression.names()) add_once(all, name);
  };
  for (const auto* expressions : {&shape, &strides, &box, &step}) {
    for (const Expression& expression : *expressions) add(expression);
  }
  if (swizzle) add(*swizzle);
  if (l2_promotion) add(*l2_promotion);
  return all;
}

void Recipe::fail(std::string_view cause) const {
  const bool is_texture = constants.kind == DescriptorShape::Kind::texture;
  throw InputError(fmt::format("{}: the {} {}: {}", place, is_texture ? "texture" : "tensor map",
                               argument, cause));
}

std::optional<Recipe> parse_recipe(const ArgumentOptions& argument, const std::string& place,
                                   const ParseFormula& parse) {
  if (!argument.tensor_map && !argument.texture) return std::nullopt;
  Recipe recipe{.argument = argument.name,
                .place = argument.place.empty() ? place : argument.place};
  if (argument.tensor_map && argument.texture) recipe.fail("it cannot be a `texture` too");
  if (argument.tensor_map) parse_tensor_map(*argument.tensor_map, parse, recipe);
  if (argument.texture) parse_texture(*argument.texture, parse, recipe);
  recipe.constants.axes = static_cast<std::uint8_t>(recipe.shape.size());
  return recipe;
}

}  // namespace ktune::detail
