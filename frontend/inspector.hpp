#pragma once

#include <memory>

#include "frontend/parser.hpp"

namespace ktune::detail::frontend {

/// Reads sources with Clang, and remembers what makes the next configuration of one quicker. Use it
/// only in a worker, since Clang may crash.
class Inspector {
 public:
  using Reader = std::function<void(const Parsed&, const Rendering&)>;

  /// `scratch` is a folder of its own.
  explicit Inspector(const std::string& scratch) : scratch_(scratch), parser_(scratch) {}

  /// Errors in the source and missing headers are passed over: the real compiler judges those.
  /// With `instead`, that reads the tree, and the answer has no kernels.
  Inspection inspect(const InspectRequest& request, const Reader& instead = {});

 private:
  /// What parses have shown of a source, whatever the values of the macros that vary.
  struct Findings {
    Needs needs;
    std::vector<Placement> placements;

    friend bool operator==(const Findings&, const Findings&) = default;
  };

  Findings& findings_for(const InspectRequest& request, Renderer& renderer);

  std::string scratch_;
  Parser parser_;
  std::unique_ptr<Inspector> reviewer_;  ///< Of sources before their precision is converted.
  std::map<Digest, Findings> findings_;
};

}  // namespace ktune::detail::frontend
