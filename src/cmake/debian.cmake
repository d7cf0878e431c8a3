# The Debian package that cpack makes: all that is installed, in one package.

# dpkg-shlibdeps adds what the binaries load. These are for compiling against the libraries.
# Abseil's symbols carry its release, so no other release will link.
set(depends
  "libabsl-dev (>= ${absl_VERSION})" "libabsl-dev (<< ${absl_VERSION}.999)"
  libre2-dev "libxxhash-dev (>= ${widetable_least_xxhash})" libzstd-dev "pkgconf | pkg-config")
if(TARGET widetable_tools)
  list(APPEND depends libcsv-dev tzdata zlib1g-dev)
endif()
if(TARGET widetable_sql)
  list(APPEND depends libsqlite3-dev)
endif()
if(TARGET widetable_wire)
  # find_package(gRPC) fails without the plugin, even for those who generate no code.
  list(APPEND depends libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc)
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER widetable)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_PACKAGE_DESCRIPTION
  "A C++20 library that keeps tables with Bigtable's data model in one directory:
versions, GC rules, filters, transactions and change streams.")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|\\.git)/")
set(CPACK_VERBATIM_VARIABLES ON)

include(CPack)
