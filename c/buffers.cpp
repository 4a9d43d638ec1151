// Buffers and pinned memory.

#include "c/objects.hpp"
#include "c/types.hpp"

using namespace ktune;
using namespace ktune::c;

struct ktune_pinned_t : HandleOf<Handle::Sort::pinned> {
  ktune_pinned_t(const Device& device, std::size_t bytes) : memory(device, bytes) {}
  Pinned<std::byte> memory;
};

namespace {

/// The host's side of a copy, and where that is in the buffer.
struct Transfer {
  Transfer(const ktune_buffer_t* buffer, std::size_t first, std::size_t count, const void* host,
           const char* name)
      : offset(bytes_of(need(buffer, "buffer").facts.type, first, "offset")),
        bytes(static_cast<std::byte*>(const_cast<void*>(host)),
              bytes_of(buffer->facts.type, count, "count")) {
    if (count != 0 && host == nullptr) refuse(name, "is null");
  }

  std::size_t offset;
  std::span<std::byte> bytes;
};

Stream stream_for(const ktune_buffer_t& buffer, const ktune_stream_t* stream) {
  return stream == nullptr ? Stream(buffer.memory.device(), nullptr)
                           : need(stream, "stream").stream;
}

}  // namespace

ktune_buffer_t::ktune_buffer_t(Memory own, ktune_type_t type, const ktune_buffer_t* its_whole)
    : whole(share(its_whole)),
      memory(std::move(own)),
      facts{sizeof facts, memory.native(), memory.size() / element_size(type), type},
      argument(memory, type_from(type)) {
  argument.members = members_of(argument.type);
}

ktune_error_t* ktune_buffer_create(const ktune_device_t* device, ktune_type_t type, size_t count,
                                   const void* contents, ktune_buffer_t** buffer) {
  return guard(__func__, [&] {
    auto& made = place_for(buffer, "buffer");
    const std::size_t bytes = bytes_of(need_type(type), count, "count");
    Memory memory(need(device, "device").device, count, element_size(type));
    if (contents != nullptr) memory.write({static_cast<const std::byte*>(contents), bytes});
    made = make<ktune_buffer_t>(std::move(memory), type);
  });
}

ktune_error_t* ktune_buffer_adopt(const ktune_device_t* device, ktune_type_t type, size_t count,
                                  void* native, ktune_buffer_t** buffer) {
  return guard(__func__, [&] {
    auto& made = place_for(buffer, "buffer");
    if (count != 0 && native == nullptr) refuse("native", "is null");
    const std::size_t bytes = bytes_of(need_type(type), count, "count");
    made = make<ktune_buffer_t>(Memory::adopt(need(device, "device").device, native, bytes), type);
  });
}

ktune_error_t* ktune_buffer_part(const ktune_buffer_t* whole, size_t offset, size_t count,
                                 ktune_buffer_t** part) {
  return guard(__func__, [&] {
    auto& made = place_for(part, "part");
    const ktune_type_t type = need(whole, "whole").facts.type;
    made = make<ktune_buffer_t>(
        whole->memory.part(bytes_of(type, offset, "offset"), bytes_of(type, count, "count")), type,
        whole);
  });
}

ktune_error_t* ktune_buffer_describe(const ktune_buffer_t* buffer,
                                     const ktune_buffer_facts_t** facts) {
  return describe(__func__, buffer, "buffer", facts);
}

ktune_error_t* ktune_buffer_write(ktune_buffer_t* buffer, size_t offset, size_t count,
                                  const void* from) {
  return guard(__func__, [&] {
    const Transfer transfer(buffer, offset, count, from, "from");
    buffer->memory.write(transfer.bytes, transfer.offset);
  });
}

ktune_error_t* ktune_buffer_read(const ktune_buffer_t* buffer, size_t offset, size_t count,
                                 void* to) {
  return guard(__func__, [&] {
    const Transfer transfer(buffer, offset, count, to, "to");
    buffer->memory.read(transfer.bytes, transfer.offset);
  });
}

ktune_error_t* ktune_buffer_write_async(ktune_buffer_t* buffer, size_t offset, size_t count,
                                        const void* from, const ktune_stream_t* stream) {
  return guard(__func__, [&] {
    const Transfer transfer(buffer, offset, count, from, "from");
    buffer->memory.write_async(transfer.bytes, stream_for(*buffer, stream), transfer.offset);
  });
}

ktune_error_t* ktune_buffer_read_async(const ktune_buffer_t* buffer, size_t offset, size_t count,
                                       void* to, const ktune_stream_t* stream) {
  return guard(__func__, [&] {
    const Transfer transfer(buffer, offset, count, to, "to");
    buffer->memory.read_async(transfer.bytes, stream_for(*buffer, stream), transfer.offset);
  });
}

ktune_error_t* ktune_buffer_copy_async(ktune_buffer_t* buffer, const ktune_buffer_t* from,
                                       const ktune_stream_t* stream) {
  return guard(__func__, [&] {
    const Type own = need(buffer, "buffer").argument.type;
    const Type given = need(from, "from").argument.type;
    if (own != given && own.size != 0 && given.size != 0)
      refuse("from", "has elements of another type than the buffer's");
    buffer->memory.copy_async(from->memory, stream_for(*buffer, stream));
  });
}

ktune_error_t* ktune_pinned_create(const ktune_device_t* device, size_t bytes, void** memory,
                                   ktune_pinned_t** pinned) {
  return guard(__func__, [&] {
    auto& made = place_for(pinned, "pinned");
    void*& start = place_for(memory, "memory");
    made = make<ktune_pinned_t>(need(device, "device").device, bytes);
    start = made->memory.data();
  });
}
