# Gets ready, waits, runs the script once, and exits. Nothing is undone.

# Most of a short script's time goes on loading and compiling PowerShell's own code. This has that
# done ahead, and leaves nothing but two of PowerShell's own modules.
$rehearsal = @'
& {
    [CmdletBinding()] param([Parameter(Mandatory)] [ValidateSet('a')] [string] $Text, [int] $Count, [switch] $On)
    $rows = 1..$Count | ForEach-Object { [pscustomobject]@{ Name = "$Text $($_ % 2)"; Size = $_ * 1.5 } }
    $rows | Where-Object { $_.Size -gt 1 } | Sort-Object Size -Descending | Select-Object Name, Size -First 2 |
        ConvertTo-Json | ConvertFrom-Json | ConvertTo-Csv -NoTypeInformation | ConvertFrom-Csv | Out-String
    $rows | Group-Object Name | Where-Object Count -GT 0 | Format-List Name | Out-String
    ($rows | Measure-Object Size -Sum).Sum, ('{0:n1}' -f 2), ('a b' -split ' ' -replace 'a' -join ',') | Out-String
    Test-Path (Join-Path $PSHOME a), (Get-Date).Year
    @() | Out-Default
} -Text a -Count 3 -On
'@

if (-not $isAwaited) { $null = Add-Stamps }
$null = Open-Runspace
if (-not $isAwaited) {
    $null = Invoke-InRunspace $rehearsal
    if ($objectFormat) { $null = Format-Objects @([pscustomobject]@{ Name = 'a'; Sizes = 1, 2 }) }
    (Open-Input '' 0).Dispose()
    $null = Test-Stale
    Add-Arguments ([Management.Automation.Runspaces.Command]::new('a')) @(Join-Lists '-a', 'b' '')
}

Send-Line 'ready'
$run = Receive-Run
$code = Invoke-Script $run.Words
$runspace.Dispose()
[Environment]::Exit($code)
