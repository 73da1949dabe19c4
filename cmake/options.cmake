# How all of the project's code is compiled.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "nlq needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}: see docs/install.md")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# There are no modules, and a scan for them would preprocess each file twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(NLQ_CCACHE ccache)
if(NLQ_CCACHE)
  # With a base directory, checkouts in different places share the cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${NLQ_CCACHE})
endif()

# Results must not depend on where the compiler chooses to fuse operations.
add_compile_options(-ffp-contract=off -Wall -Wextra
                    -Wno-missing-field-initializers)
# At -O2 alone, GCC leaves most loops over episodes and any square root scalar.
add_compile_options(-ftree-vectorize -fno-math-errno)
# GCC warns of faults that aren't there in instrumented code.
if(NLQ_WERROR AND NOT NLQ_SANITIZE)
  add_compile_options(-Werror)
endif()
# Debian 12's Abseil includes <ciso646>, of which the standard library warns.
add_compile_options(-Wno-cpp)
add_link_options(LINKER:--as-needed)
if(NLQ_SANITIZE)
  add_compile_options(-fsanitize=${NLQ_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=${NLQ_SANITIZE})
endif()

# Compiles each folder of a target's sources as one unit. Most of a small file's
# time goes on the templates of Eigen, JSON and gRPC, which a unit then shares.
function(nlq_unite target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${NLQ_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${name})
  endforeach()
endfunction()
