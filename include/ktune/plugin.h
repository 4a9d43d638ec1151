/* The interface between ktune and a back end. Plain C, so that a plugin can be built with any
 * compiler and keeps working with every later ktune.
 *
 * Being found
 *   A plugin is a shared object called ktune-NAME.so or ktune-RANK-NAME.so in ktune's own plugin
 *   folder or in a folder on KTUNE_PLUGIN_PATH. RANK is a number, 50 if absent: the default device
 *   comes from the lowest rank that has one. The object exports ktune_get_plugin and nothing else.
 *   It is opened RTLD_LOCAL and never unloaded.
 *
 *   Opening a plugin must not open its driver or its compiler, for either may be absent. Open each
 *   on the first call that needs it.
 *
 * Growing
 *   Every structure starts with its size as its writer knew it. Fields are only ever appended, and
 *   never into the padding at the end. Read a field that was added after ABI version 1 only if
 *   struct_size covers it. Zero any structure before filling it in. One that the caller passes to
 *   be filled in comes zeroed and with its size: write nothing beyond that.
 *
 * Errors
 *   A function that can fail returns NULL on success, or an error that the caller releases. Nothing
 *   is thrown, and no plugin prints or exits, though its driver may when a kernel faults.
 *
 * Memory
 *   What is passed in is valid until the call returns. Results with text or arrays go to a
 *   `receive` callback, on the calling thread, and need to be valid only until it returns. Strings
 *   end in NUL.
 *
 * Threads and processes
 *   Any function may be called from several threads at once, on the same handles, except compile,
 *   specialize, describe_environment and read_ahead. Those run only in a worker process, one at a
 *   time, where they may crash, hang or change the environment without harm. A handle is released
 *   after all that was made from it. A release may wait for the device, which spoils a graph that
 *   is being captured.
 */
#ifndef KTUNE_PLUGIN_H
#define KTUNE_PLUGIN_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only if old plugins cannot work any more. Appending does not change it. */
enum { KTUNE_PLUGIN_ABI_VERSION = 1 };

/* ---- Errors ---------------------------------------------------------------- */

enum {
  KTUNE_ERROR_INTERNAL = 1,       /* Anything without a better code. */
  KTUNE_ERROR_INVALID = 2,        /* The caller asked for something meaningless. */
  KTUNE_ERROR_UNAVAILABLE = 3,    /* The driver or compiler is not installed, or does not start. */
  KTUNE_ERROR_UNKNOWN_TARGET = 4, /* No such architecture, or the compiler does not know it. */
  KTUNE_ERROR_COMPILE = 5,        /* The source or an option is wrong. The message is the log. */
  KTUNE_ERROR_OUT_OF_MEMORY = 6,
  KTUNE_ERROR_LAUNCH = 7,      /* A launch was refused. The context is still usable. */
  KTUNE_ERROR_FAULT = 8,       /* A kernel faulted. The context may be lost. */
  KTUNE_ERROR_UNSUPPORTED = 9, /* This back end or device cannot do that. */
  /* Like KTUNE_ERROR_COMPILE, for what ktune_target_info.specific may have and this target lacks.
   */
  KTUNE_ERROR_SPECIFIC_TARGET = 10
};

typedef struct ktune_error {
  size_t struct_size;
  int32_t code;        /* KTUNE_ERROR_* */
  const char* message; /* The cause, and what to do about it where that is known. */
  void (*release)(struct ktune_error* self);
} ktune_error;

/* ---- Compiling ------------------------------------------------------------- */

enum {
  KTUNE_LANGUAGE_CUDA = 1,
  KTUNE_LANGUAGE_HIP = 2,
  KTUNE_LANGUAGE_OPENCL = 4,
  /* Plain functions. A launch calls one once, whatever its grid and block. */
  KTUNE_LANGUAGE_C = 8,
  KTUNE_LANGUAGE_CXX = 16
};

/* What a binary is compiled for. Names here lack the "NAME:" that users write in front. */
typedef struct ktune_target_info {
  size_t struct_size;
  /* The canonical name. It is part of the cache key, so it must mean the same on every
   * machine: resolve aliases such as "native". */
  const char* name;
  /* The exact build of the compiler, as one readable line with no path or timestamp.
   * Empty if no compiler is installed. A cached binary from another compiler is a miss. */
  const char* compiler;
  /* "#define" lines that the compiler predefines for this target and that sources test,
   * such as __CUDA_ARCH__. ktune reads signatures with them in force, and with
   * __KTUNE_LANGUAGE__ defined as the source's KTUNE_LANGUAGE_*, for use in #if. May be empty. */
  const char* predefines;
  /* Where that compiler was found. It comes back with each request, since a worker may not see
   * what led to it, such as a library that the application has loaded. May be NULL. */
  const char* compiler_path;
  /* The target for the same chip with all of its features, as sm_90a is to sm_90. It takes this
   * one's place for a source that holds any of `specific_words`, which have blanks between them
   * and may be parts of longer words. Both may be NULL. */
  const char* specific;
  const char* specific_words;
} ktune_target_info;

