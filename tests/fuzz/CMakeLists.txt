add_library(widetable_fuzz_targets STATIC
  targets.cc storage_targets.cc peer_targets.cc text_targets.cc)
target_link_libraries(widetable_fuzz_targets PUBLIC widetable_test_support)
if(TARGET widetable_cli)
  # The program is no library, so the sources with its parsers are compiled again.
  set(cli "${PROJECT_SOURCE_DIR}/src/tools/cli")
  target_sources(widetable_fuzz_targets PRIVATE
    tool_targets.cc "${cli}/arguments.cc" "${cli}/console.cc" "${cli}/gc_policy.cc")
  target_link_libraries(widetable_fuzz_targets PRIVATE widetable::tools)
  target_compile_definitions(widetable_fuzz_targets PRIVATE WIDETABLE_FUZZ_TOOLS)
endif()
if(TARGET widetable_cli AND TARGET widetable_server)
  target_sources(widetable_fuzz_targets PRIVATE cloud_targets.cc "${cli}/serve_grants.cc")
  target_link_libraries(widetable_fuzz_targets PRIVATE
    widetable::remote widetable::server widetable::wire)
  target_compile_definitions(widetable_fuzz_targets PRIVATE WIDETABLE_FUZZ_CLOUD)
endif()
target_compile_options(widetable_fuzz_targets PRIVATE -O0)
widetable_enable_warnings(widetable_fuzz_targets)

widetable_add_test(fuzz_test mutation_test.cc)
target_link_libraries(fuzz_test PRIVATE widetable_fuzz_targets)

# Built by run.sh, which also has the library compiled for coverage.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cc)
  target_link_libraries(fuzzer PRIVATE widetable_fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  widetable_enable_warnings(fuzzer)
endif()
