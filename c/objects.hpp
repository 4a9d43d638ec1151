#pragma once

// What the handles of <ktune/ktune.h> hold.

#include <ktune/buffer.hpp>
#include <ktune/session.hpp>
#include <vector>

#include "c/callee.hpp"
#include "c/handle.hpp"

struct ktune_session_t : ktune::c::HandleOf<ktune::c::Handle::Sort::session> {
  explicit ktune_session_t(const ktune::SessionOptions& options) : session(options) {}
  ktune::Session session;
};

struct ktune_device_t : ktune::c::HandleOf<ktune::c::Handle::Sort::device> {
  explicit ktune_device_t(ktune::Device own);
  ktune::Device device;
  ktune_device_facts_t facts;
};

struct ktune_stream_t : ktune::c::HandleOf<ktune::c::Handle::Sort::stream> {
  explicit ktune_stream_t(ktune::Stream own) : stream(std::move(own)) {}
  ktune::Stream stream;
};

struct ktune_buffer_t : ktune::c::HandleOf<ktune::c::Handle::Sort::buffer> {
  ktune_buffer_t(ktune::Memory own, ktune_type_t type, const ktune_buffer_t* its_whole = nullptr);
  ktune::c::Owner<const ktune_buffer_t> whole;  ///< Of which it is a part.
  ktune::Memory memory;
  ktune_buffer_facts_t facts;
  ktune::Argument argument;
};

struct ktune_kernel_t : ktune::c::HandleOf<ktune::c::Handle::Sort::kernel> {
  explicit ktune_kernel_t(ktune::Kernel own) : what(std::move(own)) {}
  ktune::Kernel what;
};

struct ktune_function_t : ktune::c::HandleOf<ktune::c::Handle::Sort::function> {
  explicit ktune_function_t(ktune::Function own) : function(std::move(own)), callee(function) {}
  ktune::Function function;
  ktune::c::Callee callee;
};

struct ktune_step_t : ktune::c::HandleOf<ktune::c::Handle::Sort::step> {
  ktune_step_t(ktune::Step own, bool by_name) : what(std::move(own)), takes_names(by_name) {}
  ktune::Step what;
  bool takes_names;  ///< It is a manifest's.
};

struct ktune_step_function_t : ktune::c::HandleOf<ktune::c::Handle::Sort::step_function> {
  ktune_step_function_t(ktune::StepFunction own, const ktune_step_t& step)
      : function(std::move(own)), callee(function, step.what, step.takes_names) {}
  ktune::StepFunction function;
  ktune::c::Callee callee;
};

namespace ktune::c {

inline const Session& session_or_default(const ktune_session_t* session) {
  return session == nullptr ? Jit::session() : need(session, "session").session;
}

/// The vendor's handle of a stream that may be null, and must be on the device.
inline void* native_stream(const ktune_stream_t* stream, const Device& device) {
  if (stream == nullptr) return nullptr;
  const Device& own = need(stream, "stream").stream.device();
  if (own != device && own.id() != device.id()) [[unlikely]]
    refuse("stream", "is on " + own.id() + ", and not on " + device.id());
  return stream->stream.native();
}

}  // namespace ktune::c
