#include "frontend/macros.hpp"

#include <fmt/core.h>

#include <span>

#include "base/text.hpp"

namespace ktune::detail::frontend {
namespace {

using Scope = Placement::Scope;

std::string value_name(const Macro& macro) { return std::string(value_prefix) + macro.name; }

/// `site` tells apart the places that can lie inside each other.
std::string hide(const Macro& macro, std::string_view site) {
  return fmt::format("#ifdef {0}\n#undef {0}\n#define __KTUNE_HID_{1}_{0}\n#endif\n", macro.name,
                     site);
}

std::string restore(const Macro& macro, std::string_view site) {
  return fmt::format(
      "#ifdef __KTUNE_HID_{1}_{0}\n#undef __KTUNE_HID_{1}_{0}\n#undef {0}\n#define {0} "
      "{2}\n#endif\n",
      macro.name, site, value_name(macro));
}

bool is_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && is_digit(text.front()) && is_digit(text.back()) &&
         text.find_first_not_of("0123456789.e+-") == std::string::npos &&
         (contains(text, 'e') || text.find_first_of("+-") == std::string::npos);
}

}  // namespace

std::string Literal::spell(const std::string& value) const {
  const bool is_whole = value.find_first_of(".e") == std::string::npos;
  if (!is_number(value) || (!is_real && !is_whole)) return value;
  return value + (is_real && is_whole ? ".0" : "") + suffix;
}

void EditedText::copy(std::string_view from, std::size_t begin, std::size_t end) {
  copies_.push_back({text_.size(), begin, end - begin});
  text_ += from.substr(begin, end - begin);
}

std::optional<std::size_t> EditedText::origin_of(std::size_t offset) const {
  for (const Copied& copy : copies_) {
    if (offset >= copy.to && offset < copy.to + copy.size) return copy.from + offset - copy.to;
  }
  return std::nullopt;
}

/// The directives at the start of the source that are the same in every configuration.
struct Renderer::Preamble {
  std::size_t end = 0;
  std::vector<std::pair<std::size_t, std::size_t>> postponed;  ///< They only set ktune's macros.
  std::set<std::size_t> macros;                                ///< Those that it depends on.
  std::set<std::size_t> headers;
};

/// One rendering.
class Renderer::Pass {
 public:
  Pass(Renderer& renderer, const std::vector<Placement>& placements)
      : renderer_(renderer),
        request_(renderer.request_),
        macros_(request_.macros),
        placements_(placements) {}

  Rendering run(const std::string& includes) {
    Rendering rendering;
    for (std::size_t file = 1; file < renderer_.file_count(); ++file) {
      const std::vector<Edit> edits = edits_of(file);
      if (!edits.empty())
        copy(file, edits, 0, renderer_.text_of(file).size(), rendering.headers[file]);
    }
    const Preamble preamble = find_preamble();
    std::string before = includes + "#line 1 \"<macros>\"\n";
    std::string after = "#line 1 \"<macros>\"\n";
    for (std::size_t i = 0; i < macros_.size(); ++i) {
      if (placements_[i].is_for_libraries && request_.is_for_second_compiler) {
        rendering.first_macros += definition_of(i);
      } else {
        (placements_[i].is_for_libraries || preamble.macros.contains(i) ? before : after) +=
            definition_of(i);
      }
    }
    rendering.is_settled =
        std::ranges::count(placements_, Scope::undecided, &Placement::scope) == 0;
    rendering.preamble_headers = preamble.headers;
    const std::vector<Edit> edits = edits_of(0);
    if (preamble.end == 0) {
      rendering.rest.add(before + after);
    } else {
      rendering.preamble.add(before);
      rendering.rest.add(after);
      std::size_t at = 0;
      for (const auto& [begin, end] : preamble.postponed) {
        copy_lines(edits, std::exchange(at, end), begin, rendering.preamble);
        copy_lines(edits, begin, end, rendering.rest);
      }
      copy_lines(edits, at, preamble.end, rendering.preamble);
    }
    copy_lines(edits, preamble.end, request_.unit.source.size(), rendering.rest);
    return rendering;
  }

 private:
  bool is_put_aside(std::size_t i) const {
    return placements_[i].is_hidden || !placements_[i].files.empty();
  }