/* A back end's second compiler, which takes whole programs. */
typedef struct ktune_compiler_info {
  size_t struct_size;
  const char* identity; /* As ktune_target_info.compiler. Empty if it is not installed. */
  const char* path;     /* As ktune_target_info.compiler_path. */
  const char* remedy;   /* How to get it, as an instruction. */
} ktune_compiler_info;

/* How to watch a program that knows nothing of ktune. docs/plugins.md describes the files that the
 * program's processes are then to write. Each list ends in NULL. */
typedef struct ktune_interception {
  size_t struct_size;
  const char* const* variables; /* NAME=value, for the program's environment. */
  /* The second compiler's options that change a kernel's code. One that ends in '=' has a value,
   * which a build may also give as the next word. */
  const char* const* code_options;
  const char* likely_option; /* One of those to try if a build's options are unknown, or NULL. */
} ktune_interception;

typedef struct ktune_file {
  size_t struct_size;
  const char* name; /* As an #include spells it. May hold folders, and "..". */
  const char* text; /* UTF-8 or Latin-1, with LF line ends and no byte-order mark. */
} ktune_file;

/* A kernel that the binary must make loadable. */
typedef struct ktune_entry {
  size_t struct_size;
  /* What names it at the end of the source: "saxpy", "ns::blur<float>". If other
   * functions have its name, it is a cast: "static_cast<void (&)(float *)>(scale)". */
  const char* name;
  /* Nonzero if it may use shared memory, barriers or shuffles. A hint from reading the
   * source: results must be right whatever it says. */
  int32_t cooperates;
  /* For C: the type of each parameter as the source names it, or "void*" for any pointer. */
  const char* const* parameter_types;
  size_t parameter_count;
  /* For a lowered source: why the kernel has no loops, or empty if it has. And its launch bound, or
   * 0. `cooperates` then says whether it may wait for other threads. */
  const char* loops_obstacle;
  uint32_t max_threads;
} ktune_entry;

/* ktune has already resolved the user's includes, and put the macros and #line directives in the
 * text. The compiler must see no other user file and no setting from the environment, for the cache
 * knows nothing of those: fail as KTUNE_ERROR_COMPILE on an option that would show it one. */
typedef struct ktune_compile_request {
  size_t struct_size;
  const char* target; /* Canonical. */
  uint32_t language;  /* One KTUNE_LANGUAGE_* that the plugin takes. */
  const char* source;
  /* The headers. Each is also on disk under its name in the current folder, which is
   * private, otherwise empty, and the place for temporary files. */
  const ktune_file* const* headers;
  size_t header_count;
  const char* const* options; /* The user's options for this back end, one argument each. */
  size_t option_count;
  const ktune_entry* const* entries;
  size_t entry_count;
  /* Absolute folders to search after the headers. Usually none: they are given only for
   * a source whose includes ktune cannot follow, and that binary is not cached. */
  const char* const* include_folders;
  size_t include_folder_count;
  /* The most registers for each thread, or 0 for the compiler's own choice. Ignored where the
   * target's devices lack KTUNE_DEVICE_HAS_REGISTER_CAP. */
  uint32_t max_registers;
  /* Nonzero to give up accuracy for speed, as the compiler's own fast-maths option does. It must
   * change nothing outside the binary, such as how the application rounds. */
  uint32_t fast_math;
  const char* compiler_path; /* What described the compiler gave. May be NULL or empty. */
  uint32_t second_compiler;  /* Nonzero to use that one. */
  /* Nonzero if this worker can expect more sources with the same preamble. */
  uint32_t repeats;
  /* The source's first bytes, which define macros that the compiler's own headers test, and so
   * must precede them. Always 0 for the first compiler. */
  size_t macros_size;
  /* The source's first bytes, which include headers and are the same in every configuration. They
   * end with a line, outside any #if. May be 0. */
  size_t preamble_size;
  /* Nonzero if the source says itself where a product may be fused with a sum. Unless an option
   * says otherwise, have the compiler fuse nothing, and define __KTUNE_FMA__ as an expression for
   * #if that tells whether the target has an instruction for fma(). */
  uint32_t explicit_fma;
  /* For a lowered source: text that may follow it. See KTUNE_PLUGIN_TAKES_LOWERED. */
  const char* loops;
} ktune_compile_request;

/* ktune_environment.flags */
enum {
  /* `predefines` has every macro of the compiler's, so Clang is to have none of its own. */
  KTUNE_ENVIRONMENT_ALL_MACROS = 1,
  /* The compiler has `runtime` built in. ktune's own short declarations of CUDA's language are then
   * read in its place, unless the source includes something from the folders. */
  KTUNE_ENVIRONMENT_BUILT_IN_RUNTIME = 2,
  /* The compiler is Clang, compiling HIP: functions are overloaded by __host__ and __device__. */
  KTUNE_ENVIRONMENT_CLANG_HIP = 4
};

