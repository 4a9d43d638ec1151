#pragma once

// The tables of commands and options, as shells and man read them.

#include <string>
#include <vector>

#include "cli/command.hpp"

namespace ktune::cli {

std::string bash_completion(const std::vector<Command>& commands);
std::string zsh_completion(const std::vector<Command>& commands);
std::string fish_completion(const std::vector<Command>& commands);

/// In roff.
std::string man_page(const std::vector<Command>& commands);

}  // namespace ktune::cli
