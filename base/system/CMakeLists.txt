# What ktune itself shares with the plugins.
add_library(ktune_system STATIC elf.cpp spawn.cpp)
target_link_libraries(ktune_system PUBLIC ktune_settings)
