# ktune-conformance is part of an installation, so this folder is also built without the others.
if(NOT KTUNE_BUILD_TESTS)
  find_package(GTest REQUIRED)
  add_compile_options(-O0)
endif()

add_library(ktune_harness STATIC harness/context.cpp harness/lowering.cpp harness/plugin.cpp)
add_dependencies(ktune_harness ktune_frontend_module)
target_link_libraries(ktune_harness PUBLIC ktune_settings Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE ktune_work)

add_executable(ktune_conformance
  compile_test.cpp context_test.cpp kernel_test.cpp modes_test.cpp optional_test.cpp suite.cpp)
target_link_libraries(ktune_conformance PRIVATE ktune_harness GTest::gtest)
ktune_embed(ktune_conformance kernels/common.inc common.inc)
ktune_embed(ktune_conformance kernels/dialect.inc dialect.inc)
ktune_embed(ktune_conformance kernels/plain.inc plain.inc)
set_target_properties(ktune_conformance PROPERTIES OUTPUT_NAME ktune-conformance)
install(TARGETS ktune_conformance)
if(NOT KTUNE_BUILD_TESTS)
  return()
endif()

# A folder for OCL_ICD_VENDORS with the system's OpenCL drivers and Oclgrind, which lists itself
# nowhere.
set(icd_folder ${PROJECT_BINARY_DIR}/tests/icd)
file(REMOVE_RECURSE ${icd_folder})
file(GLOB system_drivers /etc/OpenCL/vendors/*.icd)
file(COPY ${system_drivers} DESTINATION ${icd_folder} FOLLOW_SYMLINK_CHAIN)
find_library(KTUNE_OCLGRIND_ICD oclgrind-rt-icd PATH_SUFFIXES oclgrind)
if(KTUNE_OCLGRIND_ICD)
  file(WRITE ${icd_folder}/oclgrind.icd "${KTUNE_OCLGRIND_ICD}\n")
endif()

# One process for each plugin, since some drivers cannot share one. Further arguments name targets
# for which the compiler is tested even with no device.
function(ktune_add_conformance_test name)
  if(TARGET ktune_plugin_${name})
    add_test(NAME conformance.${name}
      COMMAND ktune_conformance $<TARGET_FILE:ktune_plugin_${name}> ${ARGN})
    set_tests_properties(conformance.${name} PROPERTIES
      TIMEOUT 600 ENVIRONMENT OCL_ICD_VENDORS=${icd_folder}/)
  endif()
endfunction()

ktune_add_conformance_test(cuda --target=sm_80)
ktune_add_conformance_test(hip --target=gfx90a)
ktune_add_conformance_test(hip_on_nvidia)
ktune_add_conformance_test(opencl)
ktune_add_conformance_test(host)

if(TARGET ktune_plugin_opencl)
  add_subdirectory(opencl)
endif()
