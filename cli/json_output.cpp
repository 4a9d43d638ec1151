#include "base/json.hpp"
#include "base/metrics.hpp"
#include "cli/output.hpp"

namespace ktune::cli {
namespace {

using detail::Json;
using detail::to_json;
using detail::to_text;

template <class Item, class Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(convert(item));
  return array;
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json if_known(std::int64_t number) { return number < 0 ? Json() : Json(number); }

Json unless_zero(std::uint32_t number) { return number == 0 ? Json() : Json(number); }
Json unless_zero(const std::array<std::uint32_t, 3>& sizes) {
  return sizes[0] == 0 ? Json() : Json(sizes);
}

Json metrics_json(const Metrics& metrics) {
  Json object;
  detail::for_each_metric(metrics, [&](const char* name, const char*, const auto& value) {
    object[name] = value ? Json(*value) : Json();
  });
  return object;
}

Json trial_json(const Trial& trial) {
  return {{"config", to_json(trial.config)},
          {"time_ms", trial.time_ms ? Json(*trial.time_ms) : Json()},
          {"status", to_string(trial.status)},
          {"samples", trial.samples.size()},
          {"reason", trial.reason},
          {"compile_ms", trial.compile_ms},
          {"reused", trial.reused},
          {"metrics", metrics_json(trial.metrics)}};
}

Json tuned_json(const TuneResult& result) {
  const bool has_winner = result.best.time_ms.has_value();
  return {{"source", result.source},
          {"kernel", result.kernel},
          {"variant", to_json(result.variant)},
          {"size", to_json(result.size.named)},
          {"range", to_json(result.size.range)},
          {"device", result.device},
          {"model", result.model},
          {"compiled", result.compiled},
          {"best", has_winner ? trial_json(result.best) : Json()},
          {"default", result.trials.empty() ? Json() : trial_json(result.default_trial)},
          {"trials", array_of(result.trials, trial_json)},
          {"scope", result.scope},
          {"otherwise", to_json(result.otherwise)},
          {"space_size", result.space_size},
          {"space_accuracy", to_string(result.space_accuracy)},
          {"note", result.note},
          {"error", or_null(result.error)}};
}

Json uses_json(std::uint16_t uses) {
  constexpr const char* names[] = {
      "reads",       "writes",         "steers",          "needs_positive", "shifts",
      "limits_data", "strides_writes", "bounds_x",        "bounds_y",       "bounds_z",
      "is_optional", "is_ordered",     "may_be_negative", "is_required"};
  Json list = Json::array();
  for (std::size_t bit = 0; bit < std::size(names); ++bit) {
    if ((uses >> bit & 1) != 0) list.push_back(names[bit]);
  }
  return list;
}

/// "xy"
std::string axes_in(const std::array<bool, 3>& flags) {
  std::string axes;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (flags[axis]) axes += "xyz"[axis];
  }
  return axes;
}

Json block_json(const BlockNeeds& block) {
  return {{"least", block.least},       {"most", block.most},
          {"multiple", block.multiple}, {"single", axes_in(block.is_single)},
          {"square", block.is_square},  {"doubt", or_null(block.doubt)}};
}

Json parameter_json(const Parameter& parameter) {
  constexpr const char* kinds[] = {"value", "buffer", "local", "handle"};
  const auto field = [](const Parameter::FieldUse& each) -> Json {
    return {{"offset", each.offset}, {"uses", uses_json(each.uses)}};
  };
  return {{"name", parameter.name},
          {"type", parameter.spelling},
          {"kind", kinds[static_cast<std::size_t>(parameter.kind)]},
          {"bytes", unless_zero(parameter.type.size)},
          {"read_only", parameter.read_only},
          {"offset", parameter.offset},
          {"layout", parameter.layout},
          {"uses", uses_json(parameter.uses)},
          {"field_uses", array_of(parameter.field_uses, field)}};
}

Json layout_json(const Layout& layout) {
  constexpr const char* kinds[] = {"opaque", "number", "pointer", "array", "structure", "union"};
  const bool has_element =
      layout.kind == Layout::Kind::pointer || layout.kind == Layout::Kind::array;
  const auto field = [](const Layout::Field& each) -> Json {
    return {{"name", each.name},
            {"layout", each.layout},
            {"offset", each.offset},
            {"bits", unless_zero(each.bits)}};
  };
  return {{"name", layout.name},
          {"kind", kinds[static_cast<std::size_t>(layout.kind)]},
          {"bytes", unless_zero(layout.type.size)},
          {"alignment", unless_zero(layout.alignment)},
          {"element", has_element ? Json(layout.element) : Json()},
          {"count", unless_zero(layout.count)},
          {"read_only", layout.read_only},
          {"format", or_null(layout.format)},
          {"fields", array_of(layout.fields, field)}};
}

Json variable_json(const DeviceVariable& variable) {
  return {{"name", variable.name},
          {"layout", variable.layout},
          {"constant", variable.is_constant},
          {"written", variable.is_written}};
}

Json launch_json(const SourceLaunch& launch) {
  return {{"file", launch.file},
          {"line", launch.line},
          {"grid", launch.grid},
          {"block", launch.block},
          {"shared", or_null(launch.shared)},
          {"constant_block", unless_zero(launch.constant_block)}};
}

Json kernel_json(const SourceInfo::Entry& entry) {
  const Signature& kernel = entry.signature;
  Json resources;
  if (entry.resources) {
    resources = {{"registers", if_known(entry.resources->registers)},
                 {"shared_bytes", if_known(entry.resources->shared_bytes)},
                 {"local_bytes", if_known(entry.resources->local_bytes)},
                 {"max_threads", if_known(entry.resources->max_threads)}};
  }
  return {{"name", kernel.name},
          {"file", kernel.file},
          {"line", kernel.line},
          {"parameters", array_of(kernel.parameters, parameter_json)},
          {"template", kernel.is_template},
          {"overloaded", kernel.is_overloaded},
          {"cooperates", kernel.cooperates},
          {"launch_bounds", unless_zero(kernel.max_threads)},
          {"required_block", unless_zero(kernel.required_block)},
          {"cluster", unless_zero(kernel.cluster)},
          {"dynamic_shared", kernel.uses_dynamic_shared},
          {"reads_grid_size", kernel.reads_grid_size},
          {"syncs_grid", kernel.syncs_grid},
          {"strides_by_grid", kernel.strides_by_grid},
          {"waits_for_predecessor", kernel.waits_for_predecessor},
          {"block", block_json(kernel.block)},
          {"unguarded", axes_in(kernel.unguarded)},
          {"writes_per_block", kernel.writes_per_block},
          {"shared_for_block", kernel.shared_for_block},
          {"variables", array_of(kernel.variables, variable_json)},
          {"launches", array_of(kernel.launches, launch_json)},
          {"layouts", array_of(kernel.layouts, layout_json)},
          {"resources", resources}};
}

Json counts_json(const CacheCounts& counts) {
  return {{"binaries", counts.binaries},
          {"kernels", counts.kernels},
          {"records", counts.records},
          {"bytes", counts.bytes}};
}

}  // namespace

