#include "tuner/replay/t4_time.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ktune/error.hpp>

#include "base/text.hpp"

namespace ktune::detail {
namespace {

std::string word_in(const nlohmann::json& item) {
  return item.is_string() ? lower_case(trim(item.get_ref<const std::string&>())) : "";
}

/// Nothing for what is no unit of time, such as "millijoules".
std::optional<double> as_unit_of_time(std::string_view word) {
  if (word == "min" || word == "minute" || word == "minutes") return 6e4;
  // Kernel Tuner spells it "miliseconds". The micro sign and the Greek letter look alike.
  constexpr std::pair<std::string_view, double> prefixes[] = {
      {"", 1e3},   {"m", 1},         {"milli", 1},     {"mili", 1},
      {"u", 1e-3}, {"\u00B5", 1e-3}, {"\u03BC", 1e-3}, {"micro", 1e-3},
      {"n", 1e-6}, {"nano", 1e-6},   {"p", 1e-9},      {"pico", 1e-9}};
  constexpr std::string_view seconds[] = {"s", "sec", "secs", "second", "seconds"};
  for (const auto& [prefix, milliseconds] : prefixes) {
    if (!word.starts_with(prefix)) continue;
    std::string_view rest = word.substr(prefix.size());
    if (rest.starts_with(' ') || rest.starts_with('-')) rest.remove_prefix(1);
    if (contains(seconds, rest) || (rest.empty() && prefix.size() > 2)) return milliseconds;
  }
  return std::nullopt;
}

double milliseconds_per(const std::string& unit) {
  if (unit.empty()) return 1;
  if (const auto milliseconds = as_unit_of_time(lower_case(trim(unit)))) return *milliseconds;
  throw InputError(fmt::format("\"{}\" is not a unit of time, such as ms", unit));
}

/// Whether the value could be the mean, the least or the like of the runtimes as they stand.
bool sums_up(const nlohmann::json& value, const nlohmann::json& runtimes) {
  const auto is_below = [&](const nlohmann::json& time) { return time <= value; };
  const auto is_above = [&](const nlohmann::json& time) { return time >= value; };
  return std::ranges::any_of(runtimes, is_below) && std::ranges::any_of(runtimes, is_above);
}

}  // namespace

double compile_ms_in_t4_result(const nlohmann::json& result, const std::string& file_unit) {
  for (const char* key : {"compilation", "compilation_time"}) {
    if (const nlohmann::json& time = member_of(member_of(result, "times"), key); time.is_number())
      return time.get<double>() * as_unit_of_time(lower_case(trim(file_unit))).value_or(1);
  }
  return 0;
}

StatedTime time_in_t4_result(const nlohmann::json& result, const std::string& file_unit) {
  const nlohmann::json& measurements = member_of(result, "measurements");
  const nlohmann::json& runtimes = member_of(member_of(result, "times"), "runtimes");
  std::vector<std::string> names{"time"};
  for (const nlohmann::json& objective : member_of(result, "objectives"))
    names.push_back(word_in(objective));
  for (const std::string& name : names) {
    for (const nlohmann::json& measurement : measurements) {
      if (word_in(member_of(measurement, "name")) != name) continue;
      const nlohmann::json* value = &member_of(measurement, "value");
      const std::string unit = word_in(member_of(measurement, "unit"));
      if (const auto milliseconds = as_unit_of_time(unit)) return {value, *milliseconds};
      if (name.ends_with("time") || name.ends_with("duration"))
        return {value, milliseconds_per(unit.empty() ? file_unit : unit)};
    }
  }
  // The schema gives the runtimes no unit, but a measurement of the same thing does.
  std::vector<StatedTime> others;
  for (const nlohmann::json& measurement : measurements) {
    const nlohmann::json& value = member_of(measurement, "value");
    const auto milliseconds = as_unit_of_time(word_in(member_of(measurement, "unit")));
    if (milliseconds && (runtimes.empty() || (file_unit.empty() && sums_up(value, runtimes))))
      others.push_back({&value, *milliseconds});
  }
  if (!runtimes.empty() && !others.empty()) return {&runtimes, others.front().ms_per_unit};
  return others.size() == 1 ? others.front() : StatedTime{&runtimes, milliseconds_per(file_unit)};
}

}  // namespace ktune::detail
