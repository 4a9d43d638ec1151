#include "core/inspect/parser.hpp"

#include <algorithm>

#include "core/inspect/declarations.hpp"
#include "core/inspect/lexer.hpp"
#include "core/inspect/prelude.hpp"
#include "core/inspect/unknown_names.hpp"

namespace ktune::detail::inspect {
namespace {

constexpr const char* first_opencl = "-cl-std=CL1.2";

std::vector<std::string> language_arguments(Language language) {
  switch (language) {
    case Language::c:
      return {"-xc", "-std=gnu17"};
    case Language::cxx:
      return {"-xc++", "-std=gnu++20"};
    case Language::opencl:
      return {"-xcl", first_opencl, "-cl-no-stdinc", "--target=spir64"};
    default:  // HIP declares kernels as CUDA does. The prelude supplies the macros that differ.
      return {"-xcuda",     "-std=gnu++20", "--cuda-device-only",
              "-nocudainc", "-nocudalib",   "--cuda-path=/nonexistent"};
  }
}

bool mentions(const Unit::Fault& fault, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(
      phrases, [&](auto phrase) { return fault.message.find(phrase) != std::string::npos; });
}

}  // namespace

Parser::Parser(const InspectRequest& request)
    : request_(request),
      arguments_(language_arguments(request.language)),
      files_{{std::string(source_path), {}}, {std::string(prelude_path), prelude_for(request)}} {
  // With spell checking, an unknown type would quietly become a known one of a similar name.
  arguments_.insert(arguments_.end(),
                    {"-nostdinc", "-ferror-limit=0", "-fno-spell-checking", "-Wno-everything",
                     "-include", std::string(prelude_path), "-I", std::string(unit_folder)});
  for (const std::string& folder : request.include_folders) {
    arguments_.insert(arguments_.end(), {"-I", folder});
  }
  for (const UnitFile& header : request.headers) files_.push_back({path_of(header), header.text});
}

Unit Parser::parse(const std::string& tail) {
  files_[0].text = request_.source + "\n\n" + tail;
  while (true) {
    Unit unit(arguments_, files_);
    if (!drop_clashes(unit) && !allow_pipes(unit) && !declare_unknown(unit)) return unit;
  }
}

/// Blanks each line of the prelude that declares a name which the user declares too.
bool Parser::drop_clashes(const Unit& unit) {
  std::string& prelude = files_[1].text;
  bool dropped = false;
  for (const Unit::Fault& fault : unit.errors()) {
    const bool is_ambiguous =
        fault.message.starts_with("reference to") && mentions(fault, {"ambiguous"});
    if (!is_ambiguous && !mentions(fault, {"redefinition", "conflict", "cannot be referenced"})) {
      continue;
    }
    for (const Position note : fault.notes) {
      if (note.path() != prelude_path || prelude[note.offset] == ' ') continue;
      const std::size_t begin = prelude.rfind('\n', note.offset) + 1;
      const std::size_t length = prelude.find('\n', note.offset) - begin;
      prelude.replace(begin, length, length, ' ');
      dropped = true;
    }
  }
  return dropped;
}

/// Pipes need OpenCL 2.0, which is not the default since "pipe" is an ordinary name before it.
bool Parser::allow_pipes(const Unit& unit) {
  const auto version = std::ranges::find(arguments_, first_opencl);
  const auto needs_pipes = [&](const Unit::Fault& fault) {
    const auto text = unit.text(fault.position.file);
    const auto line = text.substr(text.rfind('\n', fault.position.offset) + 1);
    const auto tokens = tokenize(line.substr(0, line.find('\n')));
    return std::ranges::adjacent_find(tokens, [](const Token& first, const Token& second) {
             return first == "pipe" && second.is_identifier();
           }) != tokens.end();
  };
  if (version == arguments_.end() || std::ranges::none_of(unit.errors(), needs_pipes)) return false;
  *version = "-cl-std=CL2.0";
  return true;
}

bool Parser::declare_unknown(const Unit& unit) {
  if (!has_templates(request_.language)) return false;
  const std::size_t before = declared_.size();
  for (const std::string& line : declare_unknown_names(unit, files_)) {
    if (declared_.insert(line).second) files_[1].text += line + '\n';
  }
  return declared_.size() > before;
}

}  // namespace ktune::detail::inspect
