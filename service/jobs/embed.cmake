tidepool_embed(tidepool_service service::python_runner_source jobs/runners/python_runner.py)
tidepool_embed(tidepool_service service::powershell_runner_source jobs/runners/powershell_runner.ps1)
