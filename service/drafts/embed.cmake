foreach(module script_source script_uses script_options python_reader)
  tidepool_embed(tidepool_service service::${module}_py drafts/readers/${module}.py)
endforeach()
tidepool_embed(tidepool_service service::powershell_reader_ps1 drafts/readers/powershell_reader.ps1)
