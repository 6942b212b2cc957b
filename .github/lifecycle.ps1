# Takes the MSI through its life on real Windows, checking what Wine accepts without doing.
# Run it elevated, on a machine that can be thrown away.
param([Parameter(Mandatory)] [string] $Msi, [Parameter(Mandatory)] [string] $Upgrade)

$ErrorActionPreference = 'Stop'
. "$PSScriptRoot/assert.ps1"
$exe = "$env:ProgramFiles\tidepool\tidepool.exe"
$data = "$env:ProgramData\tidepool"
$config = "$data\tidepool.json"
$log = "$data\logs\tidepool.log"

function Invoke-Installer([string] $Option, [string] $File, [string[]] $Properties = @(), [int] $Expect = 0) {
    $arguments = @($Option, "`"$(Resolve-Path $File)`"", '/qn', '/l*v+', "`"$PWD\msiexec.log`"") + $Properties
    $code = (Start-Process msiexec $arguments -Wait -PassThru).ExitCode
    if ($code -ne $Expect) { throw "msiexec $Option $File exited with $code" }
}

function Invoke-Tidepool([int] $Expect = 0) {
    & $exe @args
    if ($LASTEXITCODE -ne $Expect) { throw "tidepool $args exited with $LASTEXITCODE" }
}

function Get-Registration { Get-CimInstance Win32_Service -Filter "Name = 'tidepool'" }

function Get-Rule { Get-NetFirewallRule -DisplayName tidepool-tcp-in -ErrorAction Ignore }

function Get-EventText([int] $Id) {
    $filter = @{ LogName = 'Application'; ProviderName = 'tidepool'; Id = $Id }
    (Get-WinEvent -FilterHashtable $filter -MaxEvents 1 -ErrorAction Ignore).Message
}

# All that a command prints when an ordinary user runs it.
function Invoke-AsUser([string] $Command) {
    $output = "$PWD\as-user.txt"
    Start-Process cmd.exe "/s /c `"$Command 2>&1`"" -Credential $user -Wait `
        -WorkingDirectory $env:SystemRoot -RedirectStandardOutput $output
    Get-Content $output -Raw
}

$password = "aA1!$(New-Guid)"
$user = [pscredential]::new('pool-user', (ConvertTo-SecureString $password -AsPlainText -Force))
New-LocalUser $user.UserName -Password $user.Password | Add-LocalGroupMember Users

New-Item -ItemType Directory $data | Out-Null # With ProgramData's open permissions.
'{ "pols": {} }' > site.json
Invoke-Installer /i $Msi "CONFIG=`"$PWD\site.json`"" -Expect 1603
Assert-That 'a bad CONFIG is in the log' { (Get-Content msiexec.log) -match 'did you mean' }
Assert-That 'that install was rolled back' { -not ((Get-Registration) -or (Test-Path $exe)) }
'{ "limits": { "max_pipeline": 99 } }' > site.json
Invoke-Installer /i $Msi "CONFIG=`"$PWD\site.json`""
Assert-That 'CONFIG is installed' { (Get-Content $config) -match 'max_pipeline' }
Invoke-Installer /i $Msi "CONFIG=`"$PWD\site.json`"", OVERWRITE_CONFIG=1 -Expect 1603
Assert-That 'the same MSI says what to run' { (Get-Content msiexec.log) -match 'run: tidepool apply' }
Invoke-Tidepool -Expect 0 apply site.json
Assert-That 'it answers' { (& $exe send ECHO hello) -eq 'hello' }
Assert-That 'it is on PATH' { [Environment]::GetEnvironmentVariable('Path', 'Machine') -match 'tidepool' }
Assert-That 'it has a virtual account' { (Get-Registration).StartName -eq 'NT SERVICE\tidepool' }
Assert-That 'it has one privilege' { @((sc.exe qprivs tidepool) -cmatch 'Se\w+Privilege').Count -eq 1 }
Assert-That 'users cannot read the config' { (Invoke-AsUser "type $config") -match 'denied' }
Assert-That 'users cannot add to the folder' { (Invoke-AsUser "mkdir $data\new") -match 'denied' }
Assert-That 'users can read the log' { (Invoke-AsUser "type $log") -match 'listening' }
Assert-That 'status needs no elevation' { (Invoke-AsUser "`"$exe`" status") -match 'wait ms' }
Assert-That 'stop says that it does' { (Invoke-AsUser "`"$exe`" stop") -match 'elevated prompt' }
Assert-That 'the start is a readable event' { (Get-EventText 1) -match '^tidepool started' }

$password | & $exe install --name second --account $user.UserName --password-stdin
Invoke-Tidepool -Expect 1 start --name second
Assert-That 'the port was held exclusively' { (& $exe status --name second) -match 'cannot listen' }
Invoke-Tidepool -Expect 0 uninstall --name second

'{ "pols": {} }' > $config
Invoke-Tidepool -Expect 2 reload
Assert-That 'the bad reload is an event' { (Get-EventText 4) -match 'did you mean' }
'{ "pools": { "default": { "min_workers": 3 } } }' > $config
Assert-That 'saving applies the config' { (Get-Content $log) -match 'min_workers: 2 -> 3' }

Suspend-Service tidepool
Invoke-Tidepool -Expect 1 send PING
Resume-Service tidepool
Invoke-Tidepool -Expect 0 send PING

$crashed = (Get-Registration).ProcessId
Stop-Process -Id $crashed -Force
Assert-That 'it restarts after a crash' -Seconds 60 {
    $now = Get-Registration
    $now.State -eq 'Running' -and $now.ProcessId -ne $crashed
}

Stop-Process -Id (Get-Registration).ProcessId -Force  # The second restart is due in 15 s.
Assert-That 'it has crashed again' { (Get-Registration).State -eq 'Stopped' }
Invoke-Tidepool -Expect 0 stop
Start-Sleep 20
Assert-That 'a queued restart leaves it stopped' { (Get-Registration).State -eq 'Stopped' }
Invoke-Tidepool -Expect 0 start

$open = [Net.Sockets.TcpClient]::new('127.0.0.1', 7008)
Invoke-Tidepool -Expect 0 stop
$took = Measure-Command { Invoke-Tidepool -Expect 0 start }
Write-Output "a restart beside an old connection took $($took.TotalSeconds) s"
$open.Dispose()

Assert-That 'timers are fine under load' {
    (& $exe bench --connections 1 --seconds 2 --json 'SLEEP 1' | ConvertFrom-Json).p50_ms -lt 5
}
Assert-That 'a refusal on loopback is quick' {
    (Measure-Command { & $exe send --to localhost:1 PING }).TotalSeconds -lt 1
}

$saved = Get-Content $config -Raw
& "$PSScriptRoot/features.ps1" $exe $config (Get-Command python).Source
$saved > $config
Invoke-Tidepool -Expect 0 reload

Invoke-Tidepool -Expect 0 firewall on
sc.exe config tidepool obj= 'NT AUTHORITY\NetworkService'
Invoke-Installer /i $Upgrade
Assert-That 'the upgrade kept the account' { (Get-Registration).StartName -match 'NetworkService' }
Invoke-Tidepool -Expect 0 send PING
Assert-That 'the upgrade kept the config' { (Get-Content $config) -match '"min_workers": 3' }
Assert-That 'the upgrade kept the firewall rule' { @(Get-Rule).Count -eq 1 }

Invoke-Installer /x $Upgrade
Assert-That 'the service, program and rule are gone' {
    -not ((Get-Registration) -or (Test-Path $exe) -or (Get-Rule))
}
Assert-That 'the config and log remain' { (Test-Path $config) -and (Test-Path $log) }