/* What a compiler shows a source. ktune reads signatures with Clang, in the same surroundings. */
typedef struct ktune_environment {
  size_t struct_size;
  uint32_t flags;
  /* As ktune_target_info.predefines, with the options' effect. __cplusplus gives the standard. */
  const char* predefines;
  /* Source text that declares CUDA's or HIP's language. If it is empty, ktune declares it. */
  const char* runtime;
  const char* prelude;              /* Source text that follows it. */
  const ktune_file* const* headers; /* The plugin's own, which hide those of the folders. */
  size_t header_count;
  const char* const* include_folders; /* Absolute, in the compiler's order. */
  size_t include_folder_count;
  /* With KTUNE_PLUGIN_TAKES_LOWERED: the texts that go before a source, in order. One whose name
   * has words, with blanks between them, is left out unless the source holds one of those. */
  const ktune_file* const* lowering_parts;
  size_t lowering_part_count;
} ktune_environment;

/* What a kernel needs. -1 wherever the back end cannot tell. */
typedef struct ktune_resources {
  size_t struct_size;
  int64_t registers;    /* For each thread. */
  int64_t shared_bytes; /* Static, for each block. */
  int64_t local_bytes;  /* Stack and spills, for each thread. */
  int64_t max_threads;  /* The largest block. */
} ktune_resources;

typedef struct ktune_compiled_entry {
  size_t struct_size;
  const char* symbol;               /* What get_function will be given. */
  const ktune_resources* resources; /* As far as the binary tells without a device. */
  /* The offset and then the size of each parameter, in bytes. NULL if the binary does not tell. */
  const uint32_t* parameters;
  size_t parameter_count;
} ktune_compiled_entry;

typedef struct ktune_compile_result {
  size_t struct_size;
  /* The same request should give the same bytes, with no path or timestamp in them. */
  const void* binary;
  size_t binary_size;
  const char* log;                            /* Warnings. May be empty. */
  const ktune_compiled_entry* const* entries; /* One for each of the request's, in order. */
  /* Absolute paths of the toolkit and system headers that were read, and of places where
   * a new file would hide one. A change to any makes the cached binary a miss. */
  const char* const* system_files;
  size_t system_file_count;
} ktune_compile_result;

/* A binary, and the blocks that one of its kernels will be launched with. */
typedef struct ktune_specialize_request {
  size_t struct_size;
  const char* target;
  const void* binary; /* From compile, or from an earlier specialize. */
  size_t binary_size;
  const uint32_t* blocks; /* x, y and z of each block, one after the other. */
  size_t block_count;
} ktune_specialize_request;

/* ---- Devices --------------------------------------------------------------- */

enum { KTUNE_DEVICE_GPU = 1, KTUNE_DEVICE_CPU = 2, KTUNE_DEVICE_OTHER = 3 };

enum {
  KTUNE_CACHE_PREFER_NONE = 0,
  KTUNE_CACHE_PREFER_SHARED = 1,
  KTUNE_CACHE_PREFER_L1 = 2,
  KTUNE_CACHE_PREFER_EQUAL = 3
};

/* ktune_device_info.features */
enum {
  KTUNE_DEVICE_HAS_CACHE_CONFIG = 1, /* ktune_launch.cache_config has an effect. */
  KTUNE_DEVICE_NEEDS_SPECIALIZE = 2, /* The driver compiles again for each new block size. */
  KTUNE_DEVICE_HAS_CARVEOUT = 4,     /* ktune_launch.shared_carveout has an effect. */
  KTUNE_DEVICE_HAS_REGISTER_CAP = 8, /* ktune_compile_request.max_registers has an effect. */
  KTUNE_DEVICE_HAS_HALF = 16,        /* Arithmetic in these types. All have single precision. */
  KTUNE_DEVICE_HAS_DOUBLE = 32,
  KTUNE_DEVICE_HAS_LONG_DOUBLE = 64,
  KTUNE_DEVICE_HAS_ATOMICS64 = 128,   /* Atomic operations on 64-bit integers. */
  KTUNE_DEVICE_HAS_IMAGES = 256,      /* create_image and create_sampler work. */
  KTUNE_DEVICE_HAS_COOPERATIVE = 512, /* KTUNE_LAUNCH_COOPERATIVE works. */
  KTUNE_DEVICE_HAS_OVERLAP = 1024     /* KTUNE_LAUNCH_OVERLAP has an effect. */
};

/* What one compute unit can hold at once, with 0 for what is unknown. This is a part of
 * ktune_device_info, so it has no size of its own and never grows. */
typedef struct ktune_unit_limits {
  uint32_t threads;
  uint32_t blocks;
  uint32_t warp_width;
  uint32_t registers;      /* Of 32 bits, for all its threads together. */
  uint32_t register_banks; /* They lie in so many equal parts, and a warp's all lie in one. */
  uint32_t register_step;  /* A warp gets a multiple of so many. */
  uint32_t shared_bytes;
  uint32_t reserved_shared_bytes; /* What the system adds to each block's. */
} ktune_unit_limits;