  /// With `is_macro` off, only as much as lets a header define it later.
  std::string definition(std::size_t i, const std::string& value, bool is_macro) const {
    const Macro& macro = macros_[i];
    const auto define = [](const std::string& name, const std::string& body) {
      return fmt::format("#undef {}\n#define {} {}\n", name.substr(0, name.find('(')), name, body);
    };
    if (!is_put_aside(i)) return is_macro ? define(macro.name, value) : "";
    return define(value_name(macro), value) +
           (is_macro ? define(macro.name, value_name(macro)) : "");
  }

  std::string definition_of(std::size_t i) const {
    const Placement& placement = placements_[i];
    return definition(i, macros_[i].value,
                      placement.scope == Scope::everywhere || placement.files.contains(0));
  }

  /// What takes the place of the source's own #define. A plain int needs no looking into.
  std::string replacement(std::size_t i, const std::string& body) const {
    const Macro& macro = macros_[i];
    const Literal& literal = placements_[i].literal;
    const bool is_plain_int = body.size() < 10 && std::ranges::all_of(body, is_digit);
    if (!is_identifier(macro.name) || !is_number(macro.value))
      return definition(i, macro.value, true);
    if (is_plain_int) return "#undef " + own_name(macro) + '\n' + definition(i, macro.value, true);
    return fmt::format("#undef {0}\n#define {0} {1}\n", own_name(macro), body) +
           definition(i, literal.is_own ? body : literal.spell(macro.value), true);
  }

  /// The #line that makes the next line count as the one with that byte.
  std::string line_at(std::size_t file, std::size_t offset) {
    const std::string& text = renderer_.text_of(file);
    std::size_t from = 0;
    std::int64_t line = 1;
    std::string name = "\"source\"";
    for (const Outline::Directive& directive : renderer_.outline_of(file).directives) {
      if (directive.end >= offset) break;
      if (directive.keyword != "line" || directive.operands.empty() ||
          !is_digit(directive.operands[0].text[0]))
        continue;
      from = directive.end;
      line = std::strtoll(directive.operands[0].text.c_str(), nullptr, 10) - 1;
      if (directive.operands.size() > 1) name = directive.operands[1].text;
    }
    line += std::count(text.data() + from, text.data() + offset, '\n');
    return fmt::format("#line {} {}\n", std::max<std::int64_t>(line, 1), name);
  }

  void copy(std::size_t file, const std::vector<Edit>& edits, std::size_t begin, std::size_t end,
            EditedText& to) {
    const std::string& text = renderer_.text_of(file);
    for (const Edit& edit : edits) {
      if (edit.begin < begin || edit.end > end) continue;
      to.copy(text, begin, edit.begin);
      to.add(edit.text);
      if (edit.adds_lines) to.add(line_at(file, edit.end));
      begin = edit.end;
    }
    to.copy(text, begin, end);
  }

  void copy_lines(const std::vector<Edit>& edits, std::size_t begin, std::size_t end,
                  EditedText& to) {
    if (begin == end) return;
    to.add(begin == 0 ? "#line 1 \"source\"\n" : line_at(0, begin));
    copy(0, edits, begin, end, to);
    to.add("\n");
  }

  /// The source's own #define, and the includes of libraries.
  void edit_directives(std::size_t file, std::vector<Edit>& edits) {
    const std::string& text = renderer_.text_of(file);
    std::string hidden;
    std::string restored;
    std::vector<std::size_t> mentioned;
    for (std::size_t i = 0; i < macros_.size(); ++i) {
      if (!macros_[i].is_asked && renderer_.mentions(file, name_of(macros_[i])))
        mentioned.push_back(i);
      if (!placements_[i].is_hidden) continue;
      hidden += hide(macros_[i], "library");
      restored += restore(macros_[i], "library");
    }
    if (mentioned.empty() && hidden.empty()) return;
    bool has_added_lines = false;
    for (const Outline::Directive& directive : renderer_.outline_of(file).directives) {
      const std::size_t count = edits.size();
      for (const std::size_t i : mentioned) {
        if (!renderer_.replaces(file, directive, name_of(macros_[i]))) continue;
        edits.push_back(
            {directive.begin, directive.end, replacement(i, directive.body(text)), true});
      }
      if (!hidden.empty() && directive.is_include() && !directive.header().empty() &&
          !renderer_.files_.contains(directive.header())) {
        edits.push_back(
            {directive.begin, directive.end,
             fmt::format("{}{}{}\n{}", hidden, line_at(file, directive.begin),
                         text.substr(directive.begin, directive.end - directive.begin), restored),
             true});
      }
      // A #line in a branch that is not taken is lost, while the lines added there still count.
      if (has_added_lines && (directive.keyword.starts_with("el") || directive.keyword == "endif"))
        edits.push_back({directive.end, directive.end, "\n", true});
      has_added_lines = directive.depth > 0 && (has_added_lines || edits.size() > count);
    }
  }

