find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

option(WIDETABLE_INSTRUMENT_STATUS "For ThreadSanitizer with an abseil that was built without it" OFF)
if(WIDETABLE_INSTRUMENT_STATUS)
  target_sources(widetable PRIVATE support/tsan/status.cc)
endif()

string(REGEX MATCH "-fsanitize=[a-z,]+" sanitizer_flag "${CMAKE_CXX_FLAGS}")

# What every test builds on: the library with its internal headers, GoogleMock, and support/.
add_library(widetable_test_base INTERFACE)
target_include_directories(widetable_test_base INTERFACE
  "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests")
target_compile_definitions(widetable_test_base INTERFACE
  WIDETABLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(widetable_test_base INTERFACE
  widetable::widetable "$<TARGET_PROPERTY:widetable,LINK_LIBRARIES>" GTest::gmock)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)

add_library(widetable_test_support STATIC ${support_sources})
target_link_libraries(widetable_test_support PUBLIC widetable_test_base)
widetable_compile_in_units(widetable_test_support)
target_compile_options(widetable_test_support PRIVATE -O1)
widetable_enable_warnings(widetable_test_support)

add_library(widetable_failing_log MODULE support/preload/failing_log.cc)
widetable_enable_warnings(widetable_failing_log)
target_compile_options(widetable_failing_log PRIVATE -fno-sanitize=all)
target_link_options(widetable_failing_log PRIVATE -fno-sanitize=all)

# Builds the sources into one GoogleTest program, and registers each of its cases with CTest.
function(widetable_add_test target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE widetable_test_support GTest::gmock_main)
  widetable_compile_in_units(${target})
  # A test's body runs once, so optimizing it costs more time than it saves.
  target_compile_options(${target} PRIVATE -O0)
  # The linker keeps the first copy of each inline function that it meets. Link options come before
  # the test's own objects, so this makes the library and the helpers run their optimized copies.
  if(NOT BUILD_SHARED_LIBS)
    target_link_options(${target} PRIVATE "LINKER:--whole-archive,$<TARGET_FILE:widetable>,$<TARGET_FILE:widetable_test_support>,--no-whole-archive")
  endif()
  widetable_enable_warnings(${target})
  gtest_discover_tests(${target}
    DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

# Makes the program <folder>_test of all sources in and below the folder.
function(widetable_add_folder_test folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  widetable_add_test(${folder}_test ${sources})
  # GoogleTest's headers take longer than most folders' own code, so they all share one unit.
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${folder})
endfunction()

foreach(folder common storage transactions replication features durability stress)
  widetable_add_folder_test(${folder})
endforeach()
foreach(folder cloud/wire cloud/remote cloud/server tools/import tools/keylab tools/sql tools/cli
               docs examples package)
  add_subdirectory(${folder})
endforeach()
# These start no thread, so ThreadSanitizer would find nothing in them.
if(NOT sanitizer_flag STREQUAL "-fsanitize=thread")
  widetable_add_folder_test(allocation)
  add_subdirectory(fuzz)
endif()
