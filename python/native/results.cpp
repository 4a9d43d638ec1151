#include "python/native/results.hpp"

#include <ktune/detail/single.hpp>

#include "python/native/runtime.hpp"

namespace ktune::python {
namespace {

/// Collects the fields of a dataclass.
class Fields {
 public:
  template <class T>
  Fields& operator()(const char* name, const T& value);
  nb::object make(const char* type) const { return from_package("results", type)(**fields_); }

 private:
  nb::dict fields_;
};

template <class Tag>
nb::tuple counts_of(const Extent<Tag>& extent) {
  nb::list counts;
  for (std::size_t axis = 0; axis < extent.dimensions; ++axis) counts.append(extent[axis]);
  return nb::tuple(counts);
}

nb::object convert(const Size& size) {
  return Fields()("range", counts_of(size.range))("named", size.named).make("Size");
}

nb::object convert(const Limits& limits) {
  Fields fields;
  fields("max_threads", limits.max_threads)("max_block", limits.max_block);
  fields("max_grid", limits.max_grid)("max_shared_bytes", limits.max_shared_bytes);
  fields("max_cluster", limits.max_cluster)("has_cooperative", limits.has_cooperative);
  fields("has_overlap", limits.has_overlap);
  return fields.make("Limits");
}

nb::object convert(const SourceChange& change) {
  Fields fields;
  fields("file", change.file)("line", change.line)("text", change.text);
  fields("replacement", change.replacement)("remark", change.remark);
  return fields.make("SourceChange");
}

nb::object convert(const Advice& advice) {
  Fields fields;
  fields("kernel", advice.kernel)("device", advice.device)("share", advice.share);
  fields("gain", advice.gain)("config", advice.config)("changes", advice.changes);
  fields("shared_with", advice.shared_with)("scope", advice.scope)("notes", advice.notes);
  return fields.make("Advice");
}

nb::object convert(const PluginInfo& plugin) {
  Fields fields;
  fields("name", plugin.name)("path", plugin.path);
  fields("usable", plugin.usable)("reason", plugin.reason);
  return fields.make("PluginInfo");
}

nb::object convert(const Signature& signature, const Parameter& parameter) {
  constexpr std::array kinds{"value", "buffer", "local", "handle"};
  Fields fields;
  fields("name", parameter.name)("spelling", parameter.spelling);
  fields("kind", kinds.at(static_cast<std::size_t>(parameter.kind)));
  fields("scalar", scalar_names.at(static_cast<std::size_t>(parameter.type.scalar)));
  fields("size", parameter.type.size)("read_only", parameter.read_only);
  const bool is_buffer = parameter.kind == Parameter::Kind::buffer;
  const auto has = [&](Parameter::Use use) { return is_buffer && (parameter.uses & use) != 0; };
  fields("is_read", has(Parameter::reads));
  fields("is_written", has(Parameter::writes) && !parameter.read_only);
  fields("is_optional", has(Parameter::is_optional));
  std::string format;
  if (!signature.layouts.empty()) {
    const Layout& own = signature.layouts.at(parameter.layout);
    format =
        own.kind == Layout::Kind::pointer ? signature.layouts.at(own.element).format : own.format;
  }
  return fields("format", format).make("Parameter");
}

nb::object convert(const Metrics& metrics) {
  Fields fields;
  fields("registers", metrics.registers)("local_bytes", metrics.local_bytes);
  fields("shared_bytes", metrics.shared_bytes)("occupancy", metrics.occupancy);
  fields("bytes", metrics.bytes)("gbps", metrics.gbps)("peak_share", metrics.peak_share);
  fields("fits_cache", metrics.fits_cache)("throttled", metrics.throttled);
  return fields.make("Metrics");
}

nb::object convert(const Trial& trial) {
  Fields fields;
  fields("config", trial.config)("status", trial.status)("time_ms", trial.time_ms);
  fields("samples", trial.samples)("reason", trial.reason);
  fields("compile_ms", trial.compile_ms)("reused", trial.reused)("metrics", trial.metrics);
  return fields.make("Trial");
}

nb::object convert(const ScopedConfig& choice) {
  return Fields()("config", choice.config)("scope", choice.scope).make("ScopedConfig");
}

nb::object convert(const BuildResult& result) {
  Fields fields;
  fields("source", result.source)("kernels", result.kernels)("target", result.target);
  fields("status", result.status)("reason", result.reason);
  return fields.make("BuildResult");
}

nb::object convert(const Record& record) {
  Fields fields;
  fields("source", record.source)("kernel", record.kernel)("variant", record.variant);
  fields("model", record.model)("target", record.target)("size", record.size);
  fields("config", record.config)("time_ms", record.time_ms)("default_ms", record.default_ms);
  fields("trials", record.trials)("scope", record.scope)("otherwise", record.otherwise);
  fields("scalars", record.scalars);
  return fields.make("Record");
}

template <class T>
nb::object convert(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_base_of_v<nb::handle, T>) {
    return nb::cast(value);
  } else if constexpr (std::is_enum_v<T>) {
    return to_python(to_string(value));
  } else if constexpr (std::is_same_v<T, Seconds>) {
    return nb::cast(value.count());
  } else if constexpr (requires { value.has_value(); }) {
    return value ? convert(*value) : nb::none();
  } else if constexpr (requires { to_python(value); }) {
    return to_python(value);
  } else {
    nb::list items;
    for (const auto& item : value) items.append(convert(item));
    return items;
  }
}

template <class T>
Fields& Fields::operator()(const char* name, const T& value) {
  fields_[name] = convert(value);
  return *this;
}

}  // namespace

