# The headers, the CMake package, the pkg-config file, and the archive that holds them.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# tensor/ and expr/ are too common as names to stand directly in a shared include folder.
set(WEFT_INSTALL_INCLUDEDIR "${CMAKE_INSTALL_INCLUDEDIR}/weft")
set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/weft")
install(DIRECTORY include/ DESTINATION "${WEFT_INSTALL_INCLUDEDIR}")
install(FILES tools/weft_gdb.py DESTINATION "${CMAKE_INSTALL_DATADIR}/weft")

configure_package_config_file(cmake/weftConfig.cmake.in weftConfig.cmake
  INSTALL_DESTINATION "${package_dir}" PATH_VARS WEFT_INSTALL_INCLUDEDIR)
write_basic_package_version_file(weftConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/WeftTargets.cmake cmake/WeftKernels.cmake cmake/WeftSeal.cmake
              cmake/weft_engine.cpp "${PROJECT_BINARY_DIR}/weftConfig.cmake"
              "${PROJECT_BINARY_DIR}/weftConfigVersion.cmake"
        DESTINATION "${package_dir}")

# A relative path keeps the file right wherever the archive is unpacked.
file(RELATIVE_PATH pc_to_headers
  "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}/weft")
configure_file(cmake/weft.pc.in weft.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/weft.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "weft-${PROJECT_VERSION}")
  include(CPack)
endif()
