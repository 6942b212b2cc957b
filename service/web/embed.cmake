# The pages are built in as one text. Each file follows a form feed and a line with its path.
file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  web/*/*.html web/*/*.css web/*/*.js)
string(ASCII 12 form_feed)
set(bundle "${CMAKE_CURRENT_BINARY_DIR}/embedded/web_bundle.txt")
file(WRITE "${bundle}" "")
foreach(file IN LISTS files)
  file(READ "${file}" content)
  file(APPEND "${bundle}" "${form_feed}/${file}\n${content}")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
tidepool_embed(tidepool_service service::web_bundle "${bundle}")