typedef struct ktune_device_info {
  size_t struct_size;
  const char* name; /* The model. Devices of one name and target share tuning records. */
  const char* vendor;
  const char* driver;      /* Its name and version, for people. */
  const char* pci_address; /* "0000:17:00.0", or empty. */
  /* The canonical targets whose binaries it can load, best first. At least one. */
  const char* const* targets;
  size_t target_count;
  uint32_t type;     /* KTUNE_DEVICE_GPU, _CPU or _OTHER */
  uint32_t features; /* KTUNE_DEVICE_HAS_*, _NEEDS_* */
  uint64_t memory_bytes;
  uint64_t max_allocation_bytes;
  uint32_t compute_units;
  uint32_t clock_mhz;
  double gflops; /* An estimate of the single-precision peak. It ranks a back end's devices. */
  uint32_t max_threads; /* In a block. */
  uint32_t max_block[3];
  uint64_t max_grid[3];      /* In blocks. */
  uint64_t max_items[3];     /* Grid times block. */
  uint64_t max_shared_bytes; /* For a block, static and dynamic, after any opt-in. */
  uint64_t cache_bytes;      /* Of the largest cache that the driver names. 0 if unknown. */
  const char* extensions;    /* Their names, with blanks between. May be NULL. */
  /* Where the driver groups its devices, as OpenCL does: the group's name, its index, and the
   * device's index in it, both in the driver's own order. Otherwise NULL and zeros. */
  const char* platform;
  uint32_t platform_position[2];
  uint32_t max_cluster; /* Blocks in a cluster, after any opt-in. 0 or 1 if it has no clusters. */
  double peak_gbps;     /* Its memory's nominal bandwidth, in 10^9 bytes a second. 0 if unknown. */
  ktune_unit_limits unit;
} ktune_device_info;

/* What get_property and set_property know of a context. */
enum {
  KTUNE_CONTEXT_FREE_BYTES = 1,   /* The device's free memory. Cannot be set. */
  KTUNE_CONTEXT_CACHE_CONFIG = 2, /* The KTUNE_CACHE_* that stands in for PREFER_NONE. */
  KTUNE_CONTEXT_BLOCKING = 3,     /* Nonzero if waits sleep rather than spin. At first 0. */
  /* These two cannot be set. A thread of its own asks for them during trials, so the answer may be
   * slow, but must not wait for a kernel. */
  KTUNE_CONTEXT_THROTTLED = 4, /* Nonzero if power or heat now holds the device's clock down. */
  KTUNE_CONTEXT_PEAK_BYTES = 5 /* A second, where list_devices cannot tell peak_gbps quickly. */
};

typedef struct ktune_context ktune_context;
typedef struct ktune_module ktune_module;
typedef struct ktune_function ktune_function;

/* Memory and streams are the vendor's own handles, so that an application's can be used
 * as they are: a device pointer or cl_mem, and a CUstream, hipStream_t or
 * cl_command_queue. A NULL stream is the context's default one. */
typedef void* ktune_memory;
typedef void* ktune_stream;
typedef void* ktune_event; /* A CUevent, hipEvent_t or cl_event. Never NULL. */

enum {
  KTUNE_CHANNEL_FLOAT = 1,
  KTUNE_CHANNEL_SIGNED = 2,
  KTUNE_CHANNEL_UNSIGNED = 3,
  KTUNE_CHANNEL_BFLOAT = 4 /* Only in tensor maps. */
};

typedef struct ktune_image_info {
  size_t struct_size;
  uint32_t dimensions;   /* 1 to 3. The extent is 1 beyond it. */
  uint64_t extent[3];    /* In pixels. None is 0. */
  uint32_t channels;     /* 1, 2 or 4. */
  uint32_t channel_kind; /* KTUNE_CHANNEL_* */
  uint32_t channel_bytes;
  uint32_t normalized; /* Nonzero if kernels see the integers as fractions. */
} ktune_image_info;

enum { KTUNE_EDGE_CLAMP = 0, KTUNE_EDGE_BORDER = 1, KTUNE_EDGE_REPEAT = 2, KTUNE_EDGE_MIRROR = 3 };

typedef struct ktune_sampler_info {
  size_t struct_size;
  uint32_t linear;     /* Nonzero to interpolate. */
  uint32_t normalized; /* Nonzero if coordinates run from 0 to 1. */
  uint32_t edge;       /* KTUNE_EDGE_* */
} ktune_sampler_info;

/* A texture that reads device memory where it lies. */
typedef struct ktune_texture_info {
  size_t struct_size;
  ktune_memory address;
  uint64_t pitch;                 /* Bytes from one row to the next, if it has 2 dimensions. */
  const ktune_image_info* pixels; /* Of 1 or 2 dimensions. */
  const ktune_sampler_info* sampler;
} ktune_texture_info;

