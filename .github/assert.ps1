# Waits for a test to hold, and otherwise throws.
function Assert-That([string] $Claim, [scriptblock] $Test, [int] $Seconds = 10) {
    $deadline = (Get-Date).AddSeconds($Seconds)
    while (-not (& $Test)) {
        if ((Get-Date) -gt $deadline) { throw "not so: $Claim" }
        Start-Sleep -Milliseconds 200
    }
    Write-Output "ok: $Claim"
}
