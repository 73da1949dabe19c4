file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cc)

add_library(nlq_server STATIC ${sources})
target_link_libraries(nlq_server
  PUBLIC nlq_common
  PRIVATE Eigen3::Eigen OpenSSL::Crypto spdlog::spdlog ${NLQ_GRPC_REFLECTION})

add_executable(nlq-server main.cc)
target_link_libraries(nlq-server PRIVATE nlq_server)
