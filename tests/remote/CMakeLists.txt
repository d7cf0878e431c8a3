if(NOT TARGET widetable_remote OR NOT TARGET widetable_cli)
  return()
endif()

# Google's emulator, where the Google Cloud CLI has installed it. Its tests skip without it.
find_program(WIDETABLE_EMULATOR cbtemulator
  PATHS /usr/lib/google-cloud-sdk/platform/bigtable-emulator)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
widetable_add_test(remote_test ${sources})
target_link_libraries(remote_test PRIVATE widetable::remote widetable::tools widetable_wire)
add_dependencies(remote_test widetable_cli)
set_source_files_properties(servers.cc PROPERTIES COMPILE_DEFINITIONS
  "WIDETABLE_PROGRAM=\"$<TARGET_FILE:widetable_cli>\";WIDETABLE_EMULATOR=\"${WIDETABLE_EMULATOR}\"")
