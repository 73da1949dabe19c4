set(stem ${CMAKE_CURRENT_BINARY_DIR}/nlq/v1/plant)
add_custom_command(
  OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
  COMMAND ${NLQ_PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR}
          --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
          --grpc_out=${CMAKE_CURRENT_BINARY_DIR}
          --plugin=protoc-gen-grpc=${NLQ_GRPC_PLUGIN} nlq/v1/plant.proto
  DEPENDS nlq/v1/plant.proto)

add_library(nlq_proto STATIC ${stem}.pb.cc ${stem}.grpc.pb.cc)
target_include_directories(nlq_proto SYSTEM
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
target_link_libraries(nlq_proto PUBLIC PkgConfig::grpc)
