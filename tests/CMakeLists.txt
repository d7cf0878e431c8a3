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
  widetable_enable_warnings(${target})
  gtest_discover_tests(${target}
    DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

# A folder becomes the program <folder>_test, unless it has a CMakeLists.txt of its own.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  */CMakeLists.txt */*_test.cc */*/*_test.cc tools/*/CMakeLists.txt)
list(TRANSFORM entries REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  else()
    cmake_path(GET folder FILENAME name)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
    widetable_add_test(${name}_test ${sources})
  endif()
endforeach()
