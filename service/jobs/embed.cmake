# Each runner is one text. The parts that match `pattern` go into its main file, each written as
# `form`, and a process compiles only those that it needs.
function(tidepool_embed_runner name main pattern form)
  set(folder "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/runners")
  file(GLOB files CONFIGURE_DEPENDS "${folder}/${pattern}")
  set(parts "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM part)
    file(READ "${file}" text)
    string(CONFIGURE "${form}" entry @ONLY)
    string(APPEND parts "${entry}\n")
  endforeach()
  file(READ "${folder}/${main}" text)
  string(REPLACE "{}  # The build puts the parts here." "{\n${parts}}" text "${text}")
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/embedded/${main}" "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files} "${folder}/${main}")
  tidepool_embed(tidepool_service service::${name} "${CMAKE_CURRENT_BINARY_DIR}/embedded/${main}")
endfunction()

tidepool_embed_runner(python_runner_source python_runner.py "tidepool_runner/*.py"
  "'@part@': r'''@text@''',")
tidepool_embed_runner(powershell_runner_source powershell_runner.ps1 "powershell/*.ps1"
  "@part@ = {\n@text@}")
