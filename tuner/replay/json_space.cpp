#include <fmt/core.h>

#include <algorithm>
#include <ktune/error.hpp>
#include <numeric>

#include "base/document.hpp"
#include "base/text.hpp"
#include "tuner/replay/cells.hpp"
#include "tuner/replay/formats.hpp"
#include "tuner/replay/t4_time.hpp"

namespace ktune::detail {
namespace {

// Unlike the ordered kind, it finds a key among many thousands quickly.
using Tree = nlohmann::json;

std::string text_in(const Tree& item) { return item.is_string() ? item.get<std::string>() : ""; }

Value parameter_in(const Tree& item) {
  if (item.is_boolean()) return item.get<bool>();
  if (item.is_number_integer()) return item.get<std::int64_t>();
  if (item.is_number()) return item.get<double>();
  return item.is_string() ? item.get<std::string>() : item.dump();
}

/// A number, the median of a list of them, or a word for a failure.
void take_time(const Tree& item, double ms_per_unit, Recorded& outcome) {
  if (item.is_string()) {
    const std::string text(trim(text_in(item)));
    if (const auto number = number_in(text, '.'); number && !contains(text, ',')) {
      outcome.time_ms = number->real() * ms_per_unit;
      return;
    }
    if (is_digit(text[0]))
      throw InputError(fmt::format("its time is \"{:.100}\", and not a number such as 1.5", text));
    if (outcome.reason.empty()) outcome.reason = text_in(item);
    if (outcome.status == Trial::Status::ok)
      outcome.status = status_named(text_in(item)).value_or(Trial::Status::launch_error);
    return;
  }
  std::vector<double> times;
  for (const Tree& each : item) {  // A number is a range of one, and null of none.
    if (each.is_number()) times.push_back(each.get<double>() * ms_per_unit);
  }
  if (times.empty()) return;
  std::ranges::sort(times);
  outcome.time_ms = std::midpoint(times[(times.size() - 1) / 2], times[times.size() / 2]);
}

void add_t4_result(const Tree& result, const std::string& file_unit, Recorder& recorder) {
  const Tree& configuration = member_of(result, "configuration");
  if (!configuration.is_object()) throw InputError("it has no \"configuration\" object");
  Values config;
  for (const auto& [name, item] : configuration.items()) config[name] = parameter_in(item);

  Recorded outcome{.reason = text_in(member_of(result, "reason"))};
  if (const Tree& invalidity = member_of(result, "invalidity"); !invalidity.is_null()) {
    const std::optional<Trial::Status> status = status_named(text_in(invalidity));
    if (!status) throw InputError(invalidity.dump() + " is not one of T4's kinds of invalidity");
    outcome.status = *status;
  } else if (const Tree& correctness = member_of(result, "correctness"); correctness == 0) {
    outcome.status = Trial::Status::wrong_result;
  }
  // ktune's own results also have a finer status.
  outcome.status = status_named(text_in(member_of(result, "status"))).value_or(outcome.status);

  const StatedTime time = time_in_t4_result(result, file_unit);
  take_time(*time.value, time.ms_per_unit, outcome);
  outcome.compile_ms = compile_ms_in_t4_result(result, file_unit);
  recorder.add(config, std::move(outcome));
}

void add_cache_entry(const Tree& entry, const Tree& names, Recorder& recorder) {
  Values config;
  for (const Tree& item : names) {
    const std::string name = text_in(item);
    if (!entry.contains(name)) throw InputError("it lacks the parameter " + item.dump());
    config[name] = parameter_in(entry[name]);
  }
  Recorded outcome;
  const Tree& error = member_of(entry, "__error__");
  take_time(error.is_string() ? error : member_of(entry, "time"), 1, outcome);
  if (const Tree& cost = member_of(entry, "compile_time"); cost.is_number())
    outcome.compile_ms = cost.get<double>();
  recorder.add(config, std::move(outcome));
}

/// Python writes NaN and Infinity, which JSON does not have.
std::string with_null_for_nan(std::string_view text) {
  std::string json;
  std::size_t copied = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') in_string = !in_string;
    if (in_string) {
      if (text[at] == '\\') ++at;
      continue;
    }
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (text[at] != word.front() || !text.substr(at).starts_with(word)) continue;
      json.append(text.substr(copied, at - copied)).append("null");
      copied = at + word.size();
      at = copied - 1;
    }
  }
  return json.append(text.substr(copied));
}

/// `cache_keys` are those of a Kernel Tuner cache's whole entries, in the file's order.
Recording read_tree(const Tree& root, const std::vector<std::string>& cache_keys,
                    std::string& place) {
  const std::string file = place;
  Recorder recorder;
  if (const Tree& results = member_of(root, "results"); results.is_array()) {
    const std::string unit = text_in(member_of(member_of(root, "metadata"), "timeunit"));
    for (std::size_t i = 0; i < results.size(); ++i) {
      place = fmt::format("{}: result {}", file, i + 1);
      add_t4_result(results[i], unit, recorder);
    }
  } else if (const Tree& cache = member_of(root, "cache"); cache.is_object()) {
    const Tree& names = member_of(root, "tune_params_keys");
    if (!names.is_array()) throw InputError("it has no list \"tune_params_keys\"");
    for (const std::string& key : cache_keys) {
      place = fmt::format("{}: entry \"{}\"", file, key);
      add_cache_entry(member_of(cache, key), names, recorder);
    }
  } else {
    throw InputError(
        root.contains("ConfigurationSpace")
            ? "it is a T1 problem, which has no times; `ktune tune` takes those"
            : R"(it has neither T4's list of "results" nor Kernel Tuner's "cache" object)");
  }
  place = file;
  return std::move(recorder).finish();
}

}  // namespace

Recording read_json_space(std::string_view text, const std::string& file) {
  Tree root;
  std::vector<std::string> cache_keys;
  const auto note_entry = [&](std::span<const std::string> path) {
    // One too many is enough for the recorder to refuse.
    if (path.size() == 2 && lower_case(path[0]) == "cache" &&
        cache_keys.size() <= Recorder::most_rows) {
      cache_keys.push_back(path[1]);
    }
  };
  try {
    read_json(with_null_for_nan(text), file, RepeatedKeys::allowed, root, note_entry);
  } catch (const UnfinishedJson&) {
    // Kernel Tuner closes its cache only when it is not interrupted.
    if (!member_of(root, "cache").is_object() || member_of(root, "results").is_array()) throw;
  }
  std::string place = file;
  try {
    return read_tree(root, cache_keys, place);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", place, error.what()));
  }
}

}  // namespace ktune::detail
