file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(widetable_server ${sources})
widetable_configure_library(widetable_server server)
target_link_libraries(widetable_server PUBLIC widetable
  PRIVATE widetable_remote widetable_wire absl::cleanup Threads::Threads)
