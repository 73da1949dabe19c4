# What `cmake --install`, the Debian package and the wheel hold.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS nlq nlq-server)
if(SKBUILD)
  install(TARGETS nlq nlq-server DESTINATION nlq_programs COMPONENT wheel)
endif()

# A compiler that isn't the system's own needs a newer libstdc++ than the
# system has, so that library goes wherever the programs do.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
file(REAL_PATH ${runtime} runtime)
if(EXISTS ${runtime} AND NOT runtime MATCHES "^(/usr)?/lib")
  set(stripped ${PROJECT_BINARY_DIR}/libstdc++.so.6)
  execute_process(COMMAND ${CMAKE_STRIP} -o ${stripped} ${runtime} COMMAND_ERROR_IS_FATAL ANY)
  install(FILES ${stripped} DESTINATION ${CMAKE_INSTALL_LIBDIR}/nlq)
  set(beside_programs ../${CMAKE_INSTALL_LIBDIR}/nlq)
  if(SKBUILD)
    install(FILES ${stripped} DESTINATION nlq_programs COMPONENT wheel)
    set(beside_programs .)
  endif()
  set_property(TARGET nlq nlq-server PROPERTY INSTALL_RPATH $ORIGIN/${beside_programs})
  set_property(TARGET nlq_plant PROPERTY INSTALL_RPATH $ORIGIN/nlq)
endif()

install(TARGETS nlq_plant EXPORT nlq INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY server/sdk/include/ TYPE INCLUDE)
# Libraries outside the system's folders, such as conda's, stay findable.
set_target_properties(nlq nlq-server nlq_plant PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nlq)
install(EXPORT nlq NAMESPACE nlq:: FILE nlq-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(nlq-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/nlq-config-version.cmake DESTINATION ${package_dir})

# Hidden files, and what running the examples or installing the Python package leaves behind.
set(litter REGEX "/(\\.[^/]*|build|__pycache__|[^/]*\\.egg-info|[^/]*\\.fmu)$" EXCLUDE)
set(data_dir ${CMAKE_INSTALL_DATADIR}/nlq)
install(DIRECTORY examples DESTINATION ${data_dir} USE_SOURCE_PERMISSIONS ${litter})
install(DIRECTORY server/python DESTINATION ${data_dir} ${litter})
install(DIRECTORY proto/nlq DESTINATION ${data_dir}/proto)
file(GLOB manual CONFIGURE_DEPENDS *.md LICENSE*)
install(FILES ${manual} TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The nlq project")
  set(CPACK_PACKAGE_DESCRIPTION
      "A plant server hides dynamics and cost weights, and a learner finds a\nnear-optimal feedback controller for it over gRPC.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "make, python3-venv")
  include(CPack)
endif()
