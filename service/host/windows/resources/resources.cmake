# Gives tidepool.exe its version, its manifest and its Event Log messages.
enable_language(RC)

set(resources "${CMAKE_CURRENT_LIST_DIR}")
if(MSVC)
  set(message_compiler mc)
  target_link_options(tidepool PRIVATE /MANIFEST:NO)
else()
  string(REGEX REPLACE "windres(\\.exe)?$" "windmc" message_compiler "${CMAKE_RC_COMPILER}")
endif()

add_custom_command(OUTPUT messages.rc
  COMMAND "${message_compiler}" "${resources}/messages.mc"
  DEPENDS "${resources}/messages.mc" VERBATIM)
add_custom_target(tidepool_messages DEPENDS messages.rc)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/messages.rc" PROPERTIES HEADER_FILE_ONLY ON)
add_dependencies(tidepool tidepool_messages)

configure_file("${resources}/tidepool.manifest" tidepool.manifest COPYONLY)
configure_file("${resources}/tidepool.rc.in" tidepool.rc @ONLY)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/tidepool.rc" PROPERTIES
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}"
  OBJECT_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/messages.rc;${resources}/tidepool.manifest")
target_sources(tidepool PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/tidepool.rc")
