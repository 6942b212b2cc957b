# Gets ready, waits, runs the script once, and exits. Nothing is undone.

# The commands that short scripts use most. Each line is a step, and runs after the opening.
$sampleOpening = @'
[CmdletBinding()] param([Parameter(Mandatory)] [ValidateSet('a')] [string] $Text, [int] $Count = 3, [switch] $On)
$rows = 1..$Count | ForEach-Object { [pscustomobject]@{ Name = "$Text $($_ % 2)"; Size = $_ * 1.5 } }
'@
$sample = @'
$Text
$rows | Where-Object { $_.Size -gt 1 } | Sort-Object Size -Descending | Select-Object Name, Size -First 2
$rows | ConvertTo-Csv -NoTypeInformation | ConvertFrom-Csv | ForEach-Object { [int] $_.Name.Length }
$rows | Group-Object Name | Where-Object Count -GT 0 | Select-Object -ExpandProperty Name
$rows | ConvertTo-Json
'{ "a": [1] }' | ConvertFrom-Json
$rows | Measure-Object Size -Sum
1..9 | Where-Object { $_ % 2 } | Measure-Object -Sum | ForEach-Object { '{0:n1}' -f $_.Sum }
('a b' -split ' ' -replace 'a' -join ','), (Test-Path (Join-Path $PSHOME a)), (Get-Date).Year
'@

$channelHandle = $channel.SafeFileHandle.DangerousGetHandle()

# Whether the server has sent a run, or has gone.
function Test-Asked {
    if (-not $onWindows) { return $native::poll([int[]] ([int] $channelHandle, 1), 1, 0) -gt 0 }
    $size, $none = [int[]]::new(1), [IntPtr]::Zero
    -not $native::PeekNamedPipe($channelHandle, $none, 0, $none, $size, $none) -or $size[0]
}

# Most of a short script's time goes on loading and compiling PowerShell's own code, and this
# runner's. So until a run comes, the sample is run as a script would be, in another runspace, with
# a mock channel and no output. The names defined here shadow the real ones until it returns.
function Invoke-Rehearsal {
    function Test-Stale { $false }
    $request = $utf8.GetBytes("run 8 0 1`n-Text`0a`0x")
    $channel = [IO.MemoryStream]::new()
    $channel.Write($request, 0, $request.Length)
    $channel.Position = 0
    $requests, $body, $preloads = [IO.BinaryReader]::new($channel), [IO.Stream]::Null, @()
    $readsInput, $real = $false, ($runspace, $context)
    [Console]::SetOut([IO.TextWriter]::Null)
    Open-Runspace
    $run = Receive-Run
    foreach ($step in $sample.Split("`n")) {
        if (Test-Asked) { break }
        Invoke-Script "$sampleOpening`n$step" $run.Words -IsText
    }
    $runspace.Dispose()
    Complete-Run $run 0
    Reset-Console
    $script:runspace, $script:context = $real
    if (-not (Test-Asked)) {
        Invoke-InRunspace 'Import-Module Microsoft.PowerShell.Management, Microsoft.PowerShell.Utility'
    }
}

if ($preloads) { $null = Add-Stamps }
$null = Open-Runspace
Send-Line 'ready'
if (-not $isAwaited -and -not (Test-Asked)) { $null = Invoke-Rehearsal }
$run = Receive-Run
$code = Invoke-Script $scriptPath $run.Words
$runspace.Dispose()  # The script's exit handlers run here. What follows is .NET's own slow exit.
Complete-Run $run $code
[Environment]::Exit($code)
