# A sample job for Windows PowerShell 5.1 and PowerShell 7. Copy it to start your own.
# To offer it as "RUN words <text>", add this to "jobs" in tidepool.json:
#
#   "words": { "command": ["powershell.exe", "-NoProfile", "-NonInteractive",
#                          "-ExecutionPolicy", "Bypass", "-File", "jobs/word-count.ps1"] }

# Otherwise a failed command is only reported, and the script goes on to exit with 0.
$ErrorActionPreference = 'Stop'

# The raw streams, because $input and Write-Output use the console's code page.
$utf8 = [Text.UTF8Encoding]::new($false, $true)
function Write-Utf8([IO.Stream] $Stream, [string] $Text) {
    $bytes = $utf8.GetBytes($Text)
    $Stream.Write($bytes, 0, $bytes.Length)
    $Stream.Flush()
}

try {
    # This is the client's text. Treat it as data: never pass it to Invoke-Expression.
    $text = [IO.StreamReader]::new([Console]::OpenStandardInput(), $utf8).ReadToEnd()

    $words = @($text -split '\s+' -ne '')
    if ($words.Count -eq 0) { throw 'send some text to count' }
    $longest = ''
    foreach ($word in $words) {
        if ($word.Length -gt $longest.Length) { $longest = $word }
    }
    $result = [ordered]@{ words = $words.Count; longest = $longest } | ConvertTo-Json -Compress

    Write-Utf8 ([Console]::OpenStandardOutput()) $result
}
catch {
    # The client gets "ERR failed exit code 1: " and this message.
    Write-Utf8 ([Console]::OpenStandardError()) $_.Exception.GetBaseException().Message
    exit 1
}
