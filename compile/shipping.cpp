#include "compile/shipping.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "cache/compression.hpp"
#include "compile/code_traces.hpp"
#include "core/work/kernel/step.hpp"

namespace ktune::detail {
namespace {

/// Shortens each absolute path in a message or a name to its last component.
void drop_folders(std::string& text) {
  for (std::size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    if (at > 0 && !contains(std::string_view(" \n(\"'<="), text[at - 1])) continue;
    const std::size_t last = text.rfind('/', text.find_first_of(" \n:)\"'>,", at));
    if (last > at) text.erase(at, last + 1 - at);
  }
}

void drop_folder(std::string& file) {
  if (file.starts_with('/')) file = fs::path(file).filename();
}

void pack_signature(Signature& signature, bool with_sources) {
  drop_folder(signature.file);
  drop_folders(signature.block.doubt);
  for (Parameter& parameter : signature.parameters) drop_folders(parameter.spelling);
  for (Layout& layout : signature.layouts) drop_folders(layout.name);
  if (!with_sources) signature.launches.clear();
  for (SourceLaunch& launch : signature.launches) drop_folder(launch.file);
}

/// A log quotes the source, and names system headers. This is what a look-up reads of it.
std::string packed_log(const Binary& binary, const CompileInputs& inputs) {
  std::vector<std::string> kept;
  if (binary.refused) {
    for (std::size_t at = 0; at < binary.log.size();) {
      const std::size_t end = std::min(binary.log.find('\n', at), binary.log.size());
      std::string line = binary.log.substr(at, end - at);
      drop_folders(line);
      if (!line.starts_with(' ') && (has_word(line, "error") || line.starts_with("note: ")))
        kept.push_back(std::move(line));
      at = end + 1;
    }
  } else if (!binary.is_read_in_full) {
    for (const auto& [name, value] : inputs.macros) {
      if (has_word(binary.log, name)) kept.push_back(name);
    }
  }
  return join(kept, "\n");
}

void strip_in_plugin(std::string& code, const std::string& target) {
  const std::string backend = backend_of(target);
  if (!contains_backend(backend)) return;
  const auto strip = backend_named(backend).table().strip;
  if (strip == nullptr) return;
  std::string stripped;
  check(strip(code.data(), code.size(), &stripped,
              [](void* user, const void* binary, std::size_t size) {
                static_cast<std::string*>(user)->assign(static_cast<const char*>(binary), size);
              }));
  code = std::move(stripped);
}

}  // namespace

bool BundlePacker::pack(StoredBinary& row, const std::function<const Sources&()>& sources) {
  auto binary = decode<Binary>(decompress(row.payload));
  const auto inputs = decode<CompileInputs>(row.inputs);
  if (!binary.code.empty()) strip_in_plugin(binary.code, row.target);
  if (!with_sources_ && holds_source(binary.code, sources())) {
    log(Level::warning,
        fmt::format(
            "a binary of {} for {} is left out, since its compiler put the source into it{}",
            row.source, row.target,
            inputs.flags.empty() ? "" : ", with the options " + join(inputs.flags, " ")));
    return false;
  }
  if (with_sources_) uses_[row.source_digest].add(inputs, binary);
  blank_folders(binary.code, binary.system_files);
  binary.system_files.clear();
  binary.log = packed_log(binary, inputs);
  for (HashedFile& file : binary.embedded_files) drop_folder(file.name);
  for (CompiledKernel& kernel : binary.kernels) pack_signature(kernel.signature, with_sources_);
  drop_folders(row.compiler);
  row.payload = compress(encode(binary));
  return true;
}

void BundlePacker::note_step(const Definition& step) {
  for (const DefinitionPtr& kernel : step.kernels) {
    WithinSteps& within = within_steps_[kernel->sources->digest];
    for (const std::string& name : kernel->set_by_source) add_once(within.set_by_source, name);
    for (const Choice& shared : step.options.tune)
      add_once(kernel->sources->may_name(shared.name) ? within.tuned : within.unnamed_by_source,
               shared.name);
  }
}

void BundlePacker::pack(KernelSpec& kernel) {
  if (kernel.step) {
    const DefinitionPtr whole = define(kernel);
    StepSpec step = *kernel.step;
    for (std::size_t i = 0; i < step.kernels.size(); ++i) {
      // The headers that are needed are those of all its configurations in the step.
      KernelSpec within = *whole->kernels[i];
      pack(with_sources_ ? within : step.kernels[i]);
      if (with_sources_) step.kernels[i].sources = within.sources;
    }
    kernel.step = std::make_shared<const StepSpec>(std::move(step));
    return;
  }
  if (with_sources_) {
    if (kernel.sources->files.size() > kernel.sources->root_count)
      kernel.sources = uses_[kernel.sources->digest].trimmed(toolchain_, *define(kernel));
    return;
  }
  const WithinSteps& within = within_steps_[kernel.sources->digest];
  for (const std::string& name : within.set_by_source) add_once(kernel.set_by_source, name);
  for (const std::string& name : within.unnamed_by_source) add_once(kernel.unnamed_by_source, name);
  const IsTuned is_own = is_tuned_in(kernel.options);
  auto bare = std::make_shared<Sources>(*kernel.sources);
  for (SourceFile& file : bare->files) {
    drop_text(file, [&](const std::string& name) {
      return is_own(name) || contains(within.tuned, name);
    });
    file.is_left_out = false;
  }
  kernel.sources = std::move(bare);
}

void find_embedded_files(const Sources& sources, const CompileInputs& inputs, Binary& binary) {
  const auto lacks_path = [](const HashedFile& file) { return !file.name.starts_with('/'); };
  if (std::ranges::none_of(binary.embedded_files, lacks_path)) return;
  constexpr std::size_t most_assembly = std::size_t{1} << 16;
  std::string text;
  for (const SourceFile& file : sources.files) text += file.text;
  for (const auto& [name, value] : inputs.macros) text += '\n' + value.text();
  for (HashedFile& file : binary.embedded_files) {
    const std::string ending = '/' + file.name;
    for (std::size_t at = 0; lacks_path(file) && (at = text.find(ending, at)) != std::string::npos;
         ++at) {
      const std::size_t begin = text.find_last_of("\"(\n", at) + 1;
      const std::string path = text.substr(begin, at - begin) + ending;
      std::error_code absent;
      if (!path.starts_with('/') || !fs::is_regular_file(path, absent)) continue;
      file.name = path;
      text += '\n' + read_start(path, most_assembly);  // It may name the next.
    }
  }
  std::erase_if(binary.embedded_files, lacks_path);
}

}  // namespace ktune::detail
