// The block sizes that a Space adds to what the manifest lists.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/work/space/space.hpp"

namespace ktune::detail {
namespace {

/// 256, 16x16 or 8x8x4, shrunk to what is allowed.
Block preferred_block(std::uint32_t dimensions, const Limits& limits, std::uint64_t max_threads) {
  Block block = dimensions == 1   ? Block(std::min<std::uint64_t>(256, max_threads))
                : dimensions == 2 ? Block(16, 16)
                                  : Block(8, 8, 4);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    block[axis] = std::min<std::uint64_t>(block[axis], limits.max_block[axis]);
  }
  while (block.total() > max_threads) {
    const std::uint64_t largest = std::max({block.x, block.y, block.z});
    (block.z == largest ? block.z : block.y == largest ? block.y : block.x) /= 2;
  }
  return block;
}

Block block_in(const Values& config) {
  Block block;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (const auto size = config.find(block_names[axis]); size != config.end())
      block[axis] = size->second.integer();
  }
  return block;
}

/// The block's sizes along the axes that `like` has.
Values as_values(const Block& block, Values like) {
  for (auto& [name, size] : like) size = block[name.back() - 'x'];
  return like;
}

}  // namespace

void Space::explain_unswept(bool is_required, std::uint32_t dimensions) {
  bool is_shown = true;
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    is_shown = is_shown && (needs_.fixes(axis) || needs_.fixes(3));
  note_ = is_required ? "the block is not swept: the kernel requires one size"
          : is_shown || !signature_.cooperates
              ? "the block is not swept: the kernel's source is written for one size"
              : "the block is not swept: the kernel's threads cooperate, and it does not name "
                "block_size_x. List the sizes that it is written for under `tune`";
}

void Space::add_blocks(std::uint32_t dimensions, const Resources& resources) {
  const Signature& signature = signature_;
  // Attributes that follow the block macros say nothing of another configuration.
  const bool follows_macros = detail::contains(signature.names_block, true);
  std::uint64_t max_threads = limits_.max_threads;
  for (const std::int64_t most : {resources.max_threads, std::int64_t{signature.max_threads}}) {
    if (!follows_macros && most > 0) max_threads = std::min<std::uint64_t>(max_threads, most);
  }
  // Kernel Tuner sweeps only what is listed, and its block is 256x1x1 otherwise.
  const bool sweeps = definition_->options.dialect == Dialect::ktune;
  Block preferred = preferred_block(sweeps ? dimensions : 1, limits_, max_threads);
  const bool required = !follows_macros && signature.required_block[0] != 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto chosen = definition_->options.defaults.find(block_names[axis]);
    const auto listed = std::ranges::find(listed_, block_names[axis], &Choice::name);
    if (required) preferred[axis] = signature.required_block[axis];
    if (listed != listed_.end() && !listed->values.empty() && signature.block != BlockNeeds())
      preferred[axis] = listed->values.front().integer();
    if (chosen != definition_->options.defaults.end()) preferred[axis] = chosen->second.integer();
  }
  usual_ = preferred;
  if (!required && signature.block != BlockNeeds()) preferred = suiting_block(preferred, needs_);
  // A `default` vouches for its own block, and not for the others of the sweep.
  std::array<bool, 3> is_unlisted{};
  for (std::size_t axis = 0; axis < 3; ++axis)
    is_unlisted[axis] =
        std::ranges::find(listed_, block_names[axis], &Choice::name) == listed_.end();
  const OpenNeeds of_sweep(signature, {is_unlisted, open_axes(*definition_).grid_sizes_argument});

  std::vector<std::size_t> unlisted;
  std::vector<std::size_t> swept;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!is_unlisted[axis] || (axis >= dimensions && preferred[axis] == 1)) continue;
    unlisted.push_back(axis);
    if (sweeps && !required && axis < dimensions && !of_sweep.fixes(axis) &&
        !of_sweep.is_doubtful && (!signature.cooperates || signature.names_block[axis])) {
      swept.push_back(axis);
    }
  }
  if (required || (sweeps && swept.empty() && unlisted.size() >= dimensions))
    explain_unswept(required, dimensions);

  most_threads_ = max_threads;
  // Another binary may allow more, as its registers or launch bounds differ.
  if (!has_one_binary_) max_threads = limits_.max_threads;
  std::vector<Block> blocks{preferred};
  for (const std::size_t axis : swept) {
    const std::uint64_t most = std::min<std::uint64_t>(limits_.max_block[axis], max_threads);
    for (Block block : std::vector(blocks)) {
      for (block[axis] = 1; block[axis] <= most; block[axis] *= 2) add_once(blocks, block);
    }
  }
  std::ranges::stable_sort(blocks, {},
                           [&](const Block& block) { return remoteness(block, preferred); });
  blocks_.clear();
  for (const Block& block : blocks) {
    Values values;
    std::uint64_t threads = 1;
    for (const std::size_t axis : unlisted) {
      values[std::string(block_names[axis])] = block[axis];
      threads *= block[axis];
    }
    if (blocks_.empty() || (threads <= max_threads && !of_sweep.check(block)))
      blocks_.push_back(std::move(values));
  }
}

