#pragma once

#include <string>
#include <vector>

#include "core/inspect/unit.hpp"
#include "core/source/language.hpp"

namespace ktune::detail::inspect {

/// What a parse found at the level of namespaces, leaving out the prelude.
struct Declarations {
  explicit Declarations(const Unit& unit);

  std::vector<CXCursor> all;  ///< In order, then the instances of function templates.
  std::vector<CXCursor> probes;
  std::vector<CXCursor> includes;
};

/// Whether it is a function or function template that is no member of a class.
bool is_free_function(CXCursor cursor);
bool is_class(CXCursor cursor);

inline bool has_templates(Language language) {
  return language != Language::c && language != Language::opencl;
}

/// In C and C++ every free function counts.
bool is_kernel(CXCursor cursor, Language language);

/// The namespaces around a declaration, outermost first. An anonymous one is empty.
std::vector<std::string> namespaces_of(CXCursor cursor);

/// "ns::", as it is written at the end of the source.
std::string qualifier_of(CXCursor cursor);

/// "ns::blur", or "ns::blur<float>" for an instance.
std::string name_of(CXCursor function);

/// The parameters of a function or function template.
std::vector<CXCursor> parameters_of(CXCursor function);

}  // namespace ktune::detail::inspect
