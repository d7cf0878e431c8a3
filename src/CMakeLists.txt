set(folders base model api wal memtable sstable tablet compaction changes engine maintenance
  keys index)
list(TRANSFORM folders APPEND "/*.cc" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})

add_library(widetable ${sources})
widetable_configure_library(widetable widetable)
target_link_libraries(widetable
  PUBLIC absl::core_headers absl::status absl::statusor
  PRIVATE absl::btree absl::cleanup absl::flat_hash_map absl::function_ref absl::inlined_vector
          absl::str_format absl::strings absl::time
          PkgConfig::widetable_re2 PkgConfig::widetable_xxhash Threads::Threads
          zstd::libzstd_shared)

if(WIDETABLE_BUILD_TOOLS)
  find_package(CLI11 2 CONFIG QUIET)
  find_package(nlohmann_json 3 CONFIG QUIET)
  include(cmake/libcsv.cmake)
  if(CLI11_FOUND AND nlohmann_json_FOUND AND TARGET widetable_csv)
    add_subdirectory(import)
    add_subdirectory(cli)
  else()
    message(WARNING "widetable::tools and the widetable program are left out: they need CLI11, "
      "libcsv and nlohmann-json (in Debian: libcli11-dev libcsv-dev nlohmann-json3-dev).")
  endif()
endif()