void Space::follow_parameters(const SignatureOf& signature_of) {
  const bool is_shown =
      std::ranges::any_of(needs_.most, [](std::uint32_t most) { return most > 1; });
  if (!is_shown || has_one_binary_) return;
  const Values first = defaults(1).front();
  const Block own = block_in(first);
  for (const Choice& choice : listed_) {
    if (is_built_in_parameter(choice.name)) continue;
    std::vector<Block> blocks;
    blocks.reserve(choice.values.size());
    for (const Value& value : choice.values) {
      Values config = first;
      config[choice.name] = value;
      const std::optional<Signature> other = config == first ? std::nullopt : signature_of(config);
      blocks.push_back(other ? suiting_block(usual_, OpenNeeds(*other, open_axes(*definition_)))
                             : own);
      // One that makes no difference at its first try is taken to make none.
      if (other && other->block == signature_.block &&
          std::ranges::count(blocks, own) == std::ssize(blocks))
        break;
    }
    blocks.resize(choice.values.size(), own);
    for (const auto& [name, size] : Values(blocks_.front())) {
      const auto axis = static_cast<std::size_t>(name.back() - 'x');
      const auto is_own = [&](const Block& block) { return block[axis] == own[axis]; };
      if (std::ranges::all_of(blocks, is_own) || std::ranges::count(ties_, name, &Tie::axis) != 0 ||
          !std::ranges::all_of(blocks_, is_own, block_in))
        continue;
      Tie& tie = ties_.emplace_back(Tie{name, choice});
      const std::vector<Values> before = blocks_;
      tie.sizes.reserve(blocks.size());
      for (const Block& block : blocks) {
        tie.sizes.emplace_back(block[axis]);
        for (Values each : before) {
          each[name] = block[axis];
          add_once(blocks_, each);
        }
      }
      note_ = fmt::format("the block follows {}, as the kernel's source does", choice.name);
    }
  }
}

bool Space::is_fitted_block(const Values& block) const {
  if (block.size() != blocks_.front().size()) return false;
  for (const auto& [name, size] : block) {
    const auto* whole = std::get_if<std::int64_t>(&size.variant());
    if (!blocks_.front().contains(name) || whole == nullptr || *whole < 1) return false;
    const auto axis = static_cast<std::size_t>(name.back() - 'x');
    const bool may_vary = is_fitted(signature_, needs_, axis) || (needs_.is_square && axis < 2);
    const bool is_swept =
        std::ranges::any_of(blocks_, [&, &axis_name = name, &own = size](const Values& each) {
          return each.at(axis_name) == own;
        });
    if (!may_vary && !is_swept) return false;
  }
  const Block sizes = block_in(block);
  return (is_fitted(signature_, needs_, 0) || is_fitted(signature_, needs_, 1) ||
          is_fitted(signature_, needs_, 2)) &&
         sizes.total() <= limits_.max_threads && !needs_.check(sizes);
}

std::vector<Values> Space::blocks_for(const Problem& problem,
                                      const std::vector<Values>& wanted) const {
  std::vector<Values> blocks = blocks_;
  if (!detail::contains(signature_.unguarded, true) && !detail::contains(needs_.is_single, true))
    return blocks;
  const auto add = [&](const Block& block) {
    if (const Values values = as_values(block, blocks_.front()); is_fitted_block(values))
      add_once(blocks, values);
  };
  for (const Values& config : wanted) add(block_in(config));
  const Values first = defaults(1).front();
  Shape shape;
  if (signature_.cooperates || lay_out(*definition_, first, problem, limits_, shape) ||
      !check_source(shape, signature_))
    return blocks;
  for (std::uint64_t threads = 32; threads <= most_threads_; threads *= 2) {
    if (const auto block =
            fitted_block(shape, signature_, definition_->rules, {*definition_, first, problem},
                         limits_, most_threads_, threads))
      add(*block);
  }
  return blocks;
}

}  // namespace ktune::detail
