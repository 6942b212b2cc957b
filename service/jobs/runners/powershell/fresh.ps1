# Gets ready, waits, runs the script once, and exits. Nothing is undone.

# The commands that short scripts use most.
$sample = @'
[CmdletBinding()] param([Parameter(Mandatory)] [ValidateSet('a')] [string] $Text, [int] $Count = 3, [switch] $On)
$rows = 1..$Count | ForEach-Object { [pscustomobject]@{ Name = "$Text $($_ % 2)"; Size = $_ * 1.5 } }
$rows | Where-Object { $_.Size -gt 1 } | Sort-Object Size -Descending | Select-Object Name, Size -First 2 |
    ConvertTo-Json | ConvertFrom-Json | ConvertTo-Csv -NoTypeInformation | ConvertFrom-Csv
$rows | Group-Object Name | Where-Object Count -GT 0 | Select-Object -ExpandProperty Name
$rows | Measure-Object Size -Sum
1..9 | Where-Object { $_ % 2 } | Measure-Object -Sum | ForEach-Object { '{0:n1}' -f $_.Sum }
('a b' -split ' ' -replace 'a' -join ','), (Test-Path (Join-Path $PSHOME a)), (Get-Date).Year
'@

# Most of a short script's time goes on loading and compiling PowerShell's own code, and this
# runner's. So the sample takes the whole way first, in another runspace, with a mock channel and
# no output. The variables that are set here hide the real ones only until it returns.
function Invoke-Rehearsal {
    $request = $utf8.GetBytes("run 8 0 1`n-Text`0a`0x")
    $channel = [IO.MemoryStream]::new()
    $channel.Write($request, 0, $request.Length)
    $channel.Position = 0
    $requests, $body, $preloads = [IO.BinaryReader]::new($channel), [IO.Stream]::Null, @()
    [Console]::SetOut([IO.TextWriter]::Null)
    Open-Runspace
    Invoke-Once $sample -IsText
    Reset-Console
}

function Invoke-Once([string] $Script, [switch] $IsText) {
    $run = Receive-Run
    $code = Invoke-Script $Script $run.Words -IsText:$IsText
    $runspace.Dispose()  # The script's exit handlers run here. What follows is .NET's own slow exit.
    Complete-Run $run $code
    $code
}

if (-not $isAwaited) {
    $null = Invoke-Rehearsal
    $null = Add-Stamps
}
$null = Open-Runspace
if (-not $isAwaited) {
    $null = Invoke-InRunspace 'Import-Module Microsoft.PowerShell.Management, Microsoft.PowerShell.Utility'
}
Send-Line 'ready'
[Environment]::Exit((Invoke-Once $scriptPath))
