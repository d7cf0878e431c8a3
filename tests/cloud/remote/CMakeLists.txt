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

function(add_programs_test name)
  foreach(server Server Emulator)
    add_test(NAME Remote.${name}/${server}
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/programs_test.sh" $<TARGET_FILE:widetable_cli>
              "$<IF:$<STREQUAL:${server},Emulator>,${WIDETABLE_EMULATOR},ours>" ${ARGN})
    set_tests_properties(Remote.${name}/${server} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
  endforeach()
endfunction()

add_programs_test(CommandLine command_line)
add_test(NAME Remote.UnknownOutcome
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/programs_test.sh" $<TARGET_FILE:widetable_cli> ours
          unknown_outcome)
set_tests_properties(Remote.UnknownOutcome PROPERTIES TIMEOUT 600)
if(TARGET telemetry)
  add_programs_test(Telemetry telemetry $<TARGET_FILE:telemetry>)
endif()