std::string as_json(const BuildReport& report) {
  const auto result = [](const BuildResult& each) -> Json {
    return {{"source", each.source},
            {"kernels", each.kernels},
            {"target", each.target},
            {"status", to_string(each.status)},
            {"reason", each.reason}};
  };
  return to_text({{"results", array_of(report.results, result)},
                  {"compiled", report.compiled},
                  {"cached", report.cached},
                  {"skipped", report.skipped},
                  {"failed", report.failed},
                  {"tuned", array_of(report.tuned, tuned_json)},
                  {"error", or_null(report.error)}});
}

std::string as_json(const TuneReport& report) {
  return to_text({{"results", array_of(report.results, tuned_json)},
                  {"skipped", report.skipped},
                  {"advice", advice_as_json(report.advice)},
                  {"error", or_null(report.error)}});
}

std::string as_json(const std::vector<SpaceInfo>& spaces) {
  return to_text(
      {{"results", array_of(spaces, [](const SpaceInfo& space) -> Json {
          Values counts;
          for (const Choice& parameter : space.parameters)
            counts[parameter.name] = parameter.values.size();
          const bool whole = space.combinations < 0x1p53;
          return {{"source", space.source},
                  {"kernel", space.kernel},
                  {"variant", to_json(space.variant)},
                  {"size", to_json(space.size.named)},
                  {"parameters", to_json(counts)},
                  {"combinations", whole ? Json(static_cast<std::uint64_t>(space.combinations))
                                         : Json(space.combinations)},
                  {"valid", space.valid},
                  {"accuracy", to_string(space.accuracy)},
                  {"sampled", space.sampled},
                  {"note", space.note}};
        })}});
}

