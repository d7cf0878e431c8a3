file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(widetable_remote ${sources})
widetable_configure_library(widetable_remote remote)
target_link_libraries(widetable_remote
  PUBLIC widetable
  PRIVATE widetable_wire absl::hash)
