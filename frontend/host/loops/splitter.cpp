#include "frontend/host/loops/splitter.hpp"

#include <fmt/core.h>

#include "frontend/host/loops/plan.hpp"
#include "frontend/host/loops/reader.hpp"
#include "frontend/host/loops/rows.hpp"
#include "frontend/host/loops/writer.hpp"

namespace ktune::detail::frontend::host {
namespace {

const char* unit_of(Kernel& kernel) {
  if (!kernel.by_rows) return "block";
  bool joins = true;
  kernel.body.for_each(
      [&](Statement& part) { joins = joins && sees_only_grid_x(part.expression()); });
  return joins ? "long_row" : "row";
}

}  // namespace

void Splitter::split(const clang::FunctionDecl& function, std::size_t index) {
  const Effects effects = analysis_.effects_of(function);
  const auto may = [&](Effects wanted) { return (effects & wanted) != 0; };
  if (may(effect::unread)) throw Refusal("Clang cannot follow all that it does");
  const bool waits = may(effect::waits | effect::in_step);
  Kernel kernel;
  kernel.by_rows = !waits && !may(effect::shares);
  // A thread that holds a lock must get to release it before the next one asks for it.
  kernel.keeps_order = may(effect::orders | effect::polls);
  if (kernel.keeps_order && !waits) throw Refusal("it prints, or may hold a lock");
  if (may(effect::polls) && may(effect::in_step))
    throw Refusal("it may wait in a loop for another thread");

  Reading reading{kernel, analysis_, names_, source_};
  names_.copy_members = [&](const clang::RecordDecl& record, const std::string& name) {
    return FunctionReader::copy_type(reading, record, name);
  };
  FunctionReader::read_kernel(reading, function);
  plan(kernel);
  const char* unit = unit_of(kernel);
  const std::string body = write_body(kernel);
  names_.members +=
      fmt::format("__attribute__((__noinline__, __flatten__)) static void __run_{}({});\n", index,
                  kernel.parameters);
  names_.definitions += fmt::format(
      "void __ktune_loops::__run_{0}({1}) {{\n{2}{3}}}\n"
      "static constexpr auto __ktune_split_{0} = ::__ktune::__kernel<__ktune_kernel_{0}, "
      "&__ktune_loops::__run_{0}, ::__ktune::Unit::{4}>();\n",
      index, kernel.parameters, kernel.statics, body, unit);
}

std::string Splitter::finish() {
  for (const clang::CXXRecordDecl* record : names_.friends) {
    if (const auto brace = source_.index_of(record->getBraceRange().getEnd()))
      source_.wrap({*brace, *brace}, "friend struct ::__ktune_loops;", "");
  }
  // As a system header, so that warnings are given only for the kernel as it was written.
  return "# 1 \"<loops>\" 3\nstruct __ktune_loops {\n" + names_.members + "};\n" +
         names_.definitions;
}

}  // namespace ktune::detail::frontend::host
