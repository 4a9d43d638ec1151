// What `capture` has seen of a program, and what `tune` advises for it.

#include <fmt/core.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/output.hpp"

namespace ktune::cli {
namespace {

constexpr std::size_t most_listed_kernels = 20;
constexpr std::size_t longest_kernel_name = 60;
constexpr std::size_t most_listed_uses = 12;

std::string share_of_time(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string place_of(const SourceChange& change) {
  return change.file.empty() ? "" : fmt::format("{}:{}: ", change.file, change.line);
}

std::string one_advice(const Advice& advice) {
  using detail::trim;
  std::string text = fmt::format("\n{} on {}, {} of the GPU's time: ", advice.kernel, advice.device,
                                 share_of_time(advice.share));
  text += advice.changes.empty() ? "leave it as it is\n"
                                 : fmt::format("{:.2f}x as fast with these changes\n", advice.gain);
  for (const SourceChange& change : advice.changes) {
    text += change.replacement.empty()
                ? fmt::format("  {}{}\n", place_of(change), change.remark)
                : fmt::format("  {}:{}\n    - {}\n    + {}\n", change.file, change.line,
                              trim(change.text), trim(change.replacement));
  }
  const std::size_t uses = advice.shared_with.size();
  if (uses != 0) text += "  Host code that shares these values:\n";
  for (const SourceChange& use :
       std::span(advice.shared_with).first(std::min(uses, most_listed_uses)))
    text += fmt::format("    {}{}\n", place_of(use), trim(use.text));
  if (uses > most_listed_uses)
    text += fmt::format("    and {} more lines, which --json lists\n", uses - most_listed_uses);
  if (!advice.scope.empty())
    text += fmt::format("  This holds for launches in which, as in the program's, {}.\n",
                        detail::join(advice.scope, " and "));
  for (const std::string& note : advice.notes) text += fmt::format("  Note: {}\n", note);
  return text;
}

detail::Json changes_as_json(const std::vector<SourceChange>& changes) {
  detail::Json items = detail::Json::array();
  for (const SourceChange& each : changes)
    items.push_back({{"file", each.file},
                     {"line", each.line},
                     {"text", each.text},
                     {"replacement", each.replacement},
                     {"remark", each.remark}});
  return items;
}

}  // namespace

std::string as_text(const ProgramReport& report) {
  if (report.kernels.empty()) return {};
  std::vector<Row> rows{{"KERNEL", "LAUNCHES", "TIME ms", "SHARE", "SOURCE", "CAPTURE"}};
  ProgramKernel rest;
  std::size_t left_out = 0;
  for (const ProgramKernel& kernel : report.kernels) {
    if (rows.size() > most_listed_kernels && kernel.capture.empty()) {
      rest = {{},
              rest.launches + kernel.launches,
              rest.time_ms + kernel.time_ms,
              rest.share + kernel.share};
      ++left_out;
      continue;
    }
    rows.push_back({kernel.name.size() > longest_kernel_name
                        ? kernel.name.substr(0, longest_kernel_name - 3) + "..."
                        : kernel.name,
                    std::to_string(kernel.launches), fmt::format("{:.3f}", kernel.time_ms),
                    share_of_time(kernel.share),
                    !kernel.library.empty() ? kernel.library
                    : kernel.source.empty() ? "-"
                                            : kernel.source,
                    kernel.capture.empty() ? "-" : kernel.capture.string()});
  }
  if (left_out != 0)
    rows.push_back({fmt::format("{} more", left_out), std::to_string(rest.launches),
                    fmt::format("{:.3f}", rest.time_ms), share_of_time(rest.share), "-", "-"});
  std::string text = '\n' + table(rows);
  for (const ProgramKernel& kernel : report.kernels) {
    for (const std::string& note : kernel.notes) text += fmt::format("{}: {}\n", kernel.name, note);
  }
  return text;
}

std::string as_json(const ProgramReport& report) {
  detail::Json kernels = detail::Json::array();
  for (const ProgramKernel& each : report.kernels) {
    kernels.push_back({{"name", each.name},
                       {"launches", each.launches},
                       {"time_ms", each.time_ms},
                       {"share", each.share},
                       {"library", each.library},
                       {"source", each.source},
                       {"capture", each.capture.string()},
                       {"error", each.error},
                       {"notes", each.notes}});
  }
  return detail::to_text(
      {{"exit_status", report.exit_status}, {"kernels", kernels}, {"errors", report.errors}});
}

std::string as_text(const std::vector<Advice>& advice) {
  std::string text;
  for (const Advice& each : advice) text += one_advice(each);
  return text;
}

detail::Json advice_as_json(const std::vector<Advice>& advice) {
  detail::Json items = detail::Json::array();
  for (const Advice& each : advice) {
    items.push_back({{"kernel", each.kernel},
                     {"device", each.device},
                     {"share", each.share},
                     {"gain", each.gain},
                     {"config", detail::to_json(each.config)},
                     {"changes", changes_as_json(each.changes)},
                     {"shared_with", changes_as_json(each.shared_with)},
                     {"scope", each.scope},
                     {"notes", each.notes}});
  }
  return items;
}

}  // namespace ktune::cli
