#include "project/program/compile_commands.hpp"

#include <fmt/core.h>

#include <boost/tokenizer.hpp>
#include <deque>
#include <ktune/detail/units.hpp>

#include "base/document.hpp"
#include "base/text.hpp"

namespace ktune::detail {
namespace {

using CommandWords = std::deque<std::string>;

CommandWords words_of_command(const std::string& text) {
  using Separator = boost::escaped_list_separator<char>;
  CommandWords words;
  for (const std::string& word : boost::tokenizer(text, Separator("\\", " \t\n", "\"'"))) {
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

class FlagReader {
 public:
  FlagReader(CommandWords words, fs::path folder, std::span<const std::string> code_options)
      : words_(std::move(words)), folder_(std::move(folder)), code_options_(code_options) {}

  BuildFlags run() {
    while (!words_.empty()) {
      word_ = take();
      if (const auto file = value_after({"--options-file", "-optf", "@"})) {
        add_options_file(path(*file));
      } else if (const auto header = value_after({"--pre-include", "-include"})) {
        flags_.first_headers.push_back(path(*header));
      } else if (const auto folders =
                     value_after({"--include-path", "--system-include", "-isystem", "-I"})) {
        for (const std::string& each : split(*folders, ',')) {
          if (!is_toolkit_folder(path(each))) add_once(flags_.include, path(each));
        }
      } else if (const auto macro = value_after({"--define-macro", "-D"})) {
        auto [name, value] = parse_define(*macro);
        flags_.defines.insert_or_assign(std::move(name), std::move(value));
      } else if (const auto unset = value_after({"--undefine-macro", "-U"})) {
        flags_.defines.erase(*unset);
      } else if (!value_after({"-Xcompiler", "--compiler-options"})) {
        add_if_code_option();
      }
    }
    return std::move(flags_);
  }

 private:
  std::string take() {
    std::string word = words_.empty() ? "" : std::move(words_.front());
    if (!words_.empty()) words_.pop_front();
    return word;
  }

  fs::path path(const std::string& written) const { return absolute_path(folder_ / written); }

  /// It may be joined to the name, with or without an equals sign, or be the next word.
  std::optional<std::string> value_after(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      if (word_ == name) return take();
      if (word_.starts_with(name))
        return word_.substr(name.size() + (word_[name.size()] == '=' ? 1 : 0));
    }
    return std::nullopt;
  }

  void add_options_file(const fs::path& file) {
    const std::optional<FileContents> contents = try_read_file(file);
    if (!contents || contains(files_, contents->id)) return;
    files_.push_back(contents->id);
    const CommandWords more = words_of_command(normalize_text(contents->bytes, file.native()));
    words_.insert(words_.begin(), more.begin(), more.end());
  }

  void add_if_code_option() {
    for (const std::string& option : code_options_) {
      if (word_ + '=' == option) return flags_.options.push_back(option + take());
      if (option.ends_with('=') ? word_.starts_with(option) : word_ == option)
        return add_once(flags_.options, word_);
    }
  }

  CommandWords words_;
  fs::path folder_;
  std::span<const std::string> code_options_;
  std::string word_;
  std::vector<FileId> files_;
  BuildFlags flags_;
};

std::multimap<fs::path, BuildFlags> read_commands_file(const fs::path& file,
                                                       const std::string& text,
                                                       std::span<const std::string> code_options) {
  const nlohmann::json root = parse_json(normalize_text(text, file.native()), file);
  if (!root.is_array())
    throw InputError(fmt::format("{}: it must be a list of commands", file.string()));
  std::multimap<fs::path, BuildFlags> all;
  for (std::size_t i = 0; i < root.size(); ++i) {
    const Item entry(root[i], fmt::format("{}: entry {}:", file.string(), i + 1));
    const fs::path folder = file.parent_path() / entry.at("directory").text();
    try {
      CommandWords words;
      for (const Item& each : entry.list("arguments")) words.push_back(each.text());
      if (words.empty()) words = words_of_command(entry.at("command").text());
      all.emplace(absolute_path(folder / entry.at("file").text()),
                  FlagReader(std::move(words), folder, code_options).run());
    } catch (const boost::escaped_list_error& error) {
      entry.fail(fmt::format("its command cannot be read: {}", error.what()));
    }
  }
  return all;
}

}  // namespace

std::multimap<fs::path, BuildFlags> read_compile_commands(
    std::span<const fs::path> folders, std::span<const std::string> code_options) {
  for (const fs::path& folder : folders) {
    for (const fs::path& file :
         {folder / "compile_commands.json", folder / "build/compile_commands.json"}) {
      if (const std::optional<FileContents> contents = try_read_file(file))
        return read_commands_file(file, contents->bytes, code_options);
    }
  }
  return {};
}

bool is_toolkit_folder(const fs::path& folder) {
  return std::ranges::any_of(
      std::array{"cuda_runtime.h", "../cuda_runtime.h", "hip/hip_runtime.h"},
      [&](const char* header) { return exists((folder / header).native()); });
}

}  // namespace ktune::detail
