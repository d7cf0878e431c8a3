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

# A plain program cannot link a sanitized library, and the packaging is the same without one.
if(sanitizer_flag OR NOT WIDETABLE_INSTALL)
  return()
endif()

# Only here so that the warnings and clang-tidy see it. The tests build it as a project of its own.
add_library(package_consumer OBJECT
  consumer/main.cc consumer/server_main.cc consumer/sql_main.cc consumer/tools_main.cc)
target_link_libraries(package_consumer PRIVATE widetable::widetable)
widetable_enable_warnings(package_consumer)

set(toolchain
  "CXX=${CMAKE_CXX_COMPILER}"
  "CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
  "CMAKE_GENERATOR=${CMAKE_GENERATOR}")

function(add_package_test name script)
  add_test(NAME Package.${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_tests_properties(Package.${name} PROPERTIES ENVIRONMENT "${toolchain}" SKIP_RETURN_CODE 77)
endfunction()

add_package_test(InstalledAndMoved package_test.sh installed "${PROJECT_BINARY_DIR}")
add_package_test(FirstProgram package_test.sh
  installed "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}/../shared/first_program.cc")
add_package_test(SecondProgram package_test.sh
  installed "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}/../shared/second_program.cc")
if(PROJECT_IS_TOP_LEVEL)
  add_package_test(Debian package_test.sh debian "${PROJECT_BINARY_DIR}")
  add_package_test(Readme readme_test.sh "${PROJECT_BINARY_DIR}")
endif()
add_package_test(FetchedStaticAndShared package_test.sh fetched)
# It compiles the library afresh, so it had better start first.
set_tests_properties(Package.FetchedStaticAndShared PROPERTIES COST 1000)
