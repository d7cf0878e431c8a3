# The install rules, and the package that find_package(widetable) reads. Every path in it is
# relative to the prefix, which may therefore be moved.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/widetable")
get_target_property(library_type widetable TYPE)

install(TARGETS widetable EXPORT widetable-targets)
install(EXPORT widetable-targets NAMESPACE widetable:: DESTINATION "${package_dir}")
install(DIRECTORY include/widetable TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

# Each component is exported apart, so that only those who ask for it need what it depends on.
foreach(component tools wire remote server)
  if(TARGET widetable_${component})
    install(TARGETS widetable_${component} EXPORT widetable-${component}-targets)
    install(EXPORT widetable-${component}-targets NAMESPACE widetable:: DESTINATION "${package_dir}")
    set_property(TARGET widetable_${component} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  endif()
endforeach()
if(TARGET widetable_tools)
  install(FILES src/cmake/libcsv.cmake DESTINATION "${package_dir}")
endif()

if(TARGET widetable_cli)
  install(TARGETS widetable_cli)
  if(library_type STREQUAL "SHARED_LIBRARY")
    file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_property(TARGET widetable_cli APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  endif()
endif()

configure_file(src/cmake/widetable-config.cmake.in widetable-config.cmake @ONLY)
write_basic_package_version_file(widetable-config-version.cmake COMPATIBILITY SameMinorVersion)
install(
  FILES "${PROJECT_BINARY_DIR}/widetable-config.cmake"
        "${PROJECT_BINARY_DIR}/widetable-config-version.cmake"
  DESTINATION "${package_dir}")
