#include "core/runtime/device/selector.hpp"

#include <fmt/core.h>

#include <charconv>
#include <ktune/detail/units.hpp>
#include <optional>

#include "base/text.hpp"
#include "core/runtime/device/backend.hpp"

namespace ktune::detail {
namespace {

using DeviceFilter = std::function<bool(const DeviceInfo&)>;

const std::vector<std::string>& selection_keys() {
  static const auto& keys = *new std::vector<std::string>{
      "backend", "extension", "id", "memory", "name", "pci", "precision", "type", "vendor"};
  return keys;
}

std::optional<std::size_t> as_index(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

bool has_part(std::string_view text, std::string_view part) {
  return lower_case(text).find(part) != std::string::npos;
}

bool is_from(const DeviceInfo& device, const std::string& vendor) {
  return has_part(device.vendor, vendor) ||
         (vendor == "amd" && has_part(device.vendor, "advanced micro devices"));
}

/// One that is not installed is still no part of a name, such as "NVIDIA CUDA".
bool names_backend(const std::string& word) {
  return word == "cuda" || word == "hip" || word == "opencl" || word == "host" ||
         contains_backend(word) || contains(disabled_backends(), word);
}

/// The usual spelling of a term's key.
std::string key_for(const std::string& word) {
  if (word == "ext" || word == "extensions") return "extension";
  return word == "mem" || word == "min-memory" || word == "min_memory" ? "memory" : word;
}

/// The key that a bare word stands with, if it can have only one.
std::string implied_key(const std::string& word) {
  if (names_backend(word)) return "backend";
  if (word == "gpu" || word == "cpu" || word == "other") return "type";
  if (word.starts_with("cl_")) return "extension";
  for (const char* name : {"half", "single", "double", "long_double", "fast", "fp16", "fp64"}) {
    if (word == name) return "precision";
  }
  return {};
}

DeviceFilter filter_for(const std::string& key, const std::string& value) {
  using D = const DeviceInfo&;
  if (key == "name") return [=](D device) { return has_part(device.name, value); };
  if (key == "vendor") return [=](D device) { return is_from(device, value); };
  if (key == "pci") return [=](D device) { return has_part(device.pci_address, value); };
  if (key == "memory")
    return [least = parse_bytes(value)](D device) { return device.memory_bytes >= least; };
  if (key == "type") {
    if (implied_key(value) != "type")
      throw InputError(fmt::format("the type \"{}\" is none of gpu, cpu and other", value));
    return [=](D device) { return device.type == value; };
  }
  if (key == "precision") {
    const Precision wanted = parse_precision(value == "fp16"   ? "half"
                                             : value == "fp64" ? "double"
                                                               : value);
    return [=](D device) { return device.has(wanted); };
  }
  if (key == "extension") {
    return [=](D device) {
      return std::ranges::any_of(
          device.extensions, [&](const std::string& name) { return lower_case(name) == value; });
    };
  }
  throw InputError(fmt::format("there is no filter \"{}\"{}", key, suggest(key, selection_keys())));
}

class SelectionParser {
  using Rule = DeviceChoice::Rule;

 public:
  explicit SelectionParser(std::string text) {
    // Blanks separate terms, except around a comparison.
    std::ranges::replace_if(text, [](char c) { return c == '+' || c == '&' || c == '\t'; }, ' ');
    text = join(split(text, ' '), " ");
    for (const char* spelling : {" >", ">=", "> ", " =", "= ", ">"})
      text = replace_all(std::move(text), spelling, "=");
    for (const std::string& term : split(replace_all(text, "==", "="), ' ')) {
      // A bare number is otherwise part of a name, as in "RTX 4090".
      add(term, term == text && term.size() <= 2);
    }
  }
  DeviceChoice take() { return std::move(choice_); }

 private:
  /// Parts joined by colons: "cuda:0", "opencl:gpu:local-rank", "vendor=amd:1".
  void add(std::string rest, bool may_be_position) {
    for (; !rest.empty(); may_be_position = true) {
      const std::size_t end = std::min(rest.find_first_of(":="), rest.size());
      const std::string word = rest.substr(0, end);
      const bool has_value =
          end < rest.size() && (rest[end] == '=' || contains(selection_keys(), key_for(word)));
      if (word.empty() || end + 1 == rest.size())
        throw InputError(fmt::format("something is missing in \"{}\"", rest));
      rest.erase(0, end + 1);
      if (!has_value) {
        add_word(word, may_be_position);
      } else if (word != "id") {
        const std::size_t length = word == "pci" ? rest.size() : rest.find(':');
        add_filter(key_for(word), rest.substr(0, length));
        rest.erase(0, length == std::string::npos ? length : length + 1);
      }
    }
  }

  void add_word(const std::string& word, bool may_be_position) {
    const std::string dashed = replace_all(word, "_", "-");
    if (dashed == "best") return set_rule(Rule::best);
    if (dashed == "local-rank") return set_rule(Rule::local_rank);
    if (dashed == "round-robin") return set_rule(Rule::round_robin);
    if (const auto position = as_index(word); position && may_be_position) {
      choice_.position = *position;
      return set_rule(Rule::position);
    }
    if (const std::string key = implied_key(word); !key.empty()) return add_filter(key, word);
    if (word.find('<') != std::string::npos)
      throw InputError(fmt::format("\"{}\": only a least size can be asked for, with >=", word));
    choice_.filters.emplace_back([word](const DeviceInfo& device) {
      if (word == "images") return device.has_images;
      if (word == "atomics64") return device.has_atomics64;
      return is_from(device, word) || has_part(device.name, word) ||
             has_part(device.driver, word) || has_part(device.platform, word);
    });
  }

  void add_filter(const std::string& key, const std::string& value) {
    if (key != "backend") {
      choice_.filters.push_back(filter_for(key, value));
    } else if (choice_.backend.empty() || choice_.backend == value) {
      choice_.backend = value;
    } else {
      throw InputError(fmt::format("no device is both {} and {}; put a comma between fallbacks",
                                   choice_.backend, value));
    }
  }

  void set_rule(Rule rule) {
    if (choice_.rule != Rule::fastest)
      throw InputError("give only one of an index, best, local-rank and round-robin");
    choice_.rule = rule;
  }

  DeviceChoice choice_;
};

/// PYOPENCL_CTX is PLATFORM[:DEVICE[,DEVICE]...]. Each is an index in the driver's own order or
/// part of a name, and the first if it is left out.
void add_pyopencl_choices(const std::string& text, std::vector<DeviceChoice>& choices) {
  const auto is = [](const std::string& wanted, std::size_t index, const std::string& name) {
    const auto number = wanted.empty() ? 0 : as_index(wanted);
    // A large number is a model, as in "4090".
    return number && *number < 100 ? index == *number : has_part(name, wanted);
  };
  const std::size_t colon = std::min(text.find(':'), text.size());
  const std::string platform(trim(text.substr(0, colon)));
  std::vector<std::string> devices = split(text.substr(std::min(colon + 1, text.size())), ',');
  if (devices.empty()) devices.emplace_back();
  for (const std::string& wanted : devices) {
    choices.push_back({"opencl", {[=](const DeviceInfo& device) {
                         return is(platform, device.platform_position[0], device.platform) &&
                                is(wanted, device.platform_position[1], device.name);
                       }}});
  }
}

/// Empty if it is unset.
std::optional<std::size_t> index_in_variable(const char* variable) {
  const std::string text(trim(environment(variable)));
  const auto number = as_index(text);
  if (number || text.empty()) return number;
  throw InputError(fmt::format("{}=\"{}\" is not a whole number from 0 up", variable, text));
}

}  // namespace

bool DeviceChoice::accepts(const DeviceInfo& device) const {
  return std::ranges::all_of(filters, [&](const DeviceFilter& filter) { return filter(device); });
}

std::vector<DeviceChoice> parse_selection(std::string_view text) {
  std::vector<DeviceChoice> choices;
  for (const std::string& each : split(lower_case(text), ','))
    choices.push_back(SelectionParser(each).take());
  if (choices.empty()) throw InputError("it has nothing but commas");
  return choices;
}

std::string suggest_term(std::string_view text) {
  std::vector<std::string> known{"best", "local-rank", "round-robin", "gpu", "cpu", "double"};
  for (const Backend* backend : backends()) known.push_back(backend->name());
  std::string words = lower_case(text);
  std::ranges::replace_if(words, [](char c) { return !is_word_character(c) && c != '-'; }, ' ');
  for (const std::string& word : split(words, ' ')) {
    if (contains(known, word) || !implied_key(word).empty()) continue;
    if (std::string hint = suggest_nearest(word, known); !hint.empty()) return hint;
  }
  return {};
}

std::vector<DeviceChoice> inherited_selection(std::string& origin) {
  std::vector<DeviceChoice> choices;
  if (const auto ordinal = index_in_variable("CUDA_DEVICE")) {
    choices.push_back({"cuda", {}, DeviceChoice::Rule::position, *ordinal});
    origin = fmt::format("CUDA_DEVICE=\"{}\"", *ordinal);
  }
  if (const std::string text = environment("PYOPENCL_CTX"); !trim(text).empty()) {
    add_pyopencl_choices(lower_case(text), choices);
    origin += fmt::format("{}PYOPENCL_CTX=\"{}\"", origin.empty() ? "" : " or ", text);
  }
  return choices;
}

std::size_t local_rank() {
  // The innermost launcher first: torchrun is started by mpirun, and either by Slurm.
  for (const char* variable :
       {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
        "MVP_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID"}) {
    if (const auto rank = index_in_variable(variable)) return *rank;
  }
  return 0;
}

}  // namespace ktune::detail