/* A tensor, and the box that the hardware copies from or to it. The lists start with the axis whose
 * elements are neighbours. */
typedef struct ktune_tensor_map_info {
  size_t struct_size;
  ktune_memory address;
  uint32_t element_kind; /* KTUNE_CHANNEL_* */
  uint32_t axes;         /* 1 to 5. */
  uint64_t extent[5];    /* In elements, as the box and the step are. None is 0. */
  uint64_t stride[5];    /* In bytes. The first is the size of an element: 1, 2, 4 or 8. */
  uint32_t box[5];
  uint32_t step[5];
  uint32_t swizzle;      /* 0, 32, 64 or 128 bytes. */
  uint32_t l2_promotion; /* 0, 64, 128 or 256 bytes. */
  uint32_t fills_nan;    /* Nonzero if what lies outside the tensor reads as NaN. */
} ktune_tensor_map_info;

/* The vendor's handles behind a context. NULL where there is none, and for an integer 0. */
typedef struct ktune_native {
  size_t struct_size;
  void* context; /* CUcontext, cl_context */
  void* device;  /* CUdevice or the HIP ordinal as an integer, cl_device_id */
  void* stream;  /* The default stream. */
} ktune_native;

/* ktune_launch_modes.flags */
enum {
  /* Blocks run in clusters, which divide the grid. If the kernel has a size compiled in, it is that
   * one. The plugin opts in to large sizes. */
  KTUNE_LAUNCH_CLUSTER = 1,
  /* All blocks are on the device at once, so that they can wait for each other. */
  KTUNE_LAUNCH_COOPERATIVE = 2,
  /* The kernel may start before the stream's last kernel has ended, and waits for that itself. It
   * still follows the stream's copies. */
  KTUNE_LAUNCH_OVERLAP = 4
};

/* ktune sets only the modes that the device has. This is a part of ktune_launch, so it has no size
 * of its own and never grows. */
typedef struct ktune_launch_modes {
  uint64_t flags;      /* KTUNE_LAUNCH_*. 0 for a plain launch. */
  uint32_t cluster[3]; /* In blocks, with KTUNE_LAUNCH_CLUSTER. */
} ktune_launch_modes;

/* ktune has checked the arguments against the signature, and the grid, block and shared
 * size against the limits that the plugin reported. */
typedef struct ktune_launch {
  size_t struct_size;
  uint32_t dimensions; /* 1 to 3. The grid and block are 1 beyond it. */
  uint32_t block[3];
  uint64_t grid[3];      /* In blocks. None is 0. */
  uint64_t shared_bytes; /* Dynamic. The plugin opts in to large sizes, and never opts out. */
  uint32_t cache_config; /* KTUNE_CACHE_* */
  uint32_t argument_count;
  /* Each points to its value; for a buffer, to a ktune_memory, which may be NULL; for an image
   * or sampler, to its handle. For an OpenCL __local array the pointer itself is NULL and the size
   * is the array's. */
  void* const* arguments;
  const size_t* argument_sizes;
  ktune_stream stream;
  /* 0 for the driver's own choice, or 1 plus the percentage of the on-chip memory that is to be
   * shared memory rather than L1 cache. It overrides cache_config. */
  uint32_t shared_carveout;
  ktune_launch_modes modes;
} ktune_launch;

/* Launches that an application can replay as one. */
typedef struct ktune_graph ktune_graph;

/* ---- The table ------------------------------------------------------------- */

/* ktune_plugin.features */
enum {
  /* The compiler is part of the driver, so describe_target and compile open the driver. */
  KTUNE_PLUGIN_COMPILES_IN_DRIVER = 1,
  /* Contexts, modules and memory still work in a child after fork. */
  KTUNE_PLUGIN_SURVIVES_FORK = 2,
  /* A ktune_memory is a handle rather than an address, so no offset can be added to it. */
  KTUNE_PLUGIN_OPAQUE_MEMORY = 4,
  /* There is never more than one device, so its id is NAME rather than NAME:0. */
  KTUNE_PLUGIN_SINGLE_DEVICE = 8,
  /* ktune lowers CUDA and HIP to C++ for the runtime in plugins/host/kernel, which the plugin's
   * environment must bring. The source then defines __ktune_kernel_N, a pointer to the kernel of
   * entry N, and `loops` defines __ktune_split_N, which runs it as loops over threads. */
  KTUNE_PLUGIN_TAKES_LOWERED = 16
};

