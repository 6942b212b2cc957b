# A sample job for Windows PowerShell 5.1 and PowerShell 7. Copy it to start your own.
# To offer it as "tidepool call words", add this to "jobs" in tidepool.json:
#
#   "words": { "command": ["powershell.exe", "-NoProfile", "-NonInteractive",
#                          "-ExecutionPolicy", "Bypass", "-File", "jobs/word-count.ps1",
#                          ["-MinLength", "{min}"]],
#              "params": { "min": { "type": "integer", "min": 1, "required": false } } }

param([int] $MinLength = 1)

# Otherwise a failed command is only reported, and the script goes on to exit with 0.
$ErrorActionPreference = 'Stop'
# Otherwise Windows uses the console's code page.
[Console]::InputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)

$words = @([Console]::In.ReadToEnd() -split '\s+' | Where-Object Length -ge $MinLength)
if ($words.Count -eq 0) { throw 'send some text to count' }
$longest = $words | Sort-Object Length | Select-Object -Last 1
[ordered]@{ words = $words.Count; longest = "$longest" } | ConvertTo-Json -Compress