  std::vector<Edit> edits_of(std::size_t file) {
    const std::string& text = renderer_.text_of(file);
    std::vector<Edit> edits;
    edit_directives(file, edits);
    std::string opening;
    std::string closing;
    for (std::size_t i = 0; i < macros_.size(); ++i) {
      const Macro& macro = macros_[i];
      const Placement& placement = placements_[i];
      for (const Origin& old : placement.initializers) {
        if (old.file != file) continue;
        const auto lines = std::count(text.data() + old.begin, text.data() + old.end, '\n');
        edits.push_back(
            {old.begin, old.end, placement.literal.spell(macro.value) + std::string(lines, '\n')});
      }
      if (file == 0 || placement.files.empty()) continue;
      const bool is_macro = placement.files.contains(file);
      if (!is_macro && !renderer_.mentions(file, macro.name)) continue;
      opening += hide(macro, std::to_string(file));
      if (is_macro) opening += fmt::format("#define {} {}\n", macro.name, value_name(macro));
      closing += "#undef " + macro.name + '\n' + restore(macro, std::to_string(file));
    }
    if (!opening.empty()) {
      edits.push_back({0, 0, opening + "#line 1\n"});
      edits.push_back({text.size(), text.size(), '\n' + closing});
    }
    std::ranges::stable_sort(edits, {},
                             [](const Edit& edit) { return std::pair(edit.begin, edit.end); });
    return edits;
  }

  /// Whether a header's text, or what it expands to, changes with the macro's value.
  bool depends(std::size_t file, std::size_t i) {
    const Placement& placement = placements_[i];
    const std::string name = name_of(macros_[i]);
    if (placement.files.contains(file) ||
        std::ranges::count(placement.initializers, file, &Origin::file) != 0)
      return true;
    return renderer_.mentions(file, name) &&
           (placement.scope != Scope::some_files || renderer_.outline_of(file).sets(name));
  }

  std::set<std::size_t> macros_behind(std::span<const Outline::Directive> group,
                                      const std::set<std::size_t>& headers) {
    std::set<std::size_t> found;
    for (std::size_t i = 0; i < macros_.size(); ++i) {
      const auto names_it = [&, name = name_of(macros_[i])](const Outline::Directive& directive) {
        return std::ranges::count(directive.operands, name, &Token::text) != 0;
      };
      if (std::ranges::any_of(group, names_it) ||
          std::ranges::any_of(headers, [&](std::size_t file) { return depends(file, i); }))
        found.insert(i);
    }
    return found;
  }

  /// Whether the directives test and set nothing but macros that vary.
  bool can_wait(std::span<const Outline::Directive> group) const {
    const auto varies = [&](const Token& token) {
      return std::ranges::any_of(
          macros_, [&](const Macro& macro) { return macro.varies && macro.name == token.text; });
    };
    return std::ranges::all_of(group, [&](const Outline::Directive& directive) {
      if (directive.keyword == "define" || directive.keyword == "undef")
        return !directive.operands.empty() && varies(directive.operands[0]);
      const auto is_known = [&](const Token& token) {
        return !token.is_word || token.text == "defined" || varies(token);
      };
      return directive.keyword == "endif" || directive.keyword == "error" ||
             (directive.is_condition() && std::ranges::all_of(directive.operands, is_known));
    });
  }

  /// A macro's value may name another, which must then be defined as early.
  void add_macros_in_values(std::set<std::size_t>& found) const {
    for (std::vector<std::size_t> pending(found.begin(), found.end()); !pending.empty();) {
      const std::string& value = macros_[pending.back()].value;
      pending.pop_back();
      for (std::size_t i = 0; i < macros_.size(); ++i) {
        if (has_word(value, name_of(macros_[i])) && found.insert(i).second) pending.push_back(i);
      }
    }
  }

