#include "plugins/host/loops/thread_loops.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "plugins/host/compile/rewriter.hpp"
#include "plugins/host/loops/plan/plan.hpp"
#include "plugins/host/loops/plan/rows.hpp"
#include "plugins/host/loops/read/reader.hpp"
#include "plugins/host/loops/write/writer.hpp"

namespace ktune::plugin::host {
namespace {

using loops::Code;
using loops::Refusal;

/// A line marker that says where `offset` is, from the last one before it.
std::string line_marker_at(std::string_view source, std::size_t offset) {
  for (std::size_t marker = offset; marker > 0;) {
    marker = source.rfind("\n# ", marker - 1);
    if (marker == std::string_view::npos) break;
    const std::string_view rest = source.substr(marker + 3, offset - marker - 3);
    const std::string_view text = rest.substr(0, rest.find('\n'));
    std::uint32_t line = 0;
    const std::string_view file(std::from_chars(text.begin(), text.end(), line).ptr, text.end());
    // A line of a raw string can start alike.
    if (!file.starts_with(" \"")) continue;
    return fmt::format("\n# {}{}\n", line + std::ranges::count(rest, '\n') - 1,
                       file.substr(0, file.rfind('"') + 1));
  }
  return "\n";
}

/// Whether a function may wait in a loop for another thread, as the taker of a ticket lock does.
bool may_poll(const Code& body, bool sees_volatile) {
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (!body.is(at, {"while", "for"})) continue;
    const Code head = body.inside(at + 1);
    const bool is_open_ended = body[at] == "while" || head[head.size() - 1] == ";";
    if (is_open_ended && (sees_volatile || head.text().find("atomic") != std::string::npos)) {
      return true;
    }
  }
  return false;
}

bool lends_index(const loops::Definition* function) {
  const std::string body = function->body.text();
  return body.find("return & threadIdx") != std::string::npos ||
         (function->result.mentions({"&"}) && body.find("return threadIdx") != std::string::npos);
}

class Splitter {
 public:
  Splitter(std::string_view source, std::size_t entries)
      : source_(source),
        outline_(Code(source.substr(0, entries), source.find(source_marker))),
        entries_(source, entries) {}

  ThreadLoops run() {
    ThreadLoops result;
    for (std::size_t at = 0; at < entries_.size(); ++at) {
      if (entries_[at] != "__kernel") continue;
      Way& way = result.ways.emplace_back();
      try {
        split(entries_.inside(at + 2).slice(1), entries_.tokens[entries_.next(at + 2)].offset, way);
      } catch (const Refusal& refusal) {
        way.reason = refusal.what();
      }
    }
    std::size_t copied = 0;
    for (const auto& [offset, text] : insertions_) {
      result.text.append(source_.substr(copied, offset - copied)).append(text);
      copied = offset;
    }
    result.text.append(source_.substr(copied));
    return result;
  }

 private:
  /// `entry` names the kernel, as in "space::blur<float>", and ends at `entry_end` in the source.
  void split(Code entry, std::size_t entry_end, Way& way) {
    loops::Names reach = outline_.reach(entry);
    reach.insert(outline_.hidden_reach().begin(), outline_.hidden_reach().end());
    way.waits = loops::has_wait(reach);
    if (loops::has_wait(outline_.hidden_reach())) {
      throw Refusal("a class, an operator or a variable in its source may wait");
    }
    const std::size_t name = entry.find({"<"}) - 1;
    const Code arguments = entry.slice(name + 2, entry.size() - 1);
    const loops::Definition* definition = outline_.only_definition(entry[name]);
    if (definition == nullptr) throw Refusal("its name does not lead to one plain definition");
    if (loops::has_wait(outline_.reach(arguments))) throw Refusal("a template argument waits");

    for (const loops::Definition* function : outline_.definitions(reach)) {
      for (const Code* part : {&function->template_parameters, &function->result,
                               &function->parameters, &function->body}) {
        part->check_brackets();
      }
      if (lends_index(function)) throw Refusal("it keeps the address of threadIdx");
    }

    loops::Kernel kernel;
    kernel.by_rows = !way.waits && !reach.contains("thread_local");
    kernel.keeps_order = must_keep_order(reach, way.waits);
    if (kernel.keeps_order && !way.waits) {
      throw Refusal("it prints, may hold a lock, or reads threadIdx in a class");
    }
    kernel.hides_index = loops::reads_index(outline_.hidden_reach()) ||
                         loops::reads_index(outline_.reach(arguments)) ||
                         loops::reads_index(outline_.reach_by_address(reach));
    loops::Reader::read(kernel, *definition, arguments, outline_);
    loops::plan(kernel, outline_);
    const std::string body = loops::write_body(kernel, outline_);

    entry.tokens[name].text = fmt::format("__ktune_loops_{}", entry_end);
    const std::string heading =
        definition->is_template ? "template <" + definition->template_parameters.text() + " >" : "";
    // As a system header, so that warnings are given only for the kernel as it was written.
    insertions_[definition->end] += fmt::format(
        "\n# 1 \"<loops>\" 3\n{} __attribute__((noinline, flatten)) static void {}({}) {{\n{}}}{}",
        heading, entry[name], kernel.parameters.text(), body,
        line_marker_at(source_, definition->end));
    insertions_[entry_end] = fmt::format(", (&{}), ::__ktune::Unit::{}", entry.text(),
                                         !kernel.by_rows        ? "block"
                                         : can_join_rows(reach) ? "long_row"
                                                                : "row");
    way.is_split = true;
  }

  /// A thread that holds a lock must get to release it before the next one asks for it.
  bool must_keep_order(const loops::Names& reach, bool waits) const {
    const auto orders = [](std::string_view name) {
      return name.starts_with("atomicCAS") || name.starts_with("atomicExch") ||
             name.starts_with("__threadfence") || name.starts_with("__atomic_") || name == "printf";
    };
    const bool sees_volatile = !waits && reach.contains("volatile");
    const auto polls = [&](const loops::Definition* function) {
      return may_poll(function->body, sees_volatile);
    };
    return std::ranges::any_of(reach, orders) || outline_.hidden_reach().contains("threadIdx") ||
           (sees_volatile && outline_.hidden_reach().contains("while")) ||
           std::ranges::any_of(outline_.definitions(reach), polls);
  }

  bool can_join_rows(const loops::Names& reach) const {
    return !loops::has_any(reach, {"__assert_fail", "__trap", "__lane_id"}) &&
           !outline_.hidden_reach().contains("blockIdx") &&
           std::ranges::all_of(outline_.definitions(reach), [](const loops::Definition* function) {
             return loops::sees_only_grid_x(function->parameters + function->body);
           });
  }

  std::string_view source_;
  loops::Outline outline_;
  Code entries_;
  std::map<std::size_t, std::string> insertions_;  ///< By offset.
};

}  // namespace

std::string Way::describe(const std::string& kernel) const {
  if (is_split) return "note: " + kernel + " runs as loops over threads\n";
  return fmt::format("note: {} runs {}, because {}\n", kernel,
                     waits ? "on fibers" : "thread by thread", reason);
}

ThreadLoops split_into_loops(std::string_view source) {
  const std::size_t entries = source.rfind(entries_marker);
  if (entries == std::string_view::npos) return {std::string(source), {}};
  return Splitter(source, entries).run();
}

}  // namespace ktune::plugin::host
