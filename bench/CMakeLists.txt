set(WIDETABLE_PEERS "" CACHE PATH "A prefix with release builds of RocksDB, LevelDB, LMDB and SQLite")

add_library(bench_base INTERFACE)
target_include_directories(bench_base INTERFACE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_compile_features(bench_base INTERFACE cxx_std_20)
target_link_libraries(bench_base INTERFACE
  absl::flags absl::flags_parse absl::statusor absl::str_format absl::strings absl::time
  PkgConfig::widetable_xxhash Threads::Threads)

# Gives `target` what every part of the benchmarks needs, and the libraries that follow.
function(configure_bench_target target)
  target_link_libraries(${target} PRIVATE bench_base ${ARGN})
  widetable_compile_in_units(${target})
  widetable_enable_warnings(${target})
endfunction()

add_library(bench_data OBJECT data/datasets.cc)
configure_bench_target(bench_data)
add_library(bench_workloads OBJECT
  compare/endurance.cc compare/main.cc compare/shapes.cc compare/transfers.cc compare/trial.cc
  compare/workloads.cc)
configure_bench_target(bench_workloads)
add_library(bench_widetable_store OBJECT stores/widetable_store.cc)
configure_bench_target(bench_widetable_store widetable::widetable zstd::libzstd_shared)

add_executable(bench_widetable stores/open_own.cc stores/reference_store.cc stores/widetable_ledger.cc)
configure_bench_target(bench_widetable
  bench_data bench_workloads bench_widetable_store widetable::widetable zstd::libzstd_shared)

add_executable(bench_report report/chart.cc report/main.cc report/results.cc report/tables.cc)
configure_bench_target(bench_report)

add_executable(bench_scaling scaling/main.cc scaling/shapes.cc)
configure_bench_target(bench_scaling bench_data widetable::widetable)

add_executable(bench_point_reads python/point_reads.cc)
configure_bench_target(bench_point_reads widetable::widetable)

if(TARGET widetable_remote)
  add_executable(bench_server server/client.cc)
  configure_bench_target(bench_server bench_data widetable::remote absl::synchronization)
  add_executable(bench_replication server/replication.cc)
  configure_bench_target(bench_replication bench_data widetable::server absl::synchronization)
endif()

set(peer_sources stores/leveldb_store.cc stores/lmdb_ledger.cc stores/lmdb_store.cc
  stores/open_peer.cc stores/rocksdb_ledger.cc stores/sqlite_ledger.cc)
if(WIDETABLE_PEERS)
  add_library(bench_peer_libraries INTERFACE)
  target_include_directories(bench_peer_libraries SYSTEM INTERFACE "${WIDETABLE_PEERS}/include")
  foreach(peer rocksdb leveldb lmdb sqlite3 zstd)
    unset(library)
    find_library(library ${peer} PATHS "${WIDETABLE_PEERS}" PATH_SUFFIXES
      lib lib64 "lib/${CMAKE_LIBRARY_ARCHITECTURE}" NO_DEFAULT_PATH NO_CACHE REQUIRED)
    file(STRINGS "${library}" assertions REGEX "^__assert_fail$" LIMIT_COUNT 1)
    if(assertions AND peer MATCHES "rocksdb|leveldb")
      message(FATAL_ERROR "${library} was built with assertions, which slow it down, so no ratio "
                          "against it would be fair. Use a release build, such as conda-forge's.")
    endif()
    # By name: given a path, CMake warns that the prefix's zstd hides the system's in bench_micro.
    cmake_path(GET library PARENT_PATH folder)
    target_link_options(bench_peer_libraries INTERFACE "-L${folder}" "LINKER:-rpath,${folder}")
    target_link_libraries(bench_peer_libraries INTERFACE ${peer})
  endforeach()
  # The prefix may bring a newer C++ runtime than the compiler's, which is loaded in its place.
  target_link_options(bench_peer_libraries INTERFACE "LINKER:--allow-shlib-undefined")

  add_library(bench_rocksdb_store OBJECT stores/rocksdb_store.cc)
  configure_bench_target(bench_rocksdb_store bench_peer_libraries)
  add_executable(bench_peers ${peer_sources})
  configure_bench_target(bench_peers
    bench_data bench_workloads bench_rocksdb_store bench_peer_libraries)
else()
  # Never built. It gives clang-tidy the commands to check these files with the system's headers.
  add_library(bench_peer_sources OBJECT EXCLUDE_FROM_ALL ${peer_sources} stores/rocksdb_store.cc)
  configure_bench_target(bench_peer_sources)
endif()

find_package(benchmark CONFIG QUIET)
if(benchmark_FOUND)
  add_executable(bench_micro micro/load.cc micro/model.cc micro/operations.cc)
  target_include_directories(bench_micro PRIVATE "${PROJECT_SOURCE_DIR}/src")
  configure_bench_target(bench_micro bench_data bench_widetable_store widetable::widetable
    zstd::libzstd_shared benchmark::benchmark_main)
  if(WIDETABLE_PEERS)
    target_compile_definitions(bench_micro PRIVATE WIDETABLE_BENCH_WITH_ROCKSDB)
    target_link_libraries(bench_micro PRIVATE bench_rocksdb_store bench_peer_libraries)
  endif()
else()
  message(STATUS "Google Benchmark was not found, so the microbenchmarks will not be built")
endif()

if(WIDETABLE_BUILD_TESTS)
  foreach(case agreement report)
    add_test(NAME Bench.${case} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/bench_test.sh" ${case}
                                        "$<TARGET_FILE_DIR:bench_report>")
  endforeach()
endif()
