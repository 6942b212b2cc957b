# Gives each server the tidepool.json in a folder, with the scripts and other files that it names.
# Run it as an administrator of those servers, which need PowerShell remoting. A server that refuses
# the config keeps its old files, and the others go on. It exits with 1 if any server failed,
# or now has a job that cannot start.
param(
    [Parameter(Mandatory)] [string] $Folder,
    [Parameter(Mandatory)] [AllowEmptyString()] [string[]] $ComputerName,
    [string] $Name = 'tidepool'
)

$ErrorActionPreference = 'Stop'
$source = (Get-Item -LiteralPath (Join-Path $Folder tidepool.json)).DirectoryName

# These three run on the server. The copy may hold secrets, so it waits in the service's data folder,
# which other users cannot read.
$chooseFolder = {
    param($Name)
    $data = (Get-Item -LiteralPath (Join-Path $env:ProgramData $Name) -ErrorAction Stop).FullName
    Join-Path $data "incoming-$(New-Guid)"
}
$apply = {
    param($Name, $Copy)
    $ErrorActionPreference = 'Continue' # Windows PowerShell takes standard error for a failure.
    $program = Get-Command (Join-Path $env:ProgramFiles tidepool/tidepool.exe) -ErrorAction Stop
    $said = & $program apply (Join-Path $Copy tidepool.json) --name $Name 2>&1 | ForEach-Object { "$_" }
    $verdict = if ($LASTEXITCODE -ne 0) {
        'FAILED'
    } elseif ($said -like 'warning: a job cannot start:*') {
        'applied, but A JOB CANNOT START'
    } else {
        'applied'
    }
    [pscustomobject]@{ Verdict = $verdict; Said = $said -join '; ' }
}
$cleanUp = {
    param($Copy)
    if (Test-Path -LiteralPath $Copy) { Remove-Item -LiteralPath $Copy -Recurse -Force }
}

function Send-Config([string] $Server) {
    $session = New-PSSession -ComputerName $Server
    try {
        $copy = Invoke-Command -Session $session -ScriptBlock $chooseFolder -ArgumentList $Name
        try {
            Copy-Item -LiteralPath $source -Destination $copy -Recurse -ToSession $session
            Invoke-Command -Session $session -ScriptBlock $apply -ArgumentList $Name, $copy
        } finally {
            Invoke-Command -Session $session -ScriptBlock $cleanUp -ArgumentList $copy
        }
    } finally {
        Remove-PSSession $session
    }
}

$failed = 0
foreach ($server in @($ComputerName.Trim()) -ne '') {
    try {
        $outcome = Send-Config $server
    } catch {
        $outcome = [pscustomobject]@{ Verdict = 'FAILED'; Said = "$_" }
    }
    if ($outcome.Verdict -ne 'applied') { $failed++ }
    Write-Output "${server}: $($outcome.Verdict): $($outcome.Said)"
}
exit [int]($failed -gt 0)
