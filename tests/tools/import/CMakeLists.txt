if(NOT TARGET widetable_tools)
  return()
endif()

find_package(ZLIB REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
widetable_add_test(import_test ${sources})
target_link_libraries(import_test PRIVATE widetable::tools ZLIB::ZLIB)

