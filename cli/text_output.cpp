#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "cli/output.hpp"

namespace ktune::cli {
namespace {

std::string counted(std::uint64_t count, const char* one, const char* many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string counted(const CacheCounts& counts) {
  return fmt::format("{}, {} and {} ({})", counted(counts.binaries, "binary", "binaries"),
                     counted(counts.kernels, "kernel", "kernels"),
                     counted(counts.records, "tuning record", "tuning records"),
                     format_bytes(counts.bytes));
}

std::string with_variant(const std::string& kernel, const Values& variant) {
  return variant.empty() ? kernel : fmt::format("{} ({})", kernel, to_string(variant));
}

/// The range, unless the kernel has none to speak of.
std::string brief(const Size& size) {
  return size.range.total() == 1 && !size.named.empty() ? to_string(size.named)
                                                        : to_string(size.range);
}

Row timing(std::optional<double> default_ms, double best_ms) {
  if (!default_ms || *default_ms <= 0) return {"-", fmt::format("{:.4g}", best_ms), "-"};
  return {fmt::format("{:.4g}", *default_ms), fmt::format("{:.4g}", best_ms),
          fmt::format("{:.2f}x", *default_ms / best_ms)};
}

Row operator+(Row first, const Row& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// What was not ok among a result's trials, with one example of each kind.
std::vector<std::string> rejections(const TuneResult& result) {
  std::map<Trial::Status, std::vector<const Trial*>> by_status;
  for (const Trial& trial : result.trials) {
    if (!trial.time_ms) by_status[trial.status].push_back(&trial);
  }
  std::vector<std::string> lines;
  for (const auto& [status, trials] : by_status) {
    const std::string& reason = trials.front()->reason;
    const std::size_t end =
        reason.find('\n', status == Trial::Status::compile_error ? reason.find("error") : 0);
    std::string summary = reason.substr(0, end);
    std::ranges::replace(summary, '\n', ' ');
    lines.push_back(fmt::format("{} {}, such as {}: {}", trials.size(), to_string(status),
                                to_string(trials.front()->config), summary));
  }
  return lines;
}

std::string percentage(std::optional<double> share) {
  return share ? fmt::format("{:.{}f}%", 100 * *share, *share < 0.0995 ? 1 : 0) : "-";
}

Row metric_cells(const Metrics& metrics) {
  const auto count = [](std::optional<std::int64_t> n) { return n ? std::to_string(*n) : "-"; };
  return {metrics.gbps ? fmt::format("{:.{}f}", *metrics.gbps, *metrics.gbps < 99.95 ? 1 : 0) : "-",
          percentage(metrics.peak_share), count(metrics.registers), count(metrics.local_bytes),
          percentage(metrics.occupancy)};
}

/// Of those from `first` on, below the headings.
void drop_empty_columns(std::vector<Row>& rows, std::size_t first) {
  for (std::size_t column = rows.front().size(); column-- > first;) {
    if (std::any_of(rows.begin() + 1, rows.end(),
                    [&](const Row& row) { return row[column] != "-"; }))
      continue;
    for (Row& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
}

/// What to bear in mind of a result's times.
void add_cautions(const TuneResult& result, std::vector<std::string>& lines) {
  const Metrics& best = result.best.metrics;
  // Far below the peak, the cache explains nothing.
  if (best.peak_share > 0.25 && best.fits_cache == true)
    lines.push_back(fmt::format("at {}, the data fit in the cache, which is faster than the peak",
                                brief(result.size)));
  const auto throttled = std::ranges::count_if(
      result.trials, [](const Trial& trial) { return trial.metrics.throttled == true; });
  if (throttled == 0) return;
  lines.push_back(fmt::format("at {}, the device throttled during {}{}", brief(result.size),
                              counted(throttled, "trial", "trials"),
                              best.throttled == true ? ", including the winner's" : ""));
}

std::vector<std::string> remarks_on(const TuneResult& result) {
  std::vector<std::string> lines = rejections(result);
  add_cautions(result, lines);
  if (!result.note.empty()) lines.push_back(result.note);
  return lines;
}

std::string tuned_table(const std::vector<TuneResult>& results) {
  if (results.empty()) return {};
  const Row headings{"KERNEL", "DEVICE", "SIZE", "TRIALS", "DEFAULT ms", "BEST ms", "GAIN"};
  std::vector<Row> rows{headings +
                        Row{"GB/s", "OF PEAK", "REGS", "SPILL", "OCCUP", "CONFIGURATION"}};
  std::string notes;
  for (const TuneResult& result : results) {
    const std::string kernel =
        with_variant(result.kernel.empty() ? result.source : result.kernel, result.variant);
    const bool has_size =
        !result.trials.empty() || result.size.range != Range() || !result.size.named.empty();
    const Row start{kernel, result.device, has_size ? brief(result.size) : "-",
                    std::to_string(result.trials.size())};
    rows.push_back(result.best.time_ms
                       ? start + timing(result.default_trial.time_ms, *result.best.time_ms) +
                             metric_cells(result.best.metrics) + Row{to_string(result.best.config)}
                       : start + Row{"-", "-", "-"} + metric_cells({}) + Row{"failed"});
    for (const std::string& line : remarks_on(result)) {
      // What not all of a kernel's sizes have to say names its own.
      const bool is_own = std::ranges::any_of(results, [&](const TuneResult& other) {
        return other.kernel == result.kernel && other.variant == result.variant &&
               other.device == result.device && other.source == result.source &&
               !detail::contains(remarks_on(other), line);
      });
      const std::string note = fmt::format("{} on {}{}: {}\n", kernel, result.device,
                                           is_own ? " at " + brief(result.size) : "", line);
      if (notes.find(note) == std::string::npos) notes += note;
    }
  }
  drop_empty_columns(rows, headings.size());
  return table(rows) + notes;
}

void describe_block(const Signature& kernel, std::vector<std::string>& facts) {
  const BlockNeeds& block = kernel.block;
  if (kernel.required_block[0] != 0) {
    facts.push_back(fmt::format("requires the block {}", fmt::join(kernel.required_block, "x")));
  } else if (!block.doubt.empty()) {
    facts.push_back(fmt::format("needs `block` ({})", block.doubt));
  } else {
    for (std::size_t axis = 0; axis < 4; ++axis) {
      const char* where = std::array{"x", "y", "z", "all"}[axis];
      const std::uint32_t least = block.least[axis];
      const std::uint32_t most = block.most[axis];
      if (least == 0 && most == 0) continue;
      const std::string count = least == most ? std::to_string(most)
                                : most == 0   ? fmt::format("at least {}", least)
                                              : fmt::format("{} to {}", std::max(least, 1U), most);
      facts.push_back(fmt::format("{} thread{} in {}", count, most == 1 ? "" : "s", where));
    }
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (kernel.unguarded[axis]) facts.push_back(fmt::format("no guard in {}", "xyz"[axis]));
  }
}

std::string describe(const SourceInfo::Entry& entry) {
  const Signature& kernel = entry.signature;
  std::vector<std::string> parameters;
  parameters.reserve(kernel.parameters.size());
  for (const Parameter& parameter : kernel.parameters) {
    parameters.push_back(parameter.spelling + (parameter.spelling.ends_with('*') ? "" : " ") +
                         parameter.name);
  }
  std::vector<std::string> facts{fmt::format("{}:{}", kernel.file, kernel.line)};
  if (kernel.is_template) facts.emplace_back("a template");
  if (kernel.is_overloaded) facts.emplace_back("overloaded");
  if (kernel.cooperates) facts.emplace_back("threads cooperate");
  if (kernel.uses_dynamic_shared) facts.emplace_back("dynamic shared memory");
  if (kernel.cluster[0] != 0)
    facts.push_back(fmt::format("clusters of {}", fmt::join(kernel.cluster, "x")));
  if (kernel.max_threads != 0) facts.push_back(fmt::format("launch bounds {}", kernel.max_threads));
  describe_block(kernel, facts);
  const Resources resources = entry.resources.value_or(Resources());
  if (resources.registers >= 0) facts.push_back(fmt::format("{} registers", resources.registers));
  if (resources.shared_bytes >= 0)
    facts.push_back(fmt::format("{} bytes shared", resources.shared_bytes));
  if (resources.local_bytes > 0)
    facts.push_back(fmt::format("{} bytes local", resources.local_bytes));
  if (resources.max_threads > 0)
    facts.push_back(fmt::format("blocks up to {}", resources.max_threads));
  return fmt::format("  {}({})\n      {}\n", kernel.name, fmt::join(parameters, ", "),
                     fmt::join(facts, ", "));
}

}  // namespace

std::vector<std::string> in_brief(const std::vector<std::string>& failures) {
  constexpr std::size_t few = 2;
  constexpr std::size_t longest_line = 200;
  if (std::set(failures.begin(), failures.end()).size() <= few) return failures;
  std::vector<std::string> brief;
  std::set<std::string> hints;
  bool has_cut = false;
  for (const std::string& failure : failures) {
    const std::vector<std::string> lines = detail::split(failure, '\n');
    std::string& text = brief.emplace_back(lines.empty() ? "" : lines.front());
    if (lines.size() < 2) continue;
    const auto error = std::find_if(lines.begin() + 1, lines.end(), [](const std::string& line) {
      return detail::has_word(line, "error");
    });
    text += "\n  " + (error == lines.end() ? lines[1] : *error).substr(0, longest_line);
    const bool has_hint = lines.back().starts_with("note: ");
    // Hints that differ only in what led to them give the same advice.
    if (has_hint && hints.insert(lines.back().substr(lines.back().find(", so ") + 1)).second)
      text += "\n  " + lines.back();
    has_cut = has_cut || lines.size() > (has_hint ? 3 : 2);
  }
  if (has_cut) brief.back() += "\nBuild one file alone to see more of its errors.";
  return brief;
}

void complain(const std::string& message) {
  std::fflush(stdout);
  if (!message.empty()) fmt::print(stderr, "ktune: error: {}\n", message);
}

std::string as_text(const BuildReport& report) {
  std::vector<Row> rows;
  for (const BuildResult& result : report.results) {
    std::string detail = fmt::format("{}", fmt::join(result.kernels, ", "));
    // The full reason for a failure goes to stderr.
    if (result.status != BuildResult::Status::failed && !result.reason.empty()) {
      std::string reason = result.reason;
      std::ranges::replace(reason, '\n', ' ');
      detail += detail.empty() ? reason : " (" + reason + ")";
    }
    const bool same_file =
        &result != report.results.data() && (&result)[-1].source == result.source;
    rows.push_back({same_file ? "" : result.source, result.target,
                    std::string(to_string(result.status)), detail});
  }
  return fmt::format("{}{}{}\n{} compiled, {} cached, {} skipped, {} failed\n", table(rows),
                     report.tuned.empty() ? "" : "\n", tuned_table(report.tuned), report.compiled,
                     report.cached, report.skipped, report.failed);
}

std::string as_text(const TuneReport& report) {
  std::string text = tuned_table(report.results);
  for (const std::string& reason : report.skipped)
    text += "skipped " + reason.substr(0, reason.find('\n')) + '\n';
  return text + as_text(report.advice);
}

std::string as_text(const std::vector<SpaceInfo>& spaces) {
  std::vector<Row> rows{{"KERNEL", "SIZE", "COMBINATIONS", "VALID", "VALUES OF EACH PARAMETER"}};
  for (const SpaceInfo& space : spaces) {
    Values counts;
    for (const Choice& parameter : space.parameters)
      counts[parameter.name] = parameter.values.size();
    rows.push_back(
        {with_variant(space.kernel, space.variant), brief(space.size),
         fmt::format("{:.12g}", space.combinations),
         count_to_string(space.valid, space.accuracy) + (space.sampled ? " (sampled)" : ""),
         to_string(counts)});
  }
  return table(rows);
}

std::string as_text(const WrittenResults& written) {
  std::string text;
  for (const std::filesystem::path& file : written.files)
    text += fmt::format("wrote {}\n", file.string());
  return text;
}

std::string as_text(const RunResult& result) {
  return table(
      {{"kernel", with_variant(result.kernel, result.variant)},
       {"device", result.device},
       {"size", to_string(result.size)},
       {"configuration", to_string(result.config) + (result.tuned ? " (tuned)" : " (default)")},
       {"grid", to_string(result.grid)},
       {"block", to_string(result.block)},
       {"time", fmt::format("{:.4g} ms", result.time_ms)}});
}

std::string as_text(const ReplayResult& result) {
  std::vector<Row> gains{{"TRIAL", "BEST ms", "CONFIGURATION"}};
  std::size_t failures = 0;
  std::optional<double> best;
  for (std::size_t i = 0; i < result.trials.size(); ++i) {
    const Trial& trial = result.trials[i];
    if (!trial.time_ms) {
      ++failures;
    } else if (!best || *trial.time_ms < *best) {
      best = trial.time_ms;
      gains.push_back(
          {std::to_string(i + 1), fmt::format("{:.4g}", *trial.time_ms), to_string(trial.config)});
    }
  }
  const std::string summary =
      fmt::format("{}Tried {} of {}; {} failed.",
                  result.note.empty() ? "" : "note: " + result.note + '\n', result.trials.size(),
                  counted(result.space_size, "configuration", "configurations"), failures);
  if (!best || !result.optimum_ms) return summary + '\n';
  return fmt::format("{}\n{} The best has {:.1f}% of the speed of the optimum, {:.4g} ms.\n",
                     table(gains), summary, 100 * *result.optimum_ms / *best, *result.optimum_ms);
}

std::string as_text(const std::vector<Record>& records) {
  if (records.empty()) return "There are no tuning records. `ktune tune` makes them.\n";
  std::vector<Row> rows{{"SOURCE", "KERNEL", "DEVICE", "SIZE", "DEFAULT ms", "BEST ms", "GAIN",
                         "CONFIGURATION", "SCOPE"}};
  const auto scope_of = [](const std::vector<std::string>& scope) {
    return scope.empty() ? "any launch" : detail::join(scope, ", ");
  };
  for (const Record& record : records) {
    rows.push_back(
        Row{record.source, with_variant(record.kernel, record.variant), record.model,
            brief(record.size) + (record.scalars.empty() ? "" : ' ' + to_string(record.scalars))} +
        timing(record.default_ms, record.time_ms) +
        Row{to_string(record.config),
            record.checks.empty() ? "this size" : scope_of(record.scope)});
    for (const ScopedConfig& other : record.otherwise)
      rows.push_back(
          {"", "", "", "", "", "", "else", to_string(other.config), scope_of(other.scope)});
  }
  return table(rows);
}

std::string as_text(const std::vector<SourceInfo>& sources) {
  std::string text;
  for (const SourceInfo& source : sources) {
    text += fmt::format("{} ({})\n", source.source, to_string(source.language));
    for (const SourceInfo::Entry& entry : source.kernels) text += describe(entry);
    if (source.kernels.empty() && source.error.empty()) text += "  no kernels\n";
  }
  return text;
}

std::string as_text(const WrittenManifest& manifest) {
  return manifest.path.empty()
             ? manifest.text
             : fmt::format("Wrote {}. Check its sizes and arguments before tuning.\n",
                           manifest.path);
}

std::string as_text(const std::vector<Explanation>& explanations) {
  std::string text;
  for (const Explanation& each : explanations) {
    text += each.hit ? fmt::format("hit   {}: {} for {}: {}\n", each.source, each.kernel,
                                   each.target, each.reason)
                     : fmt::format("miss  {}\n", each.reason);
  }
  return text.empty() ? "Nothing there is built for these targets.\n" : text;
}

std::string as_text(const CacheStats& stats) {
  return table({{"cache", stats.path},
                {"size", fmt::format("{} of at most {}", format_bytes(stats.contents.bytes),
                                     format_bytes(stats.max_bytes))},
                {"binaries", std::to_string(stats.contents.binaries)},
                {"kernels", std::to_string(stats.contents.kernels)},
                {"tuning records", std::to_string(stats.contents.records)},
                {"hits", std::to_string(stats.hits)},
                {"misses", std::to_string(stats.misses)},
                {"compile time saved", fmt::format("{:.1f} s", stats.saved_seconds)}});
}

std::string as_text(const std::vector<CacheEntry>& entries) {
  if (entries.empty()) return "There are no binaries.\n";
  std::vector<Row> rows;
  for (const CacheEntry& entry : entries) {
    if (rows.empty() || (&entry)[-1].layer != entry.layer) {
      rows.push_back({entry.layer + ':'});
      rows.push_back({"KEY", "SOURCE", "TARGET", "SIZE", "HITS", "KERNELS"});
    }
    rows.push_back({entry.key.substr(0, 12), entry.source, entry.target, format_bytes(entry.bytes),
                    std::to_string(entry.hits),
                    with_variant(fmt::format("{}", fmt::join(entry.kernels, ", ")), entry.macros)});
  }
  return table(rows);
}

std::string as_text(const VerifyReport& report) {
  return fmt::format("Checked {}: {}.\n", counted(report.checked),
                     report.problems.empty()
                         ? "all sound"
                         : counted(report.problems.size(), "problem", "problems"));
}

std::string as_text(const ExportReport& report) {
  std::string text;
  for (const std::string& kernel : report.taken) text += kernel + '\n';
  return text + as_text(Change{"exported", report});
}

std::string as_text(const Change& change) {
  return fmt::format("{}{} {}.\n", static_cast<char>(change.verb[0] - 'a' + 'A'),
                     change.verb.substr(1), counted(change.counts));
}

}  // namespace ktune::cli
