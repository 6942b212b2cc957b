# Uses each feature once, on a running server whose config it rewrites. The samples must be in the
# jobs folder beside that config. It runs under Windows PowerShell 5.1 and PowerShell 7.
param(
    [Parameter(Mandatory)] [string] $Tidepool,
    [Parameter(Mandatory)] [string] $Config,
    [Parameter(Mandatory)] [string] $Python,
    [int] $Port = 7108  # And the next three.
)

$ErrorActionPreference = 'Stop'
. "$PSScriptRoot/assert.ps1"
$folder = Split-Path $Config
$work, $api, $secure, $udp = $Port..($Port + 3)
$shell = (Get-Process -Id $PID).Path
$scratch = New-Item -ItemType Directory (Join-Path ([IO.Path]::GetTempPath()) (New-Guid))

function Invoke-Client { & $Tidepool @args --to "localhost:$work" }

function Test-Listening([int] $Number, [string] $Address = '127.0.0.1') {
    try { [Net.Sockets.TcpClient]::new($Address, $Number).Dispose(); $true } catch { $false }
}

$key = [Security.Cryptography.RSA]::Create(2048)
$request = [Security.Cryptography.X509Certificates.CertificateRequest]::new(
    'CN=localhost', $key, 'SHA256', [Security.Cryptography.RSASignaturePadding]::Pkcs1)
$certificate = $request.CreateSelfSigned((Get-Date).AddDays(-1), (Get-Date).AddDays(1))
[IO.File]::WriteAllBytes("$folder/site.pfx", $certificate.Export('Pfx', 'secret'))
$pem = [Convert]::ToBase64String($certificate.RawData, 'InsertLineBreaks')
[IO.File]::WriteAllText("$scratch/ca.pem", "-----BEGIN CERTIFICATE-----`n$pem`n-----END CERTIFICATE-----`n")

$top = @{
    command = $Python, 'jobs/top_customers.py', '--top', '{top}'
    params  = @{ top = @{ type = 'integer' } }
}
$words = @{
    command = $shell, '-NoProfile', '-NonInteractive', '-ExecutionPolicy', 'Bypass', '-File', 'jobs/word-count.ps1'
}
$settings = @{
    listeners = @(
        @{ protocol = 'work'; address = '127.0.0.1'; port = $work }
        @{ protocol = 'api'; address = '127.0.0.1'; port = $api }
        @{ protocol = 'work'; port = $secure; tls = @{ certificate = 'site.pfx'; password = 'secret' } }
        @{ protocol = 'udp-echo'; address = '127.0.0.1'; port = $udp }
    )
    jobs      = @{
        'cold-top' = $top; top = $top + @{ warm = 'python' }
        'cold-words' = $words; words = $words + @{ warm = 'powershell' }
    }
}
function Save-Config { [IO.File]::WriteAllText($Config, ($settings | ConvertTo-Json -Depth 9)) }
Save-Config
Assert-That 'the config applies' { Test-Listening $work }

$sales = "$folder/jobs/sales.csv"
foreach ($job in 'cold-top', 'top', 'top') {
    Assert-That "$job runs Python" { (Invoke-Client call $job top=1 --file $sales) -eq 'Contoso' }
}
foreach ($job in 'cold-words', 'words', 'words') {
    Assert-That "$job runs PowerShell" { (Invoke-Client call $job --file $sales | ConvertFrom-Json).words -eq 5 }
}
$jobs = (Invoke-Client send STATS | ConvertFrom-Json).jobs
Assert-That 'warm processes are kept' { $jobs.top.processes_started + $jobs.words.processes_started -eq 2 }

$id = Invoke-Client call top top=1 --detach --file $sales
Assert-That 'a detached run is stored' { (Invoke-Client send RESULT $id) -eq 'Contoso' }
Assert-That 'the api runs a job' {
    "$(Invoke-RestMethod "http://127.0.0.1:$api/jobs/top?top=1" -Method Post -InFile $sales)".Trim() -eq 'Contoso'
}
Assert-That 'TLS serves a .pfx' {
    (& $Tidepool send --tls --ca-file "$scratch/ca.pem" --to "localhost:$secure" ECHO hello) -eq 'hello'
}
Assert-That 'UDP echoes' { (& $Tidepool probe 127.0.0.1 $udp --udp --json | ConvertFrom-Json).result -eq 'ok' }

$open = [Net.Sockets.TcpClient]::new('127.0.0.1', $work)
$settings.listeners[0].address = '0.0.0.0'
$settings.listeners[0].allow = @('127.0.0.0/8')
$settings.listeners[0].verbs = 'ECHO', 'SLEEP', 'STATS'
Save-Config
Start-Sleep 2
$open.Dispose()
Assert-That 'a listener moves though it had a connection' -Seconds 300 { Test-Listening $work '127.0.0.2' }
Remove-Item $scratch -Recurse