nb::object to_python(std::string_view text) {
  PyObject* decoded =
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

nb::object to_python(const Values& values) {
  nb::dict dict;
  for (const auto& [name, value] : values) {
    const std::optional<double> single = ktune::detail::single_in(value);
    dict[to_python(name)] =
        single ? from_package("_values", "Single")(*single)
               : std::visit([](const auto& v) { return convert(v); }, value.variant());
  }
  return dict;
}

nb::object to_python(const Grid& grid) {
  return from_package("geometry", "Grid")(*counts_of(grid));
}

nb::object to_python(const Block& block) {
  return from_package("geometry", "Block")(*counts_of(block));
}

nb::object to_python(const DeviceInfo& info) {
  Fields fields;
  fields("id", info.id)("backend", info.backend)("index", info.index)("name", info.name);
  fields("vendor", info.vendor)("driver", info.driver)("type", info.type);
  fields("pci_address", info.pci_address)("targets", info.targets);
  fields("memory_bytes", info.memory_bytes)("compute_units", info.compute_units);
  fields("clock_mhz", info.clock_mhz)("gflops", info.gflops)("limits", info.limits);
  fields("precisions", info.precisions)("extensions", info.extensions);
  fields("free_bytes", info.free_bytes)("failure", info.failure);
  fields("peak_gbps", info.peak_gbps > 0 ? std::optional(info.peak_gbps) : std::nullopt);
  return fields.make("DeviceInfo");
}

nb::object to_python(const Survey& survey) {
  return Fields()("devices", survey.devices)("plugins", survey.plugins).make("Survey");
}

nb::object to_python(const Signature& signature) {
  nb::list parameters;
  for (const Parameter& each : signature.parameters) parameters.append(convert(signature, each));
  Fields fields;
  fields("name", signature.name)("file", signature.file)("line", signature.line);
  nb::list variables;
  for (const DeviceVariable& each : signature.variables) variables.append(to_python(each.name));
  return fields("parameters", parameters)("variables", variables).make("Signature");
}

nb::object to_python(const Resources& resources) {
  const auto known = [](std::int64_t n) { return n < 0 ? std::nullopt : std::optional(n); };
  Fields fields;
  fields("registers", known(resources.registers));
  fields("shared_bytes", known(resources.shared_bytes));
  fields("local_bytes", known(resources.local_bytes));
  fields("max_threads", known(resources.max_threads));
  return fields.make("Resources");
}

nb::object to_python(const Progress& progress) {
  Fields fields;
  fields("done", progress.done)("total", progress.total);
  fields("label", progress.label)("left", progress.left);
  return fields.make("Progress");
}

nb::object to_python(const TuneResult& result) {
  Fields fields;
  fields("source", result.source)("kernel", result.kernel)("variant", result.variant);
  fields("size", result.size)("device", result.device)("model", result.model);
  fields("compiled", result.compiled)("best", result.best)("default", result.default_trial);
  fields("trials", result.trials)("space_size", result.space_size);
  fields("space_accuracy", std::string(to_string(result.space_accuracy)));
  fields("note", result.note)("error", result.error);
  fields("scope", result.scope)("otherwise", result.otherwise);
  return fields.make("TuneResult");
}

nb::object to_python(const TuneReport& report) {
  Fields fields;
  fields("results", report.results)("skipped", report.skipped)("error", report.error);
  fields("advice", report.advice);
  return fields.make("TuneReport");
}

nb::object to_python(const BuildReport& report) {
  Fields fields;
  fields("results", report.results)("tuned", report.tuned)("compiled", report.compiled);
  fields("cached", report.cached)("skipped", report.skipped)("failed", report.failed);
  fields("error", report.error);
  return fields.make("BuildReport");
}

nb::object to_python(const std::vector<Record>& records) {
  nb::list items;
  for (const Record& record : records) items.append(convert(record));
  return items;
}

nb::object to_python(const Stats& stats) {
  return Fields()("compiled", stats.compiled)("cached", stats.cached).make("Stats");
}

nb::object to_python(const CacheCounts& counts) {
  Fields fields;
  fields("binaries", counts.binaries)("records", counts.records);
  fields("kernels", counts.kernels)("bytes", counts.bytes);
  return fields.make("CacheCounts");
}

nb::object to_python(const ExportReport& report) {
  Fields fields;
  fields("binaries", report.binaries)("records", report.records);
  fields("kernels", report.kernels)("bytes", report.bytes)("taken", report.taken);
  return fields.make("ExportReport");
}

}  // namespace ktune::python
