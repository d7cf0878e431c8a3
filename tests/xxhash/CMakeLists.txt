function(add_xxhash_test name)
  add_test(NAME Xxhash.${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/xxhash_test.sh" ${ARGN})
  set_tests_properties(Xxhash.${name} PROPERTIES TIMEOUT 600)
endfunction()

add_xxhash_test(OldPackageIsRefused old_package "${CMAKE_COMMAND}" "${CMAKE_CXX_COMPILER}"
  "-Dabsl_DIR=${absl_DIR}" "-Dzstd_DIR=${zstd_DIR}")
add_xxhash_test(OldHeaderIsRefused old_header "${CMAKE_CXX_COMPILER}")
# A shared library leaves nothing of xxHash for its users to find.
if(WIDETABLE_INSTALL AND NOT BUILD_SHARED_LIBS)
  add_xxhash_test(PackageFilesAskForIt package_files "${PROJECT_BINARY_DIR}")
endif()

set(libraries $<TARGET_FILE:widetable>)
if(TARGET widetable_tools)
  list(APPEND libraries $<TARGET_FILE:widetable_tools>)
endif()
add_xxhash_test(IsCompiledIn compiled_in "${CMAKE_NM}" ${libraries})
