file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
file(GLOB commands CONFIGURE_DEPENDS cli/*.cc)
list(REMOVE_ITEM sources ${commands})

find_package(ZLIB REQUIRED)
add_library(nlq_client STATIC ${sources})
target_link_libraries(nlq_client
  PUBLIC nlq_common Eigen3::Eigen nlohmann_json::nlohmann_json
  PRIVATE ZLIB::ZLIB)
include(report/page.cmake)
nlq_embed_report_page(nlq_client)

add_executable(nlq ${commands})
target_link_libraries(nlq PRIVATE nlq_allocator nlq_client)
