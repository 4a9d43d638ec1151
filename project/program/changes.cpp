#include "project/program/changes.hpp"

#include <fmt/core.h>

#include <fstream>

#include "base/text.hpp"
#include "compile/inputs.hpp"
#include "project/program/shape_remarks.hpp"

namespace ktune::detail {
namespace {

/// In the order of cache_configs.
constexpr const char* cache_preferences[] = {"None", "Shared", "L1", "Equal"};

constexpr std::int64_t shared_without_asking = 48 << 10;

bool has_moved(const SourceChange& change) {
  std::ifstream file(change.file);
  std::string line;
  for (std::uint32_t i = 0; i < change.line; ++i) std::getline(file, line);
  return file.is_open() && line.find(trim(change.text)) == std::string::npos;
}

class ChangeWriter {
 public:
  ChangeWriter(const Definition& definition, const ProgramFacts& facts, Advice& advice)
      : definition_(definition),
        facts_(facts),
        advice_(advice),
        folder_(source_folder(definition, facts)) {}

  void add_parameter(const ParameterFacts& parameter, std::int64_t value) {
    if (parameter.is_build_option) {
      advice_.changes.push_back(
          {.remark = fmt::format("build with -D{}={}", parameter.name, value)});
    }
    for (const LinePart& part : parameter.parts) {
      const std::string old =
          part.at.text.substr(std::min<std::size_t>(part.start, part.at.text.size()), part.length);
      // A number keeps its type.
      const std::string suffix = old.substr(old.find_last_not_of("uUlL") + 1);
      edits_[part.at][part.start] = {part.length,
                                     std::to_string(part.scale * value + part.offset) + suffix};
    }
  }

  void add_host_uses(const ParameterFacts& parameter) {
    for (const ProgramLine& use : parameter.host_uses) {
      const SourceChange shared = change_at(use);
      const auto is_same = [&](const SourceChange& each) {
        return each.file == shared.file && each.line == shared.line;
      };
      if (use != parameter.origin.at && std::ranges::none_of(advice_.shared_with, is_same))
        advice_.shared_with.emplace_back(shared).remark = parameter.title;
    }
  }

  /// The user can judge what ktune cannot.
  void add_shorter_way(const ParameterFacts& parameter, std::int64_t value) {
    if (parameter.parts.size() != 1 && !parameter.is_build_option) return;
    advice_.notes.push_back(fmt::format(
        "it is shorter to make {} {} {}, but that changes other code too, which ktune has not "
        "checked",
        parameter.title, value,
        parameter.is_build_option ? "with -D"
                                  : "at " + file_and_line(parameter.origin.at, folder_)));
  }

  void add_own_constant(const ParameterFacts& parameter, std::int64_t value,
                        const ProgramLine& keeper) {
    if (parameter.parts.empty() && !parameter.is_build_option)
      return remark_on_launches(
          fmt::format("launch it with {} in place of {}", value, parameter.title));
    remark(facts_.definition.at,
           fmt::format("give this kernel and its launches a copy of {} that is {}, also in the "
                       "macros and functions that they use{}",
                       parameter.title, value, sparing(keeper)));
  }

  void add_register_cap(std::int64_t cap) {
    const LinePart& name = facts_.definition;
    const std::string attribute = fmt::format("__maxnreg__({})", cap);
    const std::string generic = facts_.kernel.substr(0, facts_.kernel.find('<'));
    if (name.start < name.at.text.size() &&
        name.at.text.substr(name.start).starts_with(generic.substr(generic.rfind(':') + 1))) {
      std::uint32_t start = name.start;
      while (start > 0 &&
             (name.at.text[start - 1] == ':' || is_word_character(name.at.text[start - 1])))
        --start;
      edits_[name.at][start] = {0, attribute + ' '};
    } else {
      remark(name.at, fmt::format("put {} before the kernel's name", attribute));
    }
  }

  void add_cache_config(const std::string& preference) {
    const auto index = std::ranges::find(cache_configs, preference) - cache_configs.begin();
    remark(facts_.launch,
           fmt::format("before the launch, call {0}FuncSetCacheConfig({1}, {0}FuncCachePrefer{2});",
                       definition_.capture->backend, entry_with(definition_, advice_.config),
                       cache_preferences[index]));
  }

