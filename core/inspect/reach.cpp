#include "core/inspect/reach.hpp"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "core/base/text.hpp"

namespace ktune::detail::inspect {
namespace {

using Words = std::span<const std::string_view>;

constexpr std::string_view block_macros[] = {"block_size_x", "block_size_y", "block_size_z"};

// clang-format off
constexpr std::string_view cooperative_words[] = {
    "__shared__", "HIP_DYNAMIC_SHARED", "__local", "barrier", "asm", "__asm", "__asm__",
    "__any", "__any_sync", "__all", "__all_sync", "__activemask", "__shfl_sync", "__shfl_up_sync",
    "__shfl_down_sync", "__shfl_xor_sync", "cooperative_groups", "this_thread_block", "this_grid",
    "this_cluster", "tiled_partition", "coalesced_threads", "thread_block", "wmma", "rocwmma"};
constexpr std::string_view cooperative_prefixes[] = {
    "__syncthreads", "__syncwarp", "__shfl", "__ballot", "__match_", "__reduce_", "__barrier",
    "__mbarrier", "__pipeline_", "__builtin_amdgcn_", "__hip_ds_", "__nvvm_"};
// These count only in calls, since variables have such names too.
constexpr std::string_view opencl_prefixes[] = {
    "work_group_", "sub_group_", "intel_sub_group_", "get_sub_group_", "async_work_group_",
    "wait_group_events"};
constexpr std::string_view collective_libraries[] = {"cub", "hipcub", "rocprim"};
constexpr std::string_view collective_scopes[] = {"Block", "Warp", "block_", "warp_"};
constexpr std::string_view collective_operations[] = {
    "Reduce", "Scan", "Load", "Store", "Exchange", "Radix", "MergeSort", "Histogram", "Shuffle",
    "Discontinuity", "AdjacentDifference", "RunLength"};
constexpr std::string_view opencl_indices[] = {"get_global_id", "get_local_id", "get_group_id"};
constexpr std::string_view hip_indices[] = {"hipThreadIdx_", "hipBlockIdx_"};
// clang-format on

/// What follows the first of `prefixes` that the word starts with.
std::optional<std::string_view> after(std::string_view word, Words prefixes) {
  for (const auto prefix : prefixes) {
    if (word.starts_with(prefix)) return word.substr(prefix.size());
  }
  return std::nullopt;
}

/// `use` starts at an identifier.
bool cooperates(Tokens use, Language language) {
  const auto word = use[0].text;
  if (contains(cooperative_words, word) || after(word, cooperative_prefixes)) return true;
  if (language == Language::opencl) {
    return word == "local" || (after(word, opencl_prefixes) && text_at(use, 1) == "(");
  }
  if (contains(collective_libraries, word)) {
    return after(text_at(use, 2), collective_scopes) || text_at(use, 2).starts_with("Shuffle");
  }
  const auto operation = after(word, collective_scopes);
  return operation && after(*operation, collective_operations);
}

/// An axis that is not written out could be any.
std::uint32_t dimension_of(std::string_view axis) {
  if (axis.size() == 2 && (axis[1] == 'u' || axis[1] == 'U')) axis.remove_suffix(1);
  if (axis == "x" || axis == "0") return 1;
  return axis == "y" || axis == "1" ? 2 : 3;
}

std::uint32_t dimension_read(Tokens use) {
  const auto word = use[0].text;
  const auto between = [&](std::size_t at, std::string_view before, std::string_view next = {}) {
    const bool fits =
        text_at(use, at - 1) == before && (next.empty() || text_at(use, at + 1) == next);
    return dimension_of(fits ? text_at(use, at) : "");
  };
  if (word == "threadIdx" || word == "blockIdx") return between(2, ".");
  if (contains(opencl_indices, word)) return between(2, "(", ")");
  if ((word == "thread_index" || word == "group_index") && text_at(use, 1) == "(" &&
      text_at(use, 2) == ")") {
    return between(4, ".");
  }
  const auto axis = after(word, hip_indices);
  return axis ? dimension_of(*axis) : 1;
}

class Tracer {
 public:
  Tracer(const SourceIndex& index, Language language, Signature& kernel)
      : index_(index), language_(language), kernel_(kernel) {}

  void trace(Position position) {
    const auto name = tokenize(kernel_.name);
    scan(Tokens(std::ranges::find(name, "<", &Token::text), name.end()), {});
    for (const auto* definition : index_.at(position)) visit(definition);
    follow(SourceIndex::operators, false);
    while (!queue_.empty()) {
      const auto* definition = queue_.back();
      queue_.pop_back();
      for (const Tokens part : definition->parts) scan(part, definition->macro_parameters);
      for (const std::string& path : definition->includes) follow(path, false);
      if (queue_.empty() && pastes_) follow_pasted();
    }
  }

 private:
  void visit(const SourceIndex::Definition* definition) {
    if (visited_.insert(definition).second) queue_.push_back(definition);
  }

  /// A variable may share a kernel's name, so only a call in OpenCL leads into another kernel.
  void follow(std::string_view name, bool is_call) {
    const auto [begin, end] = index_.names().equal_range(std::string(name));
    for (auto entry = begin; entry != end; ++entry) {
      if (!entry->second->is_kernel || (is_call && language_ == Language::opencl)) {
        visit(entry->second);
      }
    }
  }

  void scan(Tokens tokens, Tokens macro_parameters) {
    for (; !tokens.empty(); tokens = tokens.subspan(1)) {
      const auto word = tokens[0].text;
      pastes_ |= word == "##";
      if (std::ranges::find(macro_parameters, word, &Token::text) != macro_parameters.end()) {
        continue;
      }
      const bool is_new = words_.insert(word).second;
      if (!tokens[0].is_identifier()) continue;
      const bool is_call = text_at(tokens, 1) == "(";
      if (is_new || is_call) follow(word, is_call);
      note(tokens);
    }
  }

  void note(Tokens use) {
    kernel_.cooperates = kernel_.cooperates || cooperates(use, language_);
    kernel_.dimensions = std::max(kernel_.dimensions, dimension_read(use));
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      if (use[0] != block_macros[axis]) continue;
      kernel_.names_block[axis] = true;
      kernel_.dimensions = std::max(kernel_.dimensions, axis + 1);
    }
  }

  /// Whether ## could make the name out of several words that have been reached.
  bool can_paste(std::string_view name) const {
    std::vector<bool> made(name.size() + 1);
    made[0] = !words_.contains(name);
    for (std::size_t begin = 0; begin < name.size(); ++begin) {
      for (std::size_t end = begin + 1; made[begin] && end <= name.size(); ++end) {
        if (words_.contains(name.substr(begin, end - begin))) made[end] = true;
      }
    }
    return made.back();
  }

  void follow_pasted() {
    for (const auto& [name, definition] : index_.names()) {
      if (!visited_.contains(definition) && can_paste(name)) follow(name, false);
    }
    for (const Words builtins : {Words(block_macros), Words(cooperative_words)}) {
      for (const auto name : builtins) {
        const Token token{name};
        if (can_paste(name)) note({&token, 1});
      }
    }
  }

  const SourceIndex& index_;
  Language language_;
  Signature& kernel_;
  std::vector<const SourceIndex::Definition*> queue_;
  std::unordered_set<const SourceIndex::Definition*> visited_;
  std::unordered_set<std::string_view> words_;
  bool pastes_ = false;
};

}  // namespace

void trace_reach(const SourceIndex& index, Language language, Position position,
                 Signature& kernel) {
  Tracer(index, language, kernel).trace(position);
}

}  // namespace ktune::detail::inspect