/* A function marked optional may be NULL. */
typedef struct ktune_plugin {
  size_t struct_size;
  uint32_t abi_version; /* KTUNE_PLUGIN_ABI_VERSION */
  const char* name;     /* The NAME in the file's name. */
  /* Part of every cache key. Raise it when the same request would give other code. */
  uint32_t codegen_version;
  uint32_t languages;        /* KTUNE_LANGUAGE_* that compile takes. */
  uint32_t native_languages; /* Those of them for which a failure is the source's fault. */
  uint32_t features;         /* KTUNE_PLUGIN_* */
  /* Environment variables that would change what the compiler makes, ended by NULL. A
   * worker unsets them before its first call. "PREFIX*" matches by prefix. Optional. */
  const char* const* scrubbed_variables;

  /* Checks a target's name and describes it, without loading or running the compiler.
   * Succeeds when no compiler is installed. Called on every cache hit, so keep it quick. */
  ktune_error* (*describe_target)(const char* target, void* user,
                                  void (*receive)(void* user, const ktune_target_info* info));

  /* Compiles. Needs no device, unless KTUNE_PLUGIN_COMPILES_IN_DRIVER. */
  ktune_error* (*compile)(const ktune_compile_request* request, void* user,
                          void (*receive)(void* user, const ktune_compile_result* result));

  /* Gives a binary that launches with those blocks without the driver compiling anything,
   * and with any other block as before. Runs no kernel. Optional, and asked only for
   * targets of devices with KTUNE_DEVICE_NEEDS_SPECIALIZE. */
  ktune_error* (*specialize)(const ktune_specialize_request* request, void* user,
                             void (*receive)(void* user, const void* binary, size_t size));

  /* Describes each device, always in the same order, which gives it its index. Makes no
   * context. With no device, fails with KTUNE_ERROR_UNAVAILABLE and the reason. */
  ktune_error* (*list_devices)(void* user,
                               void (*receive)(void* user, const ktune_device_info* info));

  /* Opens a device, sharing the vendor's primary context where there is one. No function
   * here leaves the calling thread with another current context or device than it had. */
  ktune_error* (*open_context)(uint32_t index, ktune_context** context);

  /* Works in the application's own context, and says which device that is. Any of the handles
   * may be NULL if another tells it. A stream becomes the default one. The handles outlive the
   * result, and releasing that leaves them usable. Optional. */
  ktune_error* (*adopt_context)(const ktune_native* native, uint32_t* index,
                                ktune_context** context);
  void (*release_context)(ktune_context* context);
  void (*get_native)(ktune_context* context, ktune_native* native);

  /* Allocates more than 0 bytes, aligned to at least 128. Fails here with
   * KTUNE_ERROR_OUT_OF_MEMORY rather than at the first use, as far as the driver allows. */
  ktune_error* (*allocate)(ktune_context* context, size_t size, ktune_memory* memory);
  /* Work that is under way may still use the memory: the plugin keeps it until that is done. */
  void (*release_memory)(ktune_context* context, ktune_memory memory);

  /* Copies follow the work on the default stream and on streams from create_stream, and the
   * plugin's own launches and copies on any other, which may have been destroyed since. They are
   * complete when they return. */
  ktune_error* (*write)(ktune_context* context, ktune_memory to, size_t offset, const void* from,
                        size_t size);
  ktune_error* (*read)(ktune_context* context, void* to, ktune_memory from, size_t offset,
                       size_t size);
  ktune_error* (*copy)(ktune_context* context, ktune_memory to, ktune_memory from, size_t size);

  /* A stream runs its work in order. The plugin may give NULL if all work is in order. */
  ktune_error* (*create_stream)(ktune_context* context, ktune_stream* stream);
  void (*release_stream)(ktune_context* context, ktune_stream stream);
  /* Waits for a stream, or with NULL for all that the context knows. Reports faults. */
  ktune_error* (*synchronize)(ktune_context* context, ktune_stream stream);

  /* Loads a binary without the compiler. Modules share no variables, even when they come
   * from the same bytes. Neither this, nor the get_ functions below, nor launch may disturb a
   * graph that some stream is capturing, as far as the driver allows. */
  ktune_error* (*load)(ktune_context* context, const void* binary, size_t size,
                       ktune_module** module);
  /* Also releases the module's functions, once any work that is under way is done with them. */
  void (*release_module)(ktune_module* module);
  ktune_error* (*get_function)(ktune_module* module, const char* symbol, ktune_function** function);
  /* Fills in what the kernel needs on this device. max_threads is never -1 here. */
  ktune_error* (*get_resources)(ktune_function* function, ktune_resources* resources);
  /* The size that the compiled kernel has for a parameter, or 0 if unknown. Optional. */
  size_t (*get_parameter_size)(ktune_function* function, uint32_t index);
  /* The CUfunction, hipFunction_t or cl_kernel. Optional. */
  void* (*get_native_function)(ktune_function* function);
  /* Finds a __device__ or __constant__ variable by its name in the source, with its namespaces:
   * "ns::table". The memory belongs to the module, and suits the copies. Optional. */
  ktune_error* (*get_variable)(ktune_module* module, const char* name, ktune_memory* memory,
                               size_t* size);

  /* Starts a kernel, and need not wait for it. The hot path: allocate nothing. */
  ktune_error* (*launch)(ktune_function* function, const ktune_launch* launch);
  /* Launches, waits, and gives the time between the device's own events. */
  ktune_error* (*time_launch)(ktune_function* function, const ktune_launch* launch,
                              double* milliseconds);

  /* Launches `count` times in a row, at most 128, waits, and gives the mean time of one. Unlike
   * time_launch, it leaves out the time that the device would spend waiting for the host to
   * submit the work. The kernel has been launched before with the same shape. Optional. */
  ktune_error* (*time_launches)(ktune_function* function, const ktune_launch* launch,
                                uint32_t count, double* milliseconds);
  /* Nonzero if work on the stream is now being recorded into a graph rather than run. Optional. */
  int32_t (*is_capturing)(ktune_context* context, ktune_stream stream);
  /* A handle to `size` bytes, more than 0, that start at `offset`. It must work for a multiple of
   * 4096 in memory from allocate, and may otherwise fail with KTUNE_ERROR_INVALID. release_memory
   * releases it. Optional, and asked only of plugins with KTUNE_PLUGIN_OPAQUE_MEMORY. */
  ktune_error* (*create_view)(ktune_context* context, ktune_memory memory, size_t offset,
                              size_t size, ktune_memory* view);

  /* By a KTUNE_CONTEXT_*. One that means nothing here is KTUNE_ERROR_UNSUPPORTED. Optional. */
  ktune_error* (*get_property)(ktune_context* context, uint32_t property, uint64_t* value);
  ktune_error* (*set_property)(ktune_context* context, uint32_t property, uint64_t value);

  /* Like write, for memory that no work is using, such as a new module's variable. It waits for
   * no stream, and so disturbs no capture. Optional. */
  ktune_error* (*write_unordered)(ktune_context* context, ktune_memory to, const void* from,
                                  size_t size);
  /* Copies of more than 0 bytes that take their turn on a stream, and need not be waited for. The
   * host's bytes stay valid until then. Optional, both or neither. */
  ktune_error* (*write_async)(ktune_context* context, ktune_memory to, size_t offset,
                              const void* from, size_t size, ktune_stream stream);
  ktune_error* (*read_async)(ktune_context* context, void* to, ktune_memory from, size_t offset,
                             size_t size, ktune_stream stream);
  /* More than 0 bytes of host memory that suit those copies, aligned to at least 128. A copy that
   * is under way may still use them when they are released. Optional, both or neither. */
  ktune_error* (*allocate_pinned)(ktune_context* context, size_t size, void** memory);
  void (*release_pinned)(ktune_context* context, void* memory);

  /* Events. Optional, all five or none: without them ktune waits and reads its own clock. */
  /* A new event that happens when the stream has finished the work that it has now. */
  ktune_error* (*record_event)(ktune_context* context, ktune_stream stream, ktune_event* event);
  void (*release_event)(ktune_context* context, ktune_event event);
  /* Tells whether it has happened, after waiting for that if `wait` is nonzero. Reports faults. */
  ktune_error* (*query_event)(ktune_context* context, ktune_event event, int32_t wait,
                              int32_t* happened);
  /* Makes the stream's later work wait for it. */
  ktune_error* (*follow_event)(ktune_context* context, ktune_stream stream, ktune_event event);
  /* Both have happened. */
  ktune_error* (*time_between)(ktune_context* context, ktune_event start, ktune_event stop,
                               double* milliseconds);

  /* Images and samplers. Optional, all five or none, and asked only of devices with
   * KTUNE_DEVICE_HAS_IMAGES. release_memory releases an image. */
  ktune_error* (*create_image)(ktune_context* context, const ktune_image_info* info,
                               ktune_memory* image);
  /* All its pixels, with no padding. They are ordered as write and read are. */
  ktune_error* (*write_image)(ktune_context* context, ktune_memory to, const void* from);
  ktune_error* (*read_image)(ktune_context* context, void* to, ktune_memory from);
  ktune_error* (*create_sampler)(ktune_context* context, const ktune_sampler_info* info,
                                 void** sampler);
  void (*release_sampler)(ktune_context* context, void* sampler);

  /* The bytes from a pointer or handle to the end of its allocation, which may be the
   * application's own. KTUNE_ERROR_INVALID if the driver does not know it. Optional. */
  ktune_error* (*get_extent)(ktune_context* context, ktune_memory memory, size_t* size);

  /* Describes what compile would show a source, for a request that has no source, headers or
   * entries. Optional: without it, sources are read with the target's predefines and the system's
   * headers. */
  ktune_error* (*describe_environment)(const ktune_compile_request* request, void* user,
                                       void (*receive)(void* user, const ktune_environment* info));
  /* A target to read the native languages for, where the user names none. Optional. */
  const char* usual_target;

  /* What a manifest's `compiler` calls the first compiler and the second. Optional, together with
   * describe_second_compiler, which is as quick as describe_target and runs nothing either. */
  const char* compiler_names[2];
  ktune_error* (*describe_second_compiler)(const char* target, void* user,
                                           void (*receive)(void* user,
                                                           const ktune_compiler_info* info));

  /* Starts on a compile with the first compiler while ktune still reads the source, so the request
   * has no entries, and its source ends with its preamble. It may precompile that, and must not
   * change what any compile gives. Errors are ignored. Optional. */
  ktune_error* (*read_ahead)(const ktune_compile_request* request);

  /* A copy of more than 0 bytes within the device, at the same offset on both sides. It takes its
   * turn on a stream, and a graph can capture it. Optional: without it ktune waits, reads and
   * writes. */
  ktune_error* (*copy_async)(ktune_context* context, ktune_memory to, ktune_memory from,
                             size_t offset, size_t size, ktune_stream stream);
  /* Tells streams apart, since a new one may get the handle of one that was destroyed with its work
   * still under way. `id` is never given to another stream, or else is 0. `capture` is 0 unless
   * is_capturing, and then is the same for all the streams of that capture and of no other; `id`
   * need only differ among those. Launches of kernels with variables ask, so keep it quick.
   * Optional. */
  void (*identify_stream)(ktune_context* context, ktune_stream stream, uint64_t* id,
                          uint64_t* capture);

  /* For a back end with several drivers, where list_devices passes over those that do not load.
   * list_drivers names those that are installed, and loads none. check_driver is given one of the
   * names in a worker, and fails with the reason if that driver does not load. Optional, both or
   * neither. */
  ktune_error* (*list_drivers)(void* user, void (*receive)(void* user, const char* name));
  ktune_error* (*check_driver)(const char* name);

  /* Gives the binary as a bundle is to hold it: with no source text, and no path of the machine
   * that made it. It must load and launch as before, and is never given to specialize. ktune itself
   * clears the paths in PTX and in ELF's debugging sections. Runs in the exporting process, so it
   * uses no compiler or driver. Optional. */
  ktune_error* (*strip)(const void* binary, size_t size, void* user,
                        void (*receive)(void* user, const void* binary, size_t size));

  /* The allocation that holds an address, which may be the application's own. KTUNE_ERROR_INVALID
   * if the driver does not know it. Optional. */
  ktune_error* (*find_allocation)(ktune_context* context, const void* address, void** start,
                                  size_t* size);

  /* Like time_launches, for `count` launches of one context that follow each other on the default
   * stream. It runs them all `repeats` times, and gives the mean time of one round. Optional:
   * without it ktune adds up the times of the launches. */
  ktune_error* (*time_sequence)(ktune_function* const* functions,
                                const ktune_launch* const* launches, size_t count, uint32_t repeats,
                                double* milliseconds);

  /* Graphs. Optional, all four or none. Between begin_graph and end_graph, which one thread calls,
   * this plugin's work for a stream from create_stream is recorded and not run. Other threads and
   * streams go on as they were. The capture is over after end_graph, even if that fails. */
  ktune_error* (*begin_graph)(ktune_context* context, ktune_stream stream);
  ktune_error* (*end_graph)(ktune_context* context, ktune_stream stream, ktune_graph** graph);
  /* Later copies follow it as they do a launch. */
  ktune_error* (*launch_graph)(ktune_context* context, ktune_graph* graph, ktune_stream stream);
  /* Work that is under way may still use it. */
  void (*release_graph)(ktune_context* context, ktune_graph* graph);

  /* How many blocks of such a launch the device holds at once: whole clusters, and 0 if not even
   * one fits. The grid, arguments and stream are not read. Optional, unless a device has clusters
   * or KTUNE_DEVICE_HAS_COOPERATIVE. */
  ktune_error* (*count_resident)(ktune_function* function, const ktune_launch* launch,
                                 uint64_t* blocks);

  /* Descriptors. None of these disturbs a capture, but for the release. They fail as
   * KTUNE_ERROR_UNSUPPORTED on a device that has none, and as KTUNE_ERROR_INVALID for what it
   * cannot describe. */
  /* Writes 128 bytes at a multiple of 64 in the host's memory. Optional, and needs
   * write_unordered. */
  ktune_error* (*encode_tensor_map)(ktune_context* context, const ktune_tensor_map_info* info,
                                    void* map);
  /* The handle, never NULL, has the 8 bytes that a kernel takes. Work that is under way may still
   * use it when it is released. Optional, both or neither. */
  ktune_error* (*create_texture)(ktune_context* context, const ktune_texture_info* info,
                                 void** texture);
  void (*release_texture)(ktune_context* context, void* texture);

  /* Fails as KTUNE_ERROR_UNAVAILABLE, with the remedy, if a part is missing. It opens no driver.
   * Optional. */
  ktune_error* (*describe_interception)(void* user,
                                        void (*receive)(void* user, const ktune_interception* how));
} ktune_plugin;

/* The one symbol that a plugin exports. The table lives as long as the process. */
__attribute__((visibility("default"))) const ktune_plugin* ktune_get_plugin(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
