#include <fmt/core.h>

#include "cache/upkeep/upkeep.hpp"
#include "core/base/json.hpp"

namespace ktune::detail {
namespace {

constexpr int text_version = 1;

Values values_in(const Json& object) {
  Values values;
  for (const auto& [name, item] : object.get_ref<const Json::object_t&>()) {
    if (item.is_boolean()) {
      values[name] = item.get<bool>();
    } else if (item.is_number_integer()) {
      values[name] = item.get<std::int64_t>();
    } else if (item.is_number()) {
      values[name] = item.get<double>();
    } else {
      values[name] = item.get<std::string>();
    }
  }
  return values;
}

Record record_in(const Json& item) {
  const auto text = [&](const char* key) { return item.at(key).get<std::string>(); };
  const auto count = [](const Json& number) {
    if (!number.is_number_unsigned()) throw InputError(number.dump() + " is not a count");
    return number.get<std::uint64_t>();
  };
  Size size{{}, values_in(item.at("size"))};
  const auto& range = item.at("range").get_ref<const Json::array_t&>();
  if (range.empty() || range.size() > 3) throw InputError("`range` must have one to three numbers");
  size.range.dimensions = static_cast<std::uint32_t>(range.size());
  for (std::size_t axis = 0; axis < range.size(); ++axis) size.range[axis] = count(range[axis]);
  for (const auto& [name, value] : size.named) value.integer();
  if (text("job").empty()) throw InputError("`job` is empty");
  return {text("job"),
          text("source"),
          text("source_digest"),
          text("kernel"),
          values_in(item.at("variant")),
          text("model"),
          text("target"),
          size,
          values_in(item.at("config")),
          item.at("time_ms").get<double>(),
          item.at("default_ms").get<double>(),
          count(item.at("trials")),
          count(item.at("samples")),
          text("space_digest")};
}

}  // namespace

std::string records_to_text(const std::vector<Record>& records) {
  std::multimap<std::string, const Record*> ordered;
  for (const Record& record : records) {
    ordered.emplace(record.source + '\n' + record.kernel + '\n' + to_string(record.variant),
                    &record);
  }
  Json items = Json::array();
  for (const auto& [key, record] : ordered) items.push_back(to_json(*record));
  return to_text({{"ktune_records", text_version}, {"records", std::move(items)}});
}

std::vector<Record> records_from_text(const std::string& text, const std::string& file) {
  std::vector<Record> records;
  std::string place = file + " is neither a bundle nor tuning records as JSON";
  try {
    const Json root = Json::parse(normalize_text(text, file));
    if (root.at("ktune_records") != text_version) {
      place = file;
      throw InputError(fmt::format("it has format {}, from a newer ktune; this one reads format {}",
                                   root.at("ktune_records").dump(), text_version));
    }
    for (const Json& item : root.at("records").get_ref<const Json::array_t&>()) {
      place = fmt::format("{}: record {}", file, records.size() + 1);
      records.push_back(record_in(item));
    }
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw InputError(fmt::format("{}: {}", place, cause.substr(cause.find("] ") + 2)));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", place, error.what()));
  }
  return records;
}

}  // namespace ktune::detail
