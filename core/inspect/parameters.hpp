#pragma once

#include <ktune/signature.hpp>

#include "core/inspect/probes.hpp"
#include "core/inspect/unit.hpp"

namespace ktune::detail::inspect {

/// A kernel as clang knows it. Unless it is an instance, both cursors are its definition.
struct Function {
  CXCursor typed;    ///< The declaration that has the parameters' types.
  CXCursor written;  ///< The definition in the source: for an instance, usually its template.
  bool has_unknown_arguments = false;  ///< A template argument is a type that clang did not know.
};

std::vector<Parameter> read_parameters(const Function& function, const Unit& unit, Probes& probes);

}  // namespace ktune::detail::inspect
