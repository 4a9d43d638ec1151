#include "project/program/gather_facts.hpp"

#include <sstream>

#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

/// Empty if the way leads through the top of the file system, or names the home folder.
std::optional<std::string> way_between(const fs::path& from, const fs::path& to) {
  fs::path common = from;
  while (!is_within(to, common) && common.has_filename()) common = common.parent_path();
  const fs::path home = absolute_path(environment("HOME") + "/.");
  const bool names_home = is_within(to, home) && !is_within(common, home);
  if (!common.has_filename() || names_home) return std::nullopt;
  return to.lexically_relative(from);
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// Whether the line is one message, which has the name only as whole arguments.
bool only_prints(const std::string& line, const std::string& name) {
  std::string code = line;
  std::erase_if(code, [](char each) { return each == ' ' || each == '\t'; });
  const auto starts = [&](std::string_view start) { return code.starts_with(start); };
  const auto without_arguments = [&](std::string_view word, std::size_t at) {
    const bool is_whole = at > 0 && contains(std::string_view(",<"), code[at - 1]) &&
                          contains(std::string_view(",<);"), code[at + word.size()]);
    return is_whole ? std::optional<std::string>("") : std::nullopt;
  };
  return std::ranges::any_of(std::array{"printf(", "fprintf(std", "std::cout<", "std::cerr<"},
                             starts) &&
         std::ranges::count(code, ';') <= 1 &&
         !has_word(replace_words(code, without_arguments), name);
}

/// Whether the source shows how the whole shape follows each parameter.
bool is_self_explaining(const LaunchModel& model) {
  const auto moves_grid = [](const InferredParameter& each) { return !each.grid_axes.empty(); };
  return !model.guesses_shared && std::ranges::none_of(model.axes, &LaunchModel::Axis::is_open) &&
         std::ranges::none_of(model.parameters, moves_grid);
}

class FactGatherer {
 public:
  FactGatherer(const SourceTree& tree, const ProgramUnit& unit) : tree_(tree), unit_(unit) {}

  std::string name_of(const fs::path& file) const {
    return way_between(tree_.folder(), absolute_path(file)).value_or(file.filename());
  }

  const SourceFile* file_of(const SourcePlace& place) const {
    const auto file = std::ranges::find(unit_.sources->files, place.file, &SourceFile::name);
    return file == unit_.sources->files.end() ? nullptr : &*file;
  }

  ProgramLine line_at(const SourcePlace& place) {
    const SourceFile* file = file_of(place);
    if (file == nullptr) return {};
    const auto [known, is_new] = lines_.try_emplace(file);
    if (is_new) known->second = lines_of(file->text);
    return {name_of(file->path), place.line,
            place.line - 1 < known->second.size() ? known->second[place.line - 1] : ""};
  }

  LinePart part_at(const TiedText& text) {
    return {line_at(text.place), std::max(text.place.column, 1U) - 1, text.place.length, text.scale,
            text.offset};
  }

  ParameterFacts of(const InferredParameter& parameter, const LaunchModel& model) {
    const TermLeaf& leaf = parameter.leaf;
    ParameterFacts facts{parameter.name, parameter.title(),
                         unit_.flags.defines.contains(parameter.name), part_at({leaf.place})};
    for (const TiedText& text : parameter.texts) {
      if (file_of(text.place) != nullptr) facts.parts.push_back(part_at(text));
    }
    facts.needs_new_grid = !parameter.grid_axes.empty() ||
                           std::ranges::any_of(model.axes, &LaunchModel::Axis::is_open);
    // What does not follow by itself is advised for one launch only.
    if (!is_self_explaining(model)) {
      for (const SourcePlace& other : model.like_launches)
        facts.sharers.push_back({{}, line_at(other)});
    }
    for (const SourcePlace& use : leaf.host_uses) add_once(facts.host_uses, line_at(use));
    facts.changes_code = parameter.changes_code() || !parameter.twin.empty();
    // A block that changes together with a template argument is what picks among the instances.
    const auto is_with_argument = [&](const InferredParameter& each) {
      return each.is_in_entry && !each.twin.empty() && each.twin == parameter.twin;
    };
    const bool picks_instance = std::ranges::any_of(model.parameters, is_with_argument);
    for (const Sharer& sharer : leaf.sharers) {
      if (!picks_instance || !model.kernel.starts_with(sharer.kernel + '<'))
        facts.sharers.push_back({sharer.kernel, line_at(sharer.place), sharer.instances});
    }
    for (const auto& [place, term] : parameter.host_conditions) {
      add_once(facts.host_uses, line_at(place));
      add_once(facts.host_checks, {line_at(place), term});
    }
    if (facts.is_build_option) {
      for (const ProgramUnit& other : includers_of({}))
        add_uses(*other.sources, leaf.carriers, facts);
    }
    for (const TiedText& text : parameter.texts) {
      const SourceFile* header = file_of(text.place);
      if (header == nullptr) continue;
      for (const ProgramUnit& other : includers_of(header->path)) {
        if (leaf.kind == TermLeaf::Kind::constant && text.place == leaf.place) {
          add_uses(*other.sources, leaf.carriers, facts);
        } else if (other.sources->mentions.cuda_kernel) {
          // A number in a header's macro or function may shape that file's launches too.
          facts.sharers.push_back({{}, {name_of(other.file), 1}});
        }
      }
    }
    for (const Export& each : leaf.exports) {
      const SourceFile* file = file_of(each.place);
      if (file == nullptr || !(each.is_external || is_header(file->path))) continue;
      for (const ProgramUnit& other : includers_of(is_header(file->path) ? file->path : fs::path()))
        add_uses(*other.sources, {each.name}, facts);
    }
    return facts;
  }

 private:
  const std::vector<ProgramUnit>& includers_of(const fs::path& header) {
    const auto [known, is_new] = includers_.try_emplace(header);
    if (is_new) known->second = tree_.others_that_include(header, unit_);
    return known->second;
  }

  /// The front end has not read that source, so any kernel there may be what uses the constant.
  void add_uses(const Sources& other, const std::vector<std::string>& names,
                ParameterFacts& facts) const {
    const auto is_new = [&](const SourceFile& file) {
      return std::ranges::count(unit_.sources->files, file.id, &SourceFile::id) == 0;
    };
    const bool has_device_code = std::ranges::any_of(other.files, [&](const SourceFile& file) {
      return is_new(file) &&
             (has_outside_comments(file.text, "__global__") ||
              has_outside_comments(file.text, "__device__") || has_launch_marks(file.text));
    });
    for (const SourceFile& file : other.files) {
      if (!is_new(file)) continue;
      const std::vector<std::string> lines = lines_of(file.text);
      for (std::uint32_t i = 0; i < lines.size(); ++i) {
        const auto is_used = [&](const std::string& name) {
          return has_word(lines[i], name) && has_outside_comments(lines[i], name);
        };
        if (std::ranges::none_of(names, is_used)) continue;
        const ProgramLine use{name_of(file.path), i + 1, lines[i]};
        if (has_device_code) {
          facts.sharers.push_back({.at = use, .is_unread = true});
          break;
        }
        add_once(facts.host_uses, use);
        const auto is_more_than_printed = [&](const std::string& name) {
          return is_used(name) && !only_prints(lines[i], name);
        };
        if (std::ranges::any_of(names, is_more_than_printed)) add_once(facts.host_checks, {use});
      }
    }
  }

  const SourceTree& tree_;
  const ProgramUnit& unit_;
  std::map<const SourceFile*, std::vector<std::string>> lines_;
  std::map<fs::path, std::vector<ProgramUnit>> includers_;
};

}  // namespace

