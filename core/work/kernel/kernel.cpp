#include <fmt/core.h>

#include <ktune/kernel.hpp>

#include "base/text.hpp"
#include "core/work/kernel/definition.hpp"
#include "core/work/kernel/precisions.hpp"
#include "core/work/manifest/manifest.hpp"

namespace ktune {

using namespace detail;

namespace {

std::string checked_name(std::string_view name) {
  if (trim(name).empty()) throw InputError("a kernel's name cannot be empty");
  return std::string(trim(name));
}

KernelSpec table_in(const fs::path& file, const std::string& name) {
  const std::shared_ptr<const Manifest> manifest = load_manifest(file);
  if (!manifest) throw InputError(fmt::format("cannot read {}: no such file", file.string()));
  std::vector<std::string> names;
  for (const KernelTable& table : manifest->kernels) {
    if (table.name == name) return table.read();
    names.push_back(table.name);
  }
  throw InputError(
      fmt::format("{} has no kernel \"{}\"{}", file.string(), name, suggest(name, names)));
}

/// A table's name goes on meaning what its manifest says.
KernelSpec to_be_changed(const KernelSpec& original) {
  KernelSpec spec = original;
  if (!spec.provenance.as_named && !spec.provenance.listing.empty())
    spec.provenance.as_named = std::make_shared<const KernelSpec>(original);
  return spec;
}

}  // namespace

Kernel Kernel::from_file(const fs::path& path, std::string_view name) {
  const std::string wanted = checked_name(name);
  if (path.filename() == manifest_name) return Kernel(define(table_in(path, wanted)));
  if (is_t1_file(path)) {
    const KernelTable table = read_t1_file(path);
    if (table.name == wanted) return Kernel(define(table.read()));
    throw InputError(
        fmt::format("{} has the kernel {}, not {}", path.string(), table.name, wanted));
  }
  if (!path.has_extension() && fs::is_directory(path)) {
    return Kernel(define(table_in(path / manifest_name, wanted)));
  }
  return Kernel(define(read_with_manifest(path, wanted)));
}

Kernel Kernel::from_files(const std::vector<fs::path>& paths, std::string_view entry,
                          KernelOptions options) {
  std::vector<Root> roots;
  roots.reserve(paths.size());
  for (const fs::path& path : paths) roots.push_back({path});
  const std::string name = checked_name(entry);
  return Kernel(define(read_spec(roots, name, name, std::move(options))));
}

Kernel Kernel::from_source(std::string_view text, std::string_view entry, KernelOptions options) {
  const std::string name = checked_name(entry);
  return Kernel(
      define(read_spec({{"<source>", std::string(text)}}, name, name, std::move(options))));
}

Kernel Kernel::with(const Values& macros) const {
  for (const auto& [macro, value] : macros) {
    if (state_->options.defines.contains(macro)) continue;
    if (const std::string hint = misspelling_of(macro, {state_}); !hint.empty())
      throw InputError(
          fmt::format("{} has no variant or parameter \"{}\"{}", state_->label(), macro, hint));
  }
  KernelSpec spec = to_be_changed(*state_);
  spec.define(macros);
  return Kernel(define(std::move(spec)));
}

Kernel Kernel::with(Precision precision) const {
  KernelSpec spec = to_be_changed(*state_);
  choose_precision(spec, precision);
  return Kernel(define(std::move(spec)));
}

const std::string& Kernel::name() const { return state_->name; }
const std::string& Kernel::entry() const { return state_->entry; }
const std::string& Kernel::file() const { return state_->file; }
Language Kernel::language() const { return state_->language; }
const KernelOptions& Kernel::options() const { return state_->options; }
const Values& Kernel::variant() const { return state_->variant; }
std::optional<Precision> Kernel::precision() const { return precision_of(*state_); }

}  // namespace ktune
