#pragma once

#include "frontend/parser.hpp"

namespace ktune::detail::frontend {

/// Reads sources with Clang, and remembers what makes the next configuration of one quicker. Use it
/// only in a worker, since Clang may crash.
class Inspector {
 public:
  /// `scratch` is a folder of its own.
  explicit Inspector(const std::string& scratch) : parser_(scratch) {}

  /// Errors in the source and missing headers are passed over: the real compiler judges those.
  Inspection inspect(const InspectRequest& request);

 private:
  /// What parses have shown of a source, whatever the values of the macros that vary.
  struct Findings {
    Needs needs;
    std::vector<Placement> placements;

    friend bool operator==(const Findings&, const Findings&) = default;
  };

  Findings& findings_for(const InspectRequest& request, Renderer& renderer);

  Parser parser_;
  std::map<Digest, Findings> findings_;
};

}  // namespace ktune::detail::frontend