  Preamble find_preamble() {
    const auto varies = [&](std::size_t i) { return macros_[i].varies; };
    Preamble found;
    for (std::size_t i = 0; i < macros_.size(); ++i) {
      if (placements_[i].is_for_libraries || placements_[i].is_early) found.macros.insert(i);
    }
    add_macros_in_values(found.macros);
    // With include folders the headers are not all known, and any of them may read a macro.
    if (std::ranges::any_of(found.macros, varies) || !request_.unit.include_folders.empty() ||
        request_.unit.source.find("include") == std::string::npos)
      return {};
    const Outline& outline = renderer_.outline_of(0);
    Preamble kept;
    for (auto first = outline.directives.begin(); first != outline.directives.end();) {
      const auto last =
          std::find_if(first, outline.directives.end(), [](auto& each) { return each.depth == 0; });
      if (last == outline.directives.end() || last->begin > outline.code_begin) break;
      const std::span<const Outline::Directive> group(first, last + 1);
      first = last + 1;
      std::set<std::size_t> headers = renderer_.headers_behind(
          std::string_view(request_.unit.source)
              .substr(group.front().begin, group.back().end - group.front().begin));
      std::set<std::size_t> macros = macros_behind(group, headers);
      add_macros_in_values(macros);
      if (std::ranges::any_of(macros, varies)) {
        if (!can_wait(group)) break;
        found.postponed.emplace_back(group.front().begin, group.back().end);
        continue;
      }
      found.macros.merge(macros);
      found.headers.merge(headers);
      found.end = group.back().end;
      if (std::ranges::any_of(group, &Outline::Directive::is_include)) kept = found;
    }
    return kept;
  }

  Renderer& renderer_;
  const InspectRequest& request_;
  const std::vector<Macro>& macros_;
  const std::vector<Placement>& placements_;
};

Renderer::Renderer(const InspectRequest& request) : request_(request) {
  for (const UnitFile& header : request.unit.headers)
    files_.emplace(header.name, files_.size() + 1);
}

Rendering Renderer::render(const std::vector<Placement>& placements, const std::string& includes) {
  return Pass(*this, placements).run(includes);
}

const std::string& Renderer::text_of(std::size_t file) const {
  return file == 0 ? request_.unit.source : request_.unit.headers[file - 1].text;
}

const Outline& Renderer::outline_of(std::size_t file) {
  return outlines_.try_emplace(file, text_of(file)).first->second;
}

bool Renderer::mentions(std::size_t file, const std::string& name) {
  return has_word(text_of(file), name) && outline_of(file).words.contains(name);
}

bool Renderer::replaces(std::size_t file, const Outline::Directive& directive,
                        const std::string& name) {
  if (!directive.sets(name)) return false;
  if (file == 0 || !mentions(0, name) || !outline_of(0).sets(name)) return true;
  return std::ranges::any_of(outline_of(0).directives, [&](const Outline::Directive& own) {
    return own.sets(name) && own.body(text_of(0)) == directive.body(text_of(file));
  });
}

bool Renderer::is_own(std::size_t file) const {
  if (file == 0) return true;
  // A header starts with a #line that has its name.
  const std::string& text = text_of(file);
  return text.find('/') > text.find('\n') &&
         text_of(0).find('"' + request_.unit.headers[file - 1].name + '"') != std::string::npos;
}

bool Renderer::has_typedef(const std::string& name) {
  for (std::size_t file = 0; file < file_count(); ++file) {
    if (mentions(file, name) && outline_of(file).typedefs.contains(name)) return true;
  }
  return false;
}

bool Renderer::is_set_by_source(const std::string& name) {
  for (std::size_t file = 0; file < file_count(); ++file) {
    if (mentions(file, name) && outline_of(file).sets(name)) return true;
  }
  return false;
}

std::set<std::size_t> Renderer::headers_behind(std::string_view text) const {
  std::set<std::size_t> found;
  for (std::vector<std::string_view> pending{text}; !pending.empty();) {
    const std::string_view next = pending.back();
    pending.pop_back();
    const auto add = [&](std::size_t file) {
      if (found.insert(file).second) pending.emplace_back(text_of(file));
    };
    Mentions mentions;
    for (const Directive& directive : lex(next, mentions)) {
      if (const auto file = files_.find(directive.name); file != files_.end()) add(file->second);
    }
    // A computed include leads to a header that is there under the name that it spells.
    for (const auto& [name, file] : files_) {
      if (!mentions.computed_include) break;
      if (!is_rewritten_name(name)) add(file);
    }
  }
  return found;
}

}  // namespace ktune::detail::frontend
