find_package(ZLIB REQUIRED)

# Adds the sources of some folders as a library on top of the last one. Its
# build fails if one of them includes a layer above it.
function(nlq_layer name)
  set(sources)
  foreach(folder ${ARGN})
    file(GLOB found CONFIGURE_DEPENDS ${folder}/*.cc ${folder}/*.h)
    list(APPEND sources ${found})
  endforeach()
  list(APPEND nlq_folders ${ARGN})
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${name}.checked)
  add_custom_command(OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" "-DFOLDERS=${nlq_folders}"
            -DSTAMP=${stamp} -P ${PROJECT_SOURCE_DIR}/cmake/check_layer.cmake
    DEPENDS ${sources} VERBATIM)
  add_custom_target(${name}_checked DEPENDS ${stamp})
  add_library(${name} STATIC ${sources})
  nlq_unite(${name})
  add_dependencies(${name} ${name}_checked)
  target_link_libraries(${name} PUBLIC ${nlq_below})
  set(nlq_folders ${nlq_folders} PARENT_SCOPE)
  set(nlq_below ${name} PARENT_SCOPE)
endfunction()

set(nlq_below nlq_common Eigen3::Eigen nlohmann_json::nlohmann_json)
nlq_layer(nlq_math math)
target_link_libraries(nlq_math PRIVATE PkgConfig::highway)
nlq_layer(nlq_identify identify)
nlq_layer(nlq_analyse analyse)
nlq_layer(nlq_synthesise synthesise)
nlq_layer(nlq_neural neural)
target_link_libraries(nlq_neural PRIVATE PkgConfig::highway)
# The kernels count on loops being unrolled.
set_property(SOURCE math/multiply_add.cc math/product.cc neural/kernels.cc PROPERTY COMPILE_OPTIONS -O3)
nlq_layer(nlq_episodes .)
nlq_layer(nlq_learn learn explore)
nlq_layer(nlq_run run)
target_link_libraries(nlq_run PRIVATE ZLIB::ZLIB)
nlq_layer(nlq_client check diagnose export report logs)
include(report/page.cmake)
nlq_embed_page(nlq_client kReportPage page.html curve.js traces.js loop.js model.js
               page.js)
nlq_embed_page(nlq_client kFitPage fit.html fit.js)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cc)
add_executable(nlq ${commands})
nlq_unite(nlq)
target_link_libraries(nlq PRIVATE nlq_allocator nlq_client)
