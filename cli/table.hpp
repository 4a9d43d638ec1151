#pragma once

#include <string>
#include <vector>

namespace ktune::cli {

using Row = std::vector<std::string>;

/// Rows in aligned columns. The last cell of a row is not padded, and so may be long.
std::string table(const std::vector<Row>& rows);

}  // namespace ktune::cli
