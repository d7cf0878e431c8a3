if(NOT TARGET widetable_wire)
  return()
endif()

widetable_add_test(wire_test wire_test.cc)
target_link_libraries(wire_test PRIVATE widetable_wire)
