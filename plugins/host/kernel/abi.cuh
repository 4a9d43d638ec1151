// What a compiled module and the plugin know of each other. Both include this file, and cached
// binaries depend on it: raise the plugin's codegen_version with any change to its layout.
#pragma once

namespace __ktune {

using Size = decltype(sizeof 0);

struct Extent {
  unsigned x, y, z;
};

/// The threads from `begin` up to `end` of one block.
struct Work {
  Extent grid, block, block_index, begin, end;
};

/// What a lane brings to a warp operation.
struct WarpRequest {
  unsigned long long value;
  unsigned source;  ///< The lane whose value it wants.
  unsigned mask;    ///< The lanes to wait for, if `point` is 0.
  unsigned point;   ///< Else it meets whichever lanes come to this point. The lowest goes first.
};

struct WarpResult {
  unsigned long long value;  ///< The source lane's, or 0 if that took no part.
  unsigned votes;            ///< The lanes whose value was not 0.
  unsigned lanes;            ///< The lanes that took part.
};

/// One OS thread's services. `thread` is the caller's linear index in its block.
struct Runtime {
  void* scheduler;
  void* dynamic_shared;  ///< The same for as long as the OS thread lives.
  /// Returns how many threads passed true.
  unsigned (*barrier)(void* scheduler, unsigned thread, bool predicate);
  WarpResult (*exchange)(void* scheduler, unsigned thread, const WarpRequest* request);
  /// Abandons the launch, and does not return.
  void (*fail)(void* scheduler, const char* message);
};

/// Exported for each kernel.
struct Entry {
  /// Called on an OS thread before it runs blocks. Null for a plain function.
  void (*attach)(const Runtime* runtime);
  /// Null for a kernel that is split into loops. Else it returns early, after the first thread that
  /// waited for others: the scheduler runs the rest.
  void (*run)(void* const* arguments, const Work* work);
  Size parameter_count;
  const Size* parameter_sizes;
  /// Null unless the kernel is split into loops. Runs `count` whole blocks along x, starting at
  /// the work's, whose index it keeps up to date.
  void (*run_blocks)(void* const* arguments, Work* work, unsigned count) = nullptr;
};

/// __ktune_variables is an array of these, ended by a null name.
struct Variable {
  const char* name;
  void* address;  ///< Null for a const variable, whose value is compiled in.
  Size size;
};

}  // namespace __ktune