std::string as_json(const WrittenResults& written) {
  return to_text(
      {{"files", array_of(written.files,
                          [](const std::filesystem::path& file) { return Json(file.string()); })},
       {"searches", written.searches}});
}

std::string as_json(const RunResult& result) {
  return to_text({{"kernel", result.kernel},
                  {"device", result.device},
                  {"config", to_json(result.config)},
                  {"time_ms", result.time_ms},
                  {"variant", to_json(result.variant)},
                  {"tuned", result.tuned},
                  {"size", to_json(result.size.named)},
                  {"range", to_json(result.size.range)},
                  {"grid", to_json(result.grid)},
                  {"block", to_json(result.block)},
                  {"compiled", result.compiled}});
}

std::string as_json(const ReplayResult& result) {
  return to_text({{"best", result.best ? trial_json(*result.best) : Json()},
                  {"trials", array_of(result.trials, trial_json)},
                  {"space_size", result.space_size},
                  {"optimum_ms", result.optimum_ms ? Json(*result.optimum_ms) : Json()},
                  {"note", or_null(result.note)}});
}

std::string as_json(const std::vector<Record>& records) {
  return to_text(
      {{"records", array_of(records, [](const Record& record) { return to_json(record); })}});
}

std::string as_json(const std::vector<SourceInfo>& sources) {
  const auto source = [](const SourceInfo& info) -> Json {
    return {{"source", info.source},
            {"language", to_string(info.language)},
            {"kernels", array_of(info.kernels, kernel_json)},
            {"error", or_null(info.error)}};
  };
  return to_text({{"results", array_of(sources, source)}});
}

std::string as_json(const WrittenManifest& manifest) {
  return to_text({{"path", or_null(manifest.path)}, {"manifest", manifest.text}});
}

std::string as_json(const std::vector<Explanation>& explanations) {
  const auto explanation = [](const Explanation& each) -> Json {
    return {{"source", each.source},
            {"kernel", each.kernel},
            {"target", each.target},
            {"hit", each.hit},
            {"reason", each.reason}};
  };
  return to_text({{"results", array_of(explanations, explanation)}});
}

std::string as_json(const CacheStats& stats) {
  Json json = counts_json(stats.contents);
  json.update({{"path", stats.path},
               {"max_bytes", stats.max_bytes},
               {"hits", stats.hits},
               {"misses", stats.misses},
               {"saved_seconds", stats.saved_seconds}});
  return to_text(json);
}

std::string as_json(const std::vector<CacheEntry>& entries) {
  const auto entry = [](const CacheEntry& each) -> Json {
    return {{"layer", each.layer},
            {"key", each.key},
            {"source", each.source},
            {"target", each.target},
            {"compiler", each.compiler},
            {"kernels", each.kernels},
            {"macros", to_json(each.macros)},
            {"bytes", each.bytes},
            {"hits", each.hits},
            {"last_used", each.last_used}};
  };
  return to_text({{"entries", array_of(entries, entry)}});
}

std::string as_json(const VerifyReport& report) {
  return to_text({{"ok", report.problems.empty()},
                  {"checked", counts_json(report.checked)},
                  {"problems", report.problems}});
}

std::string as_json(const Change& change) {
  return to_text({{change.verb, counts_json(change.counts)}});
}

std::string as_json(const ExportReport& report) {
  return to_text({{"exported", counts_json(report)}, {"taken", report.taken}});
}

std::string as_json(const Failure& failure) { return to_text({{"error", failure.message}}); }

}  // namespace ktune::cli
