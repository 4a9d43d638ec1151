#include "core/work/manifest/checks.hpp"

#include <fstream>

#include "core/work/capture/capture.hpp"
#include "core/work/kernel/step.hpp"
#include "core/work/manifest/manifest.hpp"

namespace ktune::detail {
namespace {

constexpr const char* files_key = "files";

Digest digest_of_contents(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!fs::is_regular_file(path) || !file) throw InputError("cannot read " + path.string());
  Digest digest;
  for (std::string part(std::size_t{1} << 18, '\0'); file;) {
    file.read(part.data(), static_cast<std::streamsize>(part.size()));
    digest = hash_values(digest, hash_bytes(std::string_view(part).substr(0, file.gcount())));
  }
  return digest;
}

void add_checks(const ArgumentOptions& options, const std::string& name, Checks& checks) {
  const auto add = [&](const char* key, const std::string& text) {
    if (!text.empty()) checks[name + key] = text;
  };
  constexpr const char* comparisons[] = {"", "sum", "min", "max", "unordered", "none"};
  add("", options.value.text);
  add(".buffer", options.buffer);
  add(".count", options.count.text);
  add(".compare", comparisons[static_cast<std::size_t>(options.compare)]);
  add(".expect", options.expect_formula.text);
  add(".fill", options.fill_formula.text);
  if (options.fill_min) {
    add(".fill",
        options.fill_min->text() + (options.fill_max ? " to " + options.fill_max->text() : ""));
  }
  if (options.rtol) add(".rtol", Value(*options.rtol).text());
  if (options.atol) add(".atol", Value(*options.atol).text());
}

}  // namespace

std::optional<KernelSpec> reference_table(const KernelSpec& kernel) {
  if (kernel.options.reference.empty()) return std::nullopt;
  if (kernel.capture && !kernel.capture->reference.empty())
    return decode_spec(kernel.capture->reference);
  const auto manifest =
      kernel.origin.empty() ? nullptr : nearest_manifest(kernel.origin.parent_path());
  for (std::size_t i = 0; manifest && i < manifest->kernels.size(); ++i) {
    if (manifest->kernels[i].name == kernel.options.reference) return manifest->kernels[i].read();
  }
  return std::nullopt;
}

std::string digest_of_check_files(const KernelSpec& kernel) {
  if (kernel.check_files) return *kernel.check_files;
  Writer writer;
  try {
    for (const auto* list : {&kernel.options.args, &kernel.options.variables}) {
      for (const ArgumentOptions& each : *list) {
        if (!each.fill_file.empty()) writer(each.name, false, digest_of_contents(each.fill_file));
        if (!each.expect.empty()) writer(each.name, true, digest_of_contents(each.expect));
      }
    }
    for (std::size_t i = 0; kernel.step && i < kernel.step->kernels.size(); ++i) {
      const std::string own = digest_of_check_files(kernel.step->kernels[i]);
      if (own == unknown_files) return unknown_files;
      if (!own.empty()) writer(own);
    }
    if (const std::optional<KernelSpec> table = reference_table(kernel)) {
      writer(table->entry, table->sources->digest, table->options.defines, table->options.options,
             table->options.defaults);
    }
  } catch (const InputError&) {
    return unknown_files;
  }
  const std::string bytes = writer.take();
  return bytes.empty() ? "" : hash_bytes(bytes).hex();
}

Checks checks_of(const KernelSpec& kernel) {
  Checks checks{{files_key, digest_of_check_files(kernel)}};
  if (!kernel.options.reference.empty()) checks["reference"] = kernel.options.reference;
  for (const ArgumentOptions& each : kernel.options.args)
    add_checks(each, "args." + each.name, checks);
  for (const ArgumentOptions& each : kernel.options.variables)
    add_checks(each, "variables." + each.name, checks);
  for (std::size_t i = 0; kernel.step && i < kernel.step->kernels.size(); ++i) {
    const KernelSpec& own = kernel.step->kernels[i];
    for (const ArgumentOptions& each : own.options.args)
      add_checks(each, own.name + ".args." + each.name, checks);
    for (const ArgumentOptions& each : own.options.variables)
      add_checks(each, own.name + ".variables." + each.name, checks);
  }
  return checks;
}

bool same_checks(Checks a, Checks b) {
  if (a[files_key] == unknown_files || b[files_key] == unknown_files) a[files_key] = b[files_key];
  return a == b;
}

DefinitionPtr reference_of(const Definition& definition, const Values& config) {
  const KernelOptions& options = definition.options;
  if (std::optional<KernelSpec> table = reference_table(definition)) {
    table->define(definition.variant);
    return define(std::move(*table));
  }
  if (options.reference.empty() || (definition.capture && definition.check_files == unknown_files &&
                                    !definition.sources->has_word(options.reference)))
    return nullptr;
  KernelSpec spec = definition;
  spec.name = spec.entry = options.reference;
  spec.provenance = {spec.provenance.folder};
  spec.options = {.language = options.language,
                  .include = options.include,
                  .defines = options.defines,
                  .options = options.options,
                  .variants = options.variants,
                  .sizes = options.sizes,
                  .range = options.range,
                  .place = options.place,
                  .dialect = options.dialect,
                  .compiler = options.compiler};
  for (const auto& [name, value] : config) {
    if (!is_built_in_parameter(name)) spec.options.defines[name] = value;
  }
  return define(std::move(spec));
}

}  // namespace ktune::detail