ProgramFacts gather_facts(const SourceTree& tree, const ProgramUnit& unit, const ProgramUnit& whole,
                          const LaunchReading& reading, const LaunchModel& model) {
  FactGatherer gatherer(tree, whole);
  ProgramFacts facts{.kernel = model.kernel,
                     .folder = way_between(capture_folder(), tree.folder()),
                     .definition = gatherer.part_at({reading.kernel}),
                     .launch = gatherer.line_at(model.launch),
                     .guesses_shared = model.guesses_shared,
                     .notes = model.notes,
                     .sizes = model.sizes,
                     .shares_launch = model.is_shared,
                     .grid = {model.grid(0), model.grid(1), model.grid(2)},
                     .shared = model.shared};
  for (const auto& [index, term] : model.arguments)
    facts.arguments[model.size_names.at(index)] = term;
  if (is_self_explaining(model)) {
    for (const SourcePlace& other : model.like_launches)
      facts.like_launches.push_back(gatherer.line_at(other));
  }
  for (const SourceFile& root : std::span(unit.sources->files).first(unit.sources->root_count))
    facts.roots.push_back(gatherer.name_of(root.path));
  for (const fs::path& folder : unit.flags.include) {
    if (const auto way = way_between(tree.folder(), folder)) facts.include.push_back(*way);
  }
  for (const InferredParameter& parameter : model.parameters)
    facts.parameters.push_back(gatherer.of(parameter, model));
  const std::string bare_name = WatchedKernel{model.kernel}.bare_name();
  // Files that clash when they are read together may hide a launch.
  for (const SourceFile& file : std::span(whole.sources->files)
                                    .first(whole.sources->root_count)
                                    .last(whole.later_files.size())) {
    const auto is_in_it = [&](const LaunchSite& site) { return site.place.file == file.name; };
    if (!has_outside_comments(file.text, bare_name) || std::ranges::any_of(reading.sites, is_in_it))
      continue;
    for (ParameterFacts& parameter : facts.parameters)
      parameter.sharers.push_back({{}, gatherer.line_at({file.name, 1})});
  }
  return facts;
}

}  // namespace ktune::detail
