#include "core/work/source/stripping.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

std::string_view rest_of_line(std::string_view text, std::size_t at) {
  std::size_t end = text.find('\n', at);
  while (end != std::string_view::npos && text[end - 1] == '\\') end = text.find('\n', end + 1);
  return text.substr(at, end - at);
}

}  // namespace

void drop_text(SourceFile& file, const IsTuned& is_tuned) {
  file.text.clear();
  std::erase_if(file.directives, [&](const Directive& directive) {
    return directive.kind != Directive::Kind::redefinition || !is_tuned(directive.name);
  });
  for (Directive& directive : file.directives) directive.begin = directive.end = 0;
}

void leave_out(SourceFile& file, const IsTuned& is_tuned,
               const std::vector<std::string>& telling_words) {
  std::string stand_in =
      "#error \"this header was left out of the bundle or capture, since no build of the kernel "
      "read it. Build this variant from the kernel's files\"\n";
  for (const std::string& word : telling_words) {
    if (has_outside_comments(file.text, word)) stand_in += fmt::format("#if 0\n{}\n#endif\n", word);
  }
  drop_text(file, is_tuned);
  file.text = std::move(stand_in);
  file.is_left_out = true;
}

void drop_include_folders(SourceFile& file) {
  for (Directive& directive : file.directives) {
    if (directive.file < 0 || !directive.name.starts_with('/')) continue;
    directive.name = fs::path(directive.name).filename();
    const std::size_t length = directive.end - directive.begin;
    file.text.replace(directive.begin, length,
                      fmt::format("{:<{}}", '"' + directive.name + '"', length));
  }
}

std::set<std::string> words_deciding_includes(const Sources& sources,
                                              std::map<std::string, std::string> values) {
  std::vector<std::string> unread;
  for (const SourceFile& file : sources.files) {
    const std::vector<std::string> conditions = conditions_of(file.text);
    for (std::size_t i = 0; i < std::min(conditions.size(), file.directives.size()); ++i) {
      const Directive& directive = file.directives[i];
      if (directive.kind == Directive::Kind::redefinition) {
        values[directive.name] +=
            fmt::format(" {} {}", conditions[i], rest_of_line(file.text, directive.end));
      } else if (directive.file >= 0) {
        unread.push_back(conditions[i]);
      }
    }
  }
  std::set<std::string> words;
  while (!unread.empty()) {
    const std::string text = std::move(unread.back());
    unread.pop_back();
    replace_words(text, [&](std::string_view word, std::size_t) {
      if (const auto [added, is_new] = words.emplace(word); is_new)
        unread.push_back(values[*added]);
      return std::nullopt;
    });
  }
  return words;
}

}  // namespace ktune::detail
