# The generated code lies in generated/cloud/wire/, and is compiled as two sources: most of the time goes
# to the headers of protobuf and gRPC.
set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
set(protos bigtable table_admin native)
foreach(proto IN LISTS protos)
  list(APPEND inputs "${CMAKE_CURRENT_SOURCE_DIR}/${proto}.proto")
  foreach(suffix pb.h pb.cc grpc.pb.h grpc.pb.cc)
    list(APPEND outputs "${generated}/cloud/wire/${proto}.${suffix}")
  endforeach()
  string(APPEND messages "#include \"cloud/wire/${proto}.pb.cc\"\n")
  string(APPEND services "#include \"cloud/wire/${proto}.grpc.pb.cc\"\n")
endforeach()
add_custom_command(
  OUTPUT ${outputs}
  DEPENDS ${inputs}
  COMMAND "${WIDETABLE_PROTOC}" "--proto_path=${PROJECT_SOURCE_DIR}/src" "--cpp_out=${generated}"
          "--plugin=protoc-gen-grpc=${WIDETABLE_GRPC_PLUGIN}" "--grpc_out=${generated}" ${inputs}
  COMMENT "Generating the protocol's messages and services"
  VERBATIM)
add_custom_target(widetable_generated DEPENDS ${outputs})
foreach(part messages services)
  # The macro is explained in messages.h.
  file(CONFIGURE OUTPUT "${generated}/${part}.cc"
    CONTENT "#define bigtable widetable_bigtable\n${${part}}")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(widetable_wire ${sources} "${generated}/messages.cc" "${generated}/services.cc")
widetable_configure_library(widetable_wire wire)
add_dependencies(widetable_wire widetable_generated)
target_include_directories(widetable_wire SYSTEM PUBLIC "$<BUILD_INTERFACE:${generated}>")

target_link_libraries(widetable_wire
  PUBLIC widetable absl::function_ref absl::str_format absl::strings gRPC::grpc++
         protobuf::libprotobuf)