  /// Says what does not follow by itself. The source keeps the values that `keeper` has too.
  void add_shape(const Limits& limits, const Values& usual, bool has_grid,
                 const ProgramLine* keeper, std::int64_t all_shared_bytes) {
    const Problem problem = problem_for(definition_, definition_.capture->size.named);
    ShapeChange change{facts_, usual, advice_.config};
    lay_out(definition_, advice_.config, problem, limits, change.shape);
    lay_out(definition_, usual, problem, limits, change.present);
    const Shape& shape = change.shape;
    if (keeper != nullptr) {
      if (facts_.shares_launch)
        remark_on_launches(
            fmt::format("give {} a launch of its own, apart from any other that this line launches",
                        facts_.kernel));
      if (shape.block != change.present.block)
        remark_on_launches(fmt::format("give this launch alone a block of {}{}",
                                       to_string(shape.block), sparing(*keeper)));
      for (const std::string& each : argument_remarks(change)) remark_on_launches(each);
    }
    if (has_grid || keeper != nullptr) remark_on_launches(grid_remark(change));
    if (const std::string shared = shared_remark(change);
        !shared.empty() && (facts_.guesses_shared || keeper != nullptr))
      remark_on_launches(shared);
    if (shape.shared_bytes > change.present.shared_bytes &&
        std::max<std::int64_t>(all_shared_bytes, static_cast<std::int64_t>(shape.shared_bytes)) >
            shared_without_asking)
      remark(facts_.launch,
             fmt::format("before its first launch, call {0}FuncSetAttribute({1}, "
                         "{0}FuncAttributeMaxDynamicSharedMemorySize, {2});",
                         definition_.capture->backend, entry_with(definition_, advice_.config),
                         shape.shared_bytes));
  }

  void finish() {
    for (const auto& [line, parts] : edits_) {
      SourceChange& change = advice_.changes.emplace_back(change_at(line));
      change.replacement = line.text;
      for (const auto& [start, edit] : parts)
        change.replacement.replace(std::min<std::size_t>(start, line.text.size()), edit.first,
                                   edit.second);
      std::erase_if(advice_.shared_with, [&](const SourceChange& each) {
        return each.file == change.file && each.line == change.line;
      });
    }
    for (std::vector<SourceChange>* list : {&advice_.changes, &advice_.shared_with})
      std::ranges::stable_sort(
          *list, {}, [](const SourceChange& each) { return std::tie(each.file, each.line); });
    for (const SourceChange& change : advice_.changes) {
      if (has_moved(change))
        add_once(advice_.notes,
                 fmt::format("{} has been edited since the capture, whose lines these are",
                             change.file));
    }
  }

 private:
  std::string sparing(const ProgramLine& keeper) const {
    return keeper.file.empty() || keeper == facts_.launch
               ? ", and change nothing for other code"
               : fmt::format(", and change nothing that {} uses", file_and_line(keeper, folder_));
  }

  SourceChange change_at(const ProgramLine& line) const {
    return {line.file.empty() ? "" : (folder_ / line.file).lexically_normal().string(), line.line,
            line.text};
  }
  void remark(const ProgramLine& line, std::string text) {
    advice_.changes.emplace_back(change_at(line)).remark = std::move(text);
  }
  void remark_on_launches(const std::string& text) {
    remark(facts_.launch, text);
    for (const ProgramLine& other : facts_.like_launches) remark(other, text);
  }

  const Definition& definition_;
  const ProgramFacts& facts_;
  Advice& advice_;
  fs::path folder_;
  /// By line, from the right: how many bytes give way to which text.
  std::map<ProgramLine,
           std::map<std::uint32_t, std::pair<std::uint32_t, std::string>, std::greater<>>>
      edits_;
};

}  // namespace

std::string file_and_line(const ProgramLine& line, const fs::path& folder) {
  return fmt::format("{}:{}", (folder / line.file).lexically_normal().string(), line.line);
}

void mind_shared_lines(std::span<Advice> all) {
  std::map<std::pair<std::string, std::uint32_t>, std::string> lines;
  for (Advice& advice : all) {
    for (SourceChange& change : advice.changes) {
      if (change.replacement.empty() ||
          lines.try_emplace({change.file, change.line}, change.replacement).first->second ==
              change.replacement)
        continue;
      change.remark = fmt::format("besides the change above, change this line as in: {}",
                                  trim(change.replacement));
      change.replacement.clear();
    }
  }
}

void add_changes(const Definition& definition, const ProgramFacts& facts, const Values& usual,
                 const Limits& limits,
                 const std::function<const ProgramLine*(const ParameterFacts&)>& keeper_of,
                 std::int64_t all_shared_bytes, Advice& advice) {
  ChangeWriter writer(definition, facts, advice);
  bool changes_shape = false;
  bool needs_new_grid = false;
  const ProgramLine* keeper = nullptr;
  for (const auto& [name, value] : advice.config) {
    if (value == usual.at(name)) continue;
    if (name == register_cap_name) writer.add_register_cap(value.integer());
    if (name == cache_config_name) writer.add_cache_config(value.text());
    const auto parameter = std::ranges::find(facts.parameters, name, &ParameterFacts::name);
    if (parameter == facts.parameters.end()) continue;
    if (const ProgramLine* line = keeper_of(*parameter)) {
      keeper = line;
      writer.add_shorter_way(*parameter, value.integer());
      if (parameter->changes_code) writer.add_own_constant(*parameter, value.integer(), *line);
    } else {
      writer.add_parameter(*parameter, value.integer());
    }
    writer.add_host_uses(*parameter);
    changes_shape = true;
    needs_new_grid = needs_new_grid || parameter->needs_new_grid;
  }
  if (changes_shape) writer.add_shape(limits, usual, needs_new_grid, keeper, all_shared_bytes);
  writer.finish();
}

}  // namespace ktune::detail
