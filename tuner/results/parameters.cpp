#include <algorithm>

#include "base/text.hpp"
#include "core/work/kernel/rules.hpp"
#include "tuner/results/figures.hpp"
#include "tuner/results/markup.hpp"

namespace ktune::detail::formats {
namespace {

constexpr std::size_t longest_label = 60;
/// Where each shade ends, as a multiple of the fastest time. The style sheet has one more.
constexpr double shade_limits[] = {1.02, 1.05, 1.1, 1.25, 1.5, 2, 4};

std::string label_of(const Axis& axis, std::size_t bin) {
  return escaped(axis.label(bin), longest_label);
}

/// Writes the cells of one heat map, all in one unit.
class Shading {
 public:
  explicit Shading(double fastest) : fastest_(fastest) {}

  const char* unit() const { return fastest_ < 0.1 ? "µs" : "ms"; }

  std::string cell(std::string_view tag, const Group& group) const {
    if (group.times.empty() && group.failures == 0) return fmt::format("<{0}></{0}>", tag);
    if (group.times.empty()) {
      return fmt::format("<{0} class='lost' title='{1} failed'>×</{0}>", tag,
                         count_text(group.failures));
    }
    const double best = group.quantile(0);
    const auto shade = std::ranges::lower_bound(shade_limits, best / fastest_) - shade_limits;
    return fmt::format("<{0} class='s{1}{2}' title='{3} the fastest; {4}'>{5}</{0}>", tag, shade,
                       group.has_winner ? " winner" : "", ratio_text(best / fastest_),
                       count_text(group.times.size() + group.failures, "trial"),
                       rounded(fastest_ < 0.1 ? best * 1000 : best));
  }

  static std::string legend() {
    std::string html = "<p class='legend shades'>Slower by up to";
    int shade = 0;
    for (const double limit : shade_limits) {
      append(html, "<span class='s{}'>{:.0f}%</span>", shade++, (limit - 1) * 100);
    }
    return html + fmt::format("<span class='s{}'>more</span></p>", shade);
  }

 private:
  double fastest_;
};

std::string strip_of(std::string_view name, const TuneResult& result, const Shading& shading) {
  const Effect effect(name, result, 64);
  std::string html = "<dl class='strip'>";
  for (std::size_t bin = 0; bin < effect.axis.size(); ++bin) {
    append(html, "<div><dt>{}</dt>{}</div>", label_of(effect.axis, bin),
           shading.cell("dd", effect.groups[bin]));
  }
  return html + "</dl>\n";
}

std::string grid_of(const Axis& x, const Axis& y, const TuneResult& result,
                    const Shading& shading) {
  std::vector<Group> cells(x.size() * y.size());
  for (const Trial& trial : result.trials) {
    const auto column = x.bin_of(trial);
    const auto row = y.bin_of(trial);
    if (column && row) cells[*row * x.size() + *column].add(trial, result);
  }
  std::string html =
      fmt::format("<div class='scroll'><table><tr><th><th colspan='{}'>{}</tr>\n<tr><th>{}",
                  x.size(), escaped(x.name()), escaped(y.name()));
  for (std::size_t column = 0; column < x.size(); ++column) {
    append(html, "<th scope='col'>{}", label_of(x, column));
  }
  for (std::size_t row = 0; row < y.size(); ++row) {
    append(html, "</tr>\n<tr><th scope='row'>{}", label_of(y, row));
    for (std::size_t column = 0; column < x.size(); ++column) {
      html += shading.cell("td", cells[row * x.size() + column]);
    }
  }
  return html + "</tr></table></div>\n";
}

std::string bars_of(const Effect& effect, double fastest) {
  std::string html = fmt::format("<table><caption><b>{}</b> <span>up to {}</span></caption>\n",
                                 escaped(effect.axis.name()), ratio_text(effect.spread));
  for (std::size_t bin = 0; bin < effect.axis.size(); ++bin) {
    const Group& group = effect.groups[bin];
    append(html, "<tr{0}><th scope='row' title='{1}'>{1}",
           group.has_winner ? " class='chosen'" : "", label_of(effect.axis, bin));
    if (group.times.empty()) {
      append(html, "<td class='bad' colspan='2'>{} failed</tr>\n", count_text(group.failures));
      continue;
    }
    const double best = group.quantile(0);
    const double median = group.quantile(0.5);
    append(html,
           "<td class='bar' title='{}; median {}'><i style='width:{:.1f}%'></i>"
           "<u style='left:{:.1f}%'></u><td>{}</tr>\n",
           count_text(group.times.size(), "timed trial"), time_text(median), 100 * fastest / best,
           100 * fastest / median, time_text(best));
  }
  return html + "</table>\n";
}

/// The axes of the block that vary. If none does, every parameter, the strongest first.
std::vector<const Axis*> heat_axes(const Survey& survey) {
  std::vector<const Axis*> axes;
  for (const std::string_view name : block_names) {
    for (const Effect& effect : survey.effects) {
      if (effect.axis.name() == name) axes.push_back(&effect.axis);
    }
  }
  if (axes.empty()) {
    for (const Effect& effect : survey.effects) axes.push_back(&effect.axis);
  }
  return axes;
}

}  // namespace

bool heat_figure_is_wide(const Survey& survey) {
  const std::vector<const Axis*> axes = heat_axes(survey);
  return axes.size() > 1 && axes[0]->size() > 9;
}

std::string heat_figure(const Survey& survey) {
  if (survey.all.times.empty() || survey.effects.empty()) return {};
  const std::vector<const Axis*> axes = heat_axes(survey);
  const Shading shading(survey.all.quantile(0));
  const bool is_strip = axes.size() == 1;
  const std::string map = is_strip ? strip_of(axes[0]->name(), survey.result, shading)
                                   : grid_of(*axes[0], *axes[1], survey.result, shading);
  const std::string caption = fmt::format("The best time in {} for each {}.{}", shading.unit(),
                                          is_strip ? escaped(axes[0]->name()) : "pair of values",
                                          survey.all.has_winner ? " The winner is outlined." : "");
  return figure(heat_figure_is_wide(survey) ? "heat wide" : "heat",
                contains(block_names, axes[0]->name()) ? "Block size" : "What matters most",
                caption, map + Shading::legend());
}

std::string effects_figure(const Survey& survey) {
  if (survey.all.times.empty() || survey.effects.empty()) return {};
  const double fastest = survey.all.quantile(0);
  std::string body;
  for (const Effect& effect : survey.effects) body += bars_of(effect, fastest);
  return figure("effects wide", "Each parameter's effect",
                "A bar is the best speed reached with that value, so longer is faster. "
                "Its notch is the median.",
                "<div class='columns'>" + body + "</div>");
}

}  // namespace ktune::detail::formats
