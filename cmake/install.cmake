# `cmake --install` gives the executable, the public headers and a package for find_package.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tidepool")

install(TARGETS tidepool)
install(TARGETS tidepool_core tidepool_net tidepool_config tidepool_service EXPORT tidepool-targets)
install(DIRECTORY core/include/ net/include/ service/include/ TYPE INCLUDE)
install(EXPORT tidepool-targets NAMESPACE tidepool:: DESTINATION "${package_folder}")

# llhttp is inside tidepool_net when built from source, and must be found again when it is a library.
get_target_property(net_libraries tidepool_net LINK_LIBRARIES)
set(TIDEPOOL_NEEDS_LLHTTP OFF)
if("llhttp::llhttp" IN_LIST net_libraries)
  set(TIDEPOOL_NEEDS_LLHTTP ON)
endif()

configure_file(cmake/tidepool-config.cmake.in tidepool-config.cmake @ONLY)
write_basic_package_version_file(tidepool-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${PROJECT_BINARY_DIR}/tidepool-config.cmake"
              "${PROJECT_BINARY_DIR}/tidepool-config-version.cmake"
        DESTINATION "${package_folder}")
