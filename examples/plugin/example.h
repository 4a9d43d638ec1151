/* A back end for plain C++ functions. It compiles them to a shared object, and a launch is a call
 * on the caller's thread. plugin.c has the table that ktune sees. */
#pragma once

#include <ktune/plugin.h>

/* An error whose message is formatted as by printf. */
ktune_error* failure(int32_t code, const char* format, ...) __attribute__((format(printf, 2, 3)));

/* compiler.c */
const char* only_target(void);
ktune_error* describe_target(const char* target, void* user,
                             void (*receive)(void*, const ktune_target_info*));
ktune_error* compile(const ktune_compile_request* request, void* user,
                     void (*receive)(void*, const ktune_compile_result*));

/* device.c */
ktune_error* list_devices(void* user, void (*receive)(void*, const ktune_device_info*));
ktune_error* open_context(uint32_t index, ktune_context** context);
void release_context(ktune_context* context);
void get_native(ktune_context* context, ktune_native* native);
ktune_error* allocate(ktune_context* context, size_t size, ktune_memory* memory);
void release_memory(ktune_context* context, ktune_memory memory);
ktune_error* write_memory(ktune_context* context, ktune_memory to, size_t offset, const void* from,
                          size_t size);
ktune_error* read_memory(ktune_context* context, void* to, ktune_memory from, size_t offset,
                         size_t size);
ktune_error* copy_memory(ktune_context* context, ktune_memory to, ktune_memory from, size_t size);
ktune_error* create_stream(ktune_context* context, ktune_stream* stream);
void release_stream(ktune_context* context, ktune_stream stream);
ktune_error* synchronize(ktune_context* context, ktune_stream stream);
ktune_error* load(ktune_context* context, const void* binary, size_t size, ktune_module** module);
void release_module(ktune_module* module);
ktune_error* get_function(ktune_module* module, const char* symbol, ktune_function** function);
ktune_error* get_resources(ktune_function* function, ktune_resources* resources);
ktune_error* launch(ktune_function* function, const ktune_launch* what);
ktune_error* time_launch(ktune_function* function, const ktune_launch* what, double* milliseconds);
