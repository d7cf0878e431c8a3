# The install rules, and what find_package and pkg-config read. Every path in those files is
# relative to the prefix, which may therefore be moved.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/widetable")
get_target_property(library_type widetable TYPE)

install(TARGETS widetable EXPORT widetable-targets)
install(EXPORT widetable-targets NAMESPACE widetable:: DESTINATION "${package_dir}")
install(DIRECTORY include/widetable TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)  # The name that Debian looks for.

# Each component is exported apart, so that only those who ask for it need what it depends on.
foreach(component tools sql wire remote server)
  if(TARGET widetable_${component})
    install(TARGETS widetable_${component} EXPORT widetable-${component}-targets)
    install(EXPORT widetable-${component}-targets NAMESPACE widetable:: DESTINATION "${package_dir}")
    set_property(TARGET widetable_${component} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  endif()
endforeach()
if(TARGET widetable_tools)
  install(FILES src/cmake/libcsv.cmake DESTINATION "${package_dir}")
endif()

if(TARGET widetable_sqlite_extension)
  install(TARGETS widetable_sqlite_extension LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/sqlite")
  set_property(TARGET widetable_sqlite_extension APPEND PROPERTY INSTALL_RPATH "$ORIGIN/..")
endif()

if(TARGET widetable_cli)
  install(TARGETS widetable_cli)
  if(library_type STREQUAL "SHARED_LIBRARY")
    file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_property(TARGET widetable_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  endif()
endif()

configure_file(src/cmake/widetable-config.cmake.in widetable-config.cmake @ONLY)
# Source that compiles against one version compiles against every later one.
write_basic_package_version_file(widetable-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(
  FILES "${PROJECT_BINARY_DIR}/widetable-config.cmake"
        "${PROJECT_BINARY_DIR}/widetable-config-version.cmake"
  DESTINATION "${package_dir}")

# A static library's own dependencies are plain requirements, so that users need no --static.
if(library_type STREQUAL "STATIC_LIBRARY")
  get_target_property(pc_requires widetable LINK_LIBRARIES)
  list(FILTER pc_requires INCLUDE REGEX "^absl::")
  list(APPEND pc_requires "libxxhash >= ${widetable_least_xxhash}" libzstd re2)
else()
  get_target_property(pc_requires widetable INTERFACE_LINK_LIBRARIES)
  list(FILTER pc_requires INCLUDE REGEX "^absl::")
endif()
list(TRANSFORM pc_requires REPLACE "::" "_")
list(JOIN pc_requires ", " pc_requires)
file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(src/cmake/widetable.pc.in widetable.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/widetable.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
