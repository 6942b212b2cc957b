<#
.SYNOPSIS
Counts the running processes of each name, and the memory that they use.

.PARAMETER Name
The names to look for, such as tidepool.
#>
param([Parameter(Mandatory)] [string[]] $Name)

$ErrorActionPreference = 'Stop'
$running = Get-Process
foreach ($wanted in $Name) {
    $found = @($running | Where-Object ProcessName -EQ $wanted)
    $bytes = ($found | Measure-Object WorkingSet64 -Sum).Sum
    [pscustomobject]@{ name = $wanted; count = $found.Count; megabytes = [int] ($bytes / 1MB) }
}
