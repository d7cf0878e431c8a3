cmake_minimum_required(VERSION 3.25)

project(widetable
  VERSION 0.2.0
  DESCRIPTION "Bigtable's sorted wide-column map as an embeddable library"
  LANGUAGES CXX)

option(WIDETABLE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WIDETABLE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(WIDETABLE_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WIDETABLE_BUILD_TOOLS
  "Build widetable::tools and the widetable program, if the libraries that they need are found"
  ${PROJECT_IS_TOP_LEVEL})
option(WIDETABLE_BUILD_SQL "Build widetable::sql and the extension for SQLite, if that is found"
  ${PROJECT_IS_TOP_LEVEL})
option(WIDETABLE_BUILD_GRPC
  "Build widetable::remote and widetable::server, if gRPC and protobuf are found"
  ${PROJECT_IS_TOP_LEVEL})
option(WIDETABLE_BUILD_PYTHON "Build the Python module, if Python and pybind11 are found"
  ${PROJECT_IS_TOP_LEVEL})
option(WIDETABLE_UNITY_BUILD "Compile the sources of each folder as one unit, which is much quicker" ON)
option(WIDETABLE_ASSERTIONS "Check the library's invariants, and end the process if one fails" OFF)
option(WIDETABLE_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})

# A project that embeds widetable makes these choices for itself.
if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
  endif()
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    unset(CMAKE_CXX_COMPILER_LAUNCHER CACHE)
  endif()
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_CXX_EXTENSIONS OFF)
endif()

find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
# Files and salted keys hold XXH3 hashes, which are stable only from this release.
set(widetable_least_xxhash 0.8.0)
pkg_check_modules(widetable_xxhash REQUIRED IMPORTED_TARGET libxxhash>=${widetable_least_xxhash})
pkg_check_modules(widetable_re2 REQUIRED IMPORTED_TARGET re2)

include(GNUInstallDirs)
include(src/cmake/targets.cmake)
if(WIDETABLE_ASSERTIONS)
  add_compile_definitions(WIDETABLE_ASSERTIONS)
endif()

if(WIDETABLE_BUILD_TESTS)
  enable_testing()
endif()

add_subdirectory(src)
if(WIDETABLE_INSTALL)
  include(src/cmake/install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(src/cmake/debian.cmake)
  endif()
endif()
if(WIDETABLE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WIDETABLE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(WIDETABLE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
