set(folders base model api wal memtable sstable tablet compaction engine maintenance keys)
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
  foreach(folder import cli)
    if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
      add_subdirectory(${folder})
    endif()
  endforeach()
endif()
