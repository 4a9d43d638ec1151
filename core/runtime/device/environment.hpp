#pragma once

// A driver reads the variables that choose its devices once, as it starts. The application may
// change them afterwards, and its workers must still see what it sees.

#include <string>
#include <vector>

namespace ktune::detail {

/// Entries of the form NAME=value.
using Environment = std::vector<std::string>;

/// This process's, as a child should get it.
Environment current_environment();

/// Those in which a driver may show the devices that were listed in `listed`, likeliest first.
/// Another library of the application's may have started the driver long before that.
std::vector<Environment> environments_up_to(const Environment& listed);

}  // namespace ktune::detail
