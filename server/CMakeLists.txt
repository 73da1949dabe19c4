file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cc
     ${CMAKE_CURRENT_SOURCE_DIR}/sdk/serve.cc
     ${CMAKE_CURRENT_SOURCE_DIR}/sdk/standard_error.cc)

add_library(nlq_server STATIC ${sources})
nlq_unite(nlq_server)
target_include_directories(nlq_server PUBLIC sdk/include PRIVATE ${NLQ_SUNDIALS_INCLUDE})
target_link_libraries(nlq_server
  PUBLIC nlq_common
  PRIVATE Eigen3::Eigen nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::zip
          pugixml::pugixml spdlog::spdlog ${NLQ_SUNDIALS} ${NLQ_GRPC_REFLECTION} ${CMAKE_DL_LIBS})

add_executable(nlq-server main.cc)
target_link_libraries(nlq-server PRIVATE nlq_allocator nlq_server)

# The library for plants written in C++. It is shared, with its insides hidden,
# so that its users need none of the project's dependencies to build.
add_library(nlq_plant SHARED sdk/serve.cc sdk/standard_error.cc)
add_library(nlq::plant ALIAS nlq_plant)
target_compile_features(nlq_plant PUBLIC cxx_std_20)
target_include_directories(nlq_plant
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/sdk/include>)
target_link_libraries(nlq_plant PRIVATE nlq_server)
target_link_options(nlq_plant PRIVATE LINKER:--exclude-libs,ALL LINKER:--wrap=stderr)
set_target_properties(nlq_plant PROPERTIES
  EXPORT_NAME plant
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(NLQ_SANITIZE)
  target_link_options(nlq_plant INTERFACE -fsanitize=${NLQ_SANITIZE})
endif()
foreach(part nlq_proto nlq_common nlq_server)
  set_target_properties(${part} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # Without this, such code loses inlining.
  target_compile_options(${part} PRIVATE -fno-semantic-interposition)
endforeach()
