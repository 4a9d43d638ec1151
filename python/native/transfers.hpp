#pragma once

// Copying between Python's host arrays and a function's variables or a Buffer.

#include <string>

#include "python/native/callee.hpp"
#include "python/native/memory.hpp"

namespace ktune::python {

void write_variable(const Callee& callee, const std::string& name, nb::handle value);
void read_variable(const Callee& callee, const std::string& name, nb::handle out);

/// Buffer passes only a contiguous array that it has made.
void copy_memory(const TypedMemory& buffer, nb::handle array, bool to_host);
/// For any host array of the buffer's type and size. It takes its turn on the stream, or with None
/// is complete when it returns.
void transfer_memory(const TypedMemory& buffer, nb::handle array, bool to_host, nb::handle stream);
void copy_on_device(const TypedMemory& buffer, const TypedMemory& source, nb::handle stream);

}  // namespace ktune::python
