# `cmake --install` gives the executable, the public headers and a package for find_package.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tidepool")

install(TARGETS tidepool)
install(TARGETS tidepool_core tidepool_net tidepool_config tidepool_service EXPORT tidepool-targets)
install(DIRECTORY core/include/ net/include/ service/include/ TYPE INCLUDE)
install(EXPORT tidepool-targets NAMESPACE tidepool:: DESTINATION "${package_folder}")

configure_file(cmake/tidepool-config.cmake.in tidepool-config.cmake @ONLY)
# A program written for an earlier 0.x builds against this one.
write_basic_package_version_file(tidepool-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/tidepool-config.cmake"
              "${PROJECT_BINARY_DIR}/tidepool-config-version.cmake"
        DESTINATION "${package_folder}")
