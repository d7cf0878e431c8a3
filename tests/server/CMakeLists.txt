if(NOT TARGET widetable_server)
  return()
endif()

widetable_add_test(server_test server_test.cc)
target_link_libraries(server_test PRIVATE widetable::server widetable_wire)

function(add_serve_test name)
  add_test(NAME Serve.${name}
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/serve_test.sh" $<TARGET_FILE:widetable_cli> ${ARGN})
  set_tests_properties(Serve.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

if(TARGET widetable_cli)
  add_serve_test(Command command_line)
  add_serve_test(Indexes indexes)
  add_serve_test(Cbt with_cbt)
  add_serve_test(NodeClient with_node)
  if(NOT sanitizer_flag)
    add_serve_test(Differential differential "${PROJECT_SOURCE_DIR}/../shared/differential")
  endif()
endif()
