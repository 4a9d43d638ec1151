#include "core/work/source/unit.hpp"

#include <fmt/core.h>

#include <charconv>
#include <set>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

constexpr std::string_view header_prefix = "ktune_header_";

std::string header_name(std::size_t index) { return fmt::format("{}{}.h", header_prefix, index); }

std::string line_directive(const std::string& name) {
  std::string text = "#line 1 \"";
  for (const char c : name) {
    if (c == '"' || c == '\\') text += '\\';
    text += c == '\n' || c == '\r' ? ' ' : c;
  }
  return text + "\"\n";
}

std::string render_file(const SourceFile& file) {
  std::string text = line_directive(file.name);
  std::size_t copied = 0;
  for (const Directive& directive : file.directives) {
    if (directive.file < 0) continue;
    text.append(file.text, copied, directive.begin - copied);
    text += fmt::format("\"{}\"", header_name(directive.file));
    // The name may have run over several lines.
    for (copied = directive.begin; copied < directive.end; ++copied) {
      if (file.text[copied] == '\n') text += "\\\n";
    }
  }
  // The blank line keeps a final backslash from joining this file to the next.
  return text.append(file.text, copied) + '\n';
}

/// Whether a log names a file at `at`, as in "name:3:" or "name(3)".
bool names_file(std::string_view log, std::size_t at, std::string_view name) {
  const std::string_view rest = log.substr(at);
  return rest.starts_with(name) && rest.size() > name.size() &&
         (rest[name.size()] == ':' || rest[name.size()] == '(');
}

void fill_in_pragmas(std::string& text, const Values& macros,
                     const std::vector<std::string>& names) {
  for (std::size_t at = 0; (at = text.find("pragma", at)) != std::string::npos; ++at) {
    const std::size_t begin = text.rfind('\n', at) + 1;
    const std::string_view line = std::string_view(text).substr(begin, text.find('\n', at) - begin);
    if (trim(line.substr(0, at - begin)) != "#" || !has_word(line, "unroll")) continue;
    bool dropped = false;
    const std::string filled =
        replace_words(line, [&](std::string_view word, std::size_t) -> std::optional<std::string> {
          if (!contains(names, word)) return std::nullopt;
          std::string value = macros.find(word)->second.text();
          dropped = dropped || value == "0";
          return value;
        });
    text.replace(begin, line.size(), dropped ? "" : filled);
    if (dropped) at = begin;
  }
}

}  // namespace

void fill_in_unroll_factors(Unit& unit, const Values& macros,
                            const std::vector<std::string>& names) {
  if (names.empty()) return;
  fill_in_pragmas(unit.source, macros, names);
  for (UnitFile& header : unit.headers) fill_in_pragmas(header.text, macros, names);
}

Unit render(const Sources& sources, Language language) {
  Unit unit{language};
  std::set<std::int32_t> included;
  for (std::size_t index = 0; index < sources.files.size(); ++index) {
    if (index < sources.root_count) unit.source += render_file(sources.files[index]);
    for (const Directive& directive : sources.files[index].directives)
      included.insert(directive.file);
  }
  std::set<std::string> spellings;
  for (const Alias& alias : sources.aliases) {
    if (alias.file < 0 || !spellings.insert(alias.spelling).second) continue;
    included.insert(alias.file);
    unit.headers.push_back(
        {alias.spelling, fmt::format("#include \"{}\"\n", header_name(alias.file))});
  }
  for (const std::int32_t index : included) {
    if (index < 0) continue;
    unit.headers.push_back({header_name(index), render_file(sources.files[index])});
  }
  return unit;
}

bool is_rewritten_name(std::string_view name) { return name.starts_with(header_prefix); }

std::uint32_t file_behind(const Sources& sources, const std::string& unit_name) {
  std::uint32_t index = 0;
  if (is_rewritten_name(unit_name))
    std::from_chars(&unit_name[header_prefix.size()], unit_name.data() + unit_name.size(), index);
  return index < sources.files.size() && unit_name == header_name(index) ? index
                                                                         : sources.root_count - 1;
}

std::string translate_log(const Sources& sources, std::string_view log) {
  std::string text;
  for (std::size_t at = 0; at < log.size();) {
    const std::size_t before = at;
    if (at == 0 || log[at - 1] == '\n' || log[at - 1] == ' ') {
      for (const SourceFile& file : sources.files) {
        if (!names_file(log, at, file.name)) continue;
        text += sources.display(file.name);
        at += file.name.size();
        break;
      }
    }
    if (at == before) text += log[at++];
  }
  return std::string(trim(text));
}

}  // namespace ktune::detail
