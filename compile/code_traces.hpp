#pragma once

// What compilers leave in their code of the machine and of the source.

#include "compile/inputs.hpp"

namespace ktune::detail {

/// Overwrites the folders of absolute paths, so that no offset changes: in ELF's debugging
/// sections, in PTX's list of files, and in the names of these headers, which an assert leaves.
void blank_folders(std::string& code, const std::vector<HashedFile>& system_files);

/// Whether whole lines of the sources are in the code.
bool holds_source(std::string_view code, const Sources& sources);

}  // namespace ktune::detail
