#include <algorithm>
#include <functional>
#include <map>

#include "base/text.hpp"
#include "tuner/results/figures.hpp"
#include "tuner/results/markup.hpp"

namespace ktune::detail::formats {
namespace {

/// Trials whose reasons differ only in their numbers.
struct Cause {
  const Trial* example = nullptr;
  std::size_t count = 0;
};

/// The first error of a compiler's log, which follows a summary. Otherwise the first line.
std::string_view headline_of(const Trial& trial) {
  std::string_view text = trim(trial.reason);
  if (trial.status == Trial::Status::compile_error) {
    const std::size_t error = text.find("error", text.find('\n'));
    if (error != std::string_view::npos) text.remove_prefix(text.rfind('\n', error) + 1);
  }
  return text.empty() ? "no reason given" : text.substr(0, text.find('\n'));
}

std::string without_numbers(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    const bool in_number = pattern.ends_with('#');
    if (c == '-' || (in_number && (is_word_character(c) || c == '.' || c == '+'))) continue;
    pattern += is_digit(c) ? '#' : c;
  }
  return pattern;
}

std::string list_of(const std::map<std::string, Cause>& by_pattern) {
  constexpr std::size_t most_shown = 6;
  std::vector<Cause> causes;
  causes.reserve(by_pattern.size());
  for (const auto& entry : by_pattern) causes.push_back(entry.second);
  std::ranges::stable_sort(causes, std::greater(), &Cause::count);

  std::string html;
  std::size_t others = 0;
  for (std::size_t i = 0; i < causes.size(); ++i) {
    const auto& [example, count] = causes[i];
    if (i >= most_shown) {
      others += count;
      continue;
    }
    append(html, "<details><summary><b>{}</b> {}</summary><pre>{}\n\n{}</pre></details>\n",
           count_text(count), escaped(headline_of(*example), 200),
           escaped(to_string(example->config)), escaped(example->reason));
  }
  if (others > 0) append(html, "<p>and {} for other reasons</p>", count_text(others));
  return html;
}

}  // namespace

std::string failures_figure(const Survey& survey) {
  if (survey.all.failures == 0) return {};
  struct Tally {
    std::size_t count = 0;
    std::map<std::string, Cause> causes;
  };
  std::map<Trial::Status, Tally> tallies;
  for (const Trial& trial : survey.result.trials) {
    if (!has_failed(trial)) continue;
    Tally& tally = tallies[trial.status];
    ++tally.count;
    Cause& cause = tally.causes[without_numbers(headline_of(trial))];
    if (cause.count++ == 0) cause.example = &trial;
  }

  std::string body = "<table>";
  for (const auto& [status, tally] : tallies) {
    append(body,
           "<tr><th scope='row'>{}<td class='number'>{}<td class='bar'>"
           "<i style='width:{:.1f}%'></i><td>{}</tr>\n",
           to_string(status), count_text(tally.count),
           100 * static_cast<double>(tally.count) / static_cast<double>(survey.all.failures),
           list_of(tally.causes));
  }
  const std::string caption = fmt::format(
      "{} of {} failed. Reasons that differ only in numbers count as one; open it for an example.",
      count_text(survey.all.failures), count_text(survey.result.trials.size(), "trial"));
  return figure("failures wide", "Failures by cause", caption, body + "</table>");
}

}  // namespace ktune::detail::formats
