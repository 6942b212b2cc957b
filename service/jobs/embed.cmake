# The Python runner is one text: its parts become strings in python_runner.py, which compiles only
# those that it needs.
block()
  set(folder "${CMAKE_CURRENT_LIST_DIR}/runners")
  file(GLOB files CONFIGURE_DEPENDS "${folder}/tidepool_runner/*.py")
  set(parts "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(READ "${file}" text)
    string(APPEND parts "'${name}': r'''${text}''',\n")
  endforeach()
  file(READ "${folder}/python_runner.py" text)
  string(REPLACE "{}  # The build puts the parts here." "{\n${parts}}" text "${text}")
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/embedded/python_runner.py" "${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
    ${files} "${folder}/python_runner.py")
endblock()

tidepool_embed(tidepool_service service::python_runner_source
  "${CMAKE_CURRENT_BINARY_DIR}/embedded/python_runner.py")
tidepool_embed(tidepool_service service::powershell_runner_source jobs/runners/powershell_runner.ps1)
