file(GLOB sources CONFIGURE_DEPENDS common/*/*.cc storage/*/*.cc features/*/*.cc)
add_library(widetable ${sources})
widetable_configure_library(widetable widetable)
target_link_libraries(widetable
  PUBLIC absl::core_headers absl::status absl::statusor
  PRIVATE absl::cleanup absl::function_ref absl::inlined_vector
          absl::str_format absl::strings absl::time
          PkgConfig::widetable_re2 PkgConfig::widetable_xxhash Threads::Threads
          zstd::libzstd_shared)
set_source_files_properties(common/base/hash_avx2.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_source_files_properties(common/base/hash_avx2.cc PROPERTIES COMPILE_OPTIONS -mavx2)
  target_compile_definitions(widetable PRIVATE WIDETABLE_HAS_AVX2_HASH)
endif()

if(WIDETABLE_BUILD_GRPC)
  find_program(WIDETABLE_PROTOC protoc)
  find_program(WIDETABLE_GRPC_PLUGIN grpc_cpp_plugin)
  # The plugin first: without it, Debian's package for gRPC ends the whole configuration.
  if(WIDETABLE_PROTOC AND WIDETABLE_GRPC_PLUGIN)
    find_package(gRPC CONFIG QUIET)
  endif()
  if(gRPC_FOUND AND TARGET protobuf::libprotobuf)
    add_subdirectory(cloud/wire)
    add_subdirectory(cloud/remote)
    add_subdirectory(cloud/server)

    # gRPC's headers hold an absl::Mutex, and some builds of abseil, such as conda-forge's, lack the
    # destructor that it calls without NDEBUG. The definition does not reach a user's code.
    include(CheckCXXSourceCompiles)
    block()
      set(CMAKE_REQUIRED_LIBRARIES absl::synchronization)
      check_cxx_source_compiles("#include <absl/synchronization/mutex.h>
        int main() { absl::Mutex mutex; }" WIDETABLE_ABSL_HAS_DEBUG_MUTEX)
    endblock()
    if(NOT WIDETABLE_ABSL_HAS_DEBUG_MUTEX)
      target_compile_definitions(widetable_wire PUBLIC "$<BUILD_INTERFACE:NDEBUG>")
    endif()
  else()
    message(WARNING "widetable::remote and widetable::server are left out: they need gRPC and "
      "protobuf (in Debian: libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc).")
  endif()
endif()

if(WIDETABLE_BUILD_SQL)
  find_package(SQLite3 3.38 QUIET)
  if(SQLite3_FOUND)
    add_subdirectory(tools/sql)
  else()
    message(WARNING "widetable::sql is left out: it needs SQLite 3.38 (in Debian: libsqlite3-dev).")
  endif()
endif()

if(WIDETABLE_BUILD_TOOLS)
  find_package(CLI11 2 CONFIG QUIET)
  find_package(nlohmann_json 3 CONFIG QUIET)
  find_package(Iconv QUIET)
  find_package(ZLIB QUIET)
  include(cmake/libcsv.cmake)
  if(CLI11_FOUND AND nlohmann_json_FOUND AND Iconv_FOUND AND ZLIB_FOUND AND TARGET widetable_csv)
    add_subdirectory(tools/import)
    add_subdirectory(tools/cli)
  else()
    message(WARNING "widetable::tools and the widetable program are left out: they need CLI11, "
      "iconv, libcsv, nlohmann-json and zlib (in Debian: libcli11-dev libcsv-dev "
      "nlohmann-json3-dev zlib1g-dev).")
  endif()
endif()

if(WIDETABLE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
