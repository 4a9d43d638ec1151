#pragma once

#include "compile/destination.hpp"
#include "compile/resolver.hpp"

namespace ktune::detail {

/// The definition with each of the source's own values first among its parameter's, and so the
/// default. It is the same one if the source has none.
DefinitionPtr with_own_values(Resolver& resolver, const DefinitionPtr& definition,
                              const Destination& destination, Purpose purpose);
/// The same for values that are known already.
DefinitionPtr with_own_values(const DefinitionPtr& definition, const Values& values);

}  // namespace ktune::detail
