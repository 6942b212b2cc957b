# The MSI's custom action, which installer/package looks for beside tidepool.exe.
add_library(tidepool_msi MODULE msi_action_win32.cpp)
tidepool_own_code(tidepool_msi)
target_link_libraries(tidepool_msi PRIVATE msi)
set_target_properties(tidepool_msi PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
if(MINGW)
  target_link_options(tidepool_msi PRIVATE -static -s)
endif()
add_dependencies(tidepool tidepool_msi)
