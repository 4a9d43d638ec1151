#pragma once

// Copying between Python's host arrays and a function's variables or a Buffer.

#include <string>

#include "python/native/call.hpp"

namespace ktune::python {

void write_variable(const Callee& callee, const std::string& name, nb::handle value);
void read_variable(const Callee& callee, const std::string& name, nb::handle out);

/// Buffer passes only a contiguous array that it has made.
void copy_memory(const TypedMemory& buffer, nb::handle array, bool to_host);
void read_memory(const TypedMemory& buffer, nb::handle out);

}  // namespace ktune::python
