# What `cmake --install` puts where, for a prefix, the .deb or the wheel.
include(CMakePackageConfigHelpers)

# So that a library which came from an environment module is found again without it.
set_target_properties(podsim shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(share ${SKBUILD_DATA_DIR}/share)
else()
  set(share ${CMAKE_INSTALL_DATAROOTDIR})
endif()

install(TARGETS podsim DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES completion/podsim.bash DESTINATION ${share}/bash-completion/completions RENAME podsim)
install(FILES completion/_podsim DESTINATION ${share}/zsh/vendor-completions)
install(FILES completion/podsim.fish DESTINATION ${share}/fish/vendor_completions.d)
# To copy and change. The program has its own, built in.
install(DIRECTORY ../topologies DESTINATION ${share}/podsim FILES_MATCHING PATTERN *.cfg)
install(DIRECTORY ../examples/c ../examples/slurm DESTINATION ${share}/podsim/examples)
install(DIRECTORY ../docs DESTINATION ${share}/doc/podsim)
install(FILES ../README.md ../LICENSE DESTINATION ${share}/doc/podsim)

if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT podsim.1 COMMAND podsim --man > podsim.1 DEPENDS podsim)
  add_custom_target(man ALL DEPENDS podsim.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/podsim.1 DESTINATION ${share}/man/man1)
endif()

if(SKBUILD)
  # NVIDIA's wheels lie beside the package. The program is in bin/, or in a bundle in podsim/bin/.
  execute_process(COMMAND ${Python_EXECUTABLE} -c "from os.path import relpath
from sysconfig import get_path
print(relpath(get_path('platlib'), get_path('scripts')), end='')"
                  OUTPUT_VARIABLE packages_from_bin COMMAND_ERROR_IS_FATAL ANY)
  foreach(wheel cu13 cuda_nvrtc cublas)
    set_property(TARGET shared APPEND PROPERTY INSTALL_RPATH $ORIGIN/../nvidia/${wheel}/lib)
    set_property(TARGET podsim APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../nvidia/${wheel}/lib
                 $ORIGIN/${packages_from_bin}/nvidia/${wheel}/lib)
  endforeach()
  install(FILES ../python/podsim.pth DESTINATION .)
  install(TARGETS shared DESTINATION podsim)
  return()
endif()

# Both package files find the prefix from where they are, so the installation can be moved.
install(TARGETS shared EXPORT podsim INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ../include/podsim.h ../include/podsim_session.h TYPE INCLUDE)
install(EXPORT podsim NAMESPACE podsim:: FILE podsim-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/podsim)
write_basic_package_version_file(podsim-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/podsim-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/podsim)
file(RELATIVE_PATH prefix_from_pkgconfig /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(podsim.pc.in podsim.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/podsim.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The podsim project")
set(CPACK_PACKAGE_DESCRIPTION
    "Runs sharded matmuls, collectives, JAX programs and models on an emulated
torus of TPU chips, one MPI rank each. Includes the C library and its header.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
include(CPack)
