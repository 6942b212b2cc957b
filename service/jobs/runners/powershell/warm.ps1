# Runs the script again and again, and puts back what each run changed, as far as it knows of it.

function Get-Definitions {
    $provider = $runspace.SessionStateProxy.InvokeProvider
    $provider.ChildItem.Get([string[]] ('function:', 'alias:'), $false, $true, $true)
}

# Opens a runspace, and notes how each run should find it.
function Initialize-Runspace {
    $folders = "$PSHOME$([IO.Path]::PathSeparator)$env:PSModulePath".Split([IO.Path]::PathSeparator) -ne ''
    if ($onWindows) { $folders += "$env:windir\" }
    $preloaded = @(Open-Runspace)
    if ($preloaded) { $folders += @(Invoke-InRunspace 'Get-Module').Path }
    $script:installed = '^(' + ($folders.ForEach{ [regex]::Escape($_) } -join '|') + ')'
    $script:globals = Get-Private (Get-Private (Get-Private $context EngineSessionState) GlobalScope) Variables
    $script:lastStatus = $globals['?']
    $script:builtIn = @{}
    foreach ($one in Get-Definitions) { $builtIn[$one.PSPath] = $one.Definition }
    $script:drives = $runspace.SessionStateProxy.Drive.GetAll().Name
}

# What only the runspace's own thread can put back. A module that is not installed is the script's.
$tidy = @'
Microsoft.PowerShell.Core\Set-StrictMode -Off
[Threading.Thread]::CurrentThread.CurrentCulture = $args[0]
[Threading.Thread]::CurrentThread.CurrentUICulture = $args[1]
while ($ExecutionContext.SessionState.Path.LocationStack('').Count) {
    try { $null = $ExecutionContext.SessionState.Path.PopLocation('') } catch { continue }
}
$null = $ExecutionContext.SessionState.Path.SetLocation([WildcardPattern]::Escape($args[2]))
foreach ($module in Microsoft.PowerShell.Core\Get-Module) {
    if ($module.Path -notmatch $args[3]) { Microsoft.PowerShell.Core\Remove-Module $module -Force }
}
foreach ($drive in $ExecutionContext.SessionState.Drive.GetAll()) {
    if ($drive.Name -notin $args[4] -and $drive.Provider.Name -in 'FileSystem', 'Registry') {
        $ExecutionContext.SessionState.Drive.Remove($drive.Name, $true, 'global')
    }
}
'@

# Keeps installed modules. False if the script has changed one of PowerShell's own definitions.
function Reset-Runspace {
    $runspace.ResetRunspaceState()
    $globals['?'] = $lastStatus  # The reset puts a constant in its place.
    if ($hasStatics) { $null = $forgetScripts.Invoke($null, $null) }
    $null = Invoke-InRunspace $tidy ($cultures + $startFolder + $installed + (, $drives))
    $unchanged = 0
    foreach ($one in Get-Definitions) {
        $known = $builtIn[$one.PSPath]
        if ($null -ne $known) { if ($known -ceq $one.Definition) { $unchanged++ } }
        elseif ($null -eq $one.Module -or $one.Module.Path -notmatch $installed) {
            $runspace.SessionStateProxy.InvokeProvider.Item.Remove([string[]] $one.PSPath, $false, $true, $true)
        }
    }
    foreach ($name in 'module', 'drive', 'Matches') { $runspace.SessionStateProxy.PSVariable.Remove($name) }
    $unchanged -eq $builtIn.Count
}

function Reset-Process {
    [Environment]::CurrentDirectory = $startFolder
    $now = [Environment]::GetEnvironmentVariables()
    foreach ($name in $now.Keys) {
        if (-not $environment.Contains($name)) { [Environment]::SetEnvironmentVariable($name, [NullString]::Value) }
    }
    foreach ($name in $environment.Keys) {
        if ($now[$name] -cne $environment[$name]) { [Environment]::SetEnvironmentVariable($name, $environment[$name]) }
    }
    Reset-Console
    if ($rendering) { $PSStyle.OutputRendering = $rendering }
}

# Only types outlast a reset, so new files need stamps only when a run has loaded an assembly.
function Update-Stamps([datetime] $Since) {
    $count = [AppDomain]::CurrentDomain.GetAssemblies().Length
    if ($count -eq $assemblies) { return }
    $script:assemblies = $count
    foreach ($file in Add-Stamps) {
        $written = $file.LastWriteTimeUtc
        if ($written -ge $Since -and $written -le [datetime]::UtcNow) { $stamps[$file.FullName] = 'edited while in use' }
        if ($file.Extension -like '.ps*1' -and (Test-Statics $file.FullName)) { $script:hasStatics = $true }
    }
}

# A class's static members last as long as PowerShell remembers the compiled script.
function Test-Statics([string] $Path) {
    try { [IO.File]::ReadAllText($Path) -match '\bstatic\s' } catch { $false }
}

# What the run has left that would meet the next one, if anything.
function Get-Leftover {
    if ($runspace.Events.Subscribers.Count) { 'an event subscriber' }
    elseif (Invoke-InRunspace 'Microsoft.PowerShell.Core\Get-Job') { 'a job' }
    elseif (@(Get-Runspace).Count -gt $runspaces) { 'a runspace' }
    # Any child (WEXITED | WNOHANG | WNOWAIT). On Windows the server counts them.
    elseif (-not $onWindows -and $native::waitid(0, 0, [byte[]]::new(128), 0x1000005) -eq 0) { 'a process' }
}

# A daemon that a run starts stays a child of this process, where it can be seen.
if (-not $onWindows) { $null = $native::prctl(36, 1, 0, 0, 0) }  # PR_SET_CHILD_SUBREAPER

$forgetScripts = [scriptblock].GetMethod('ClearScriptBlockCache', [Reflection.BindingFlags] 'Static, NonPublic')
$script:hasStatics = Test-Statics $scriptPath
$rendering = if ($PSStyle) { "$($PSStyle.OutputRendering)" }
$cultures = [cultureinfo]::CurrentCulture, [cultureinfo]::CurrentUICulture
Update-Stamps ([datetime]::MaxValue)
Initialize-Runspace
$null = Reset-Runspace
$environment = [Environment]::GetEnvironmentVariables()
$runspaces = @(Get-Runspace).Count

Send-Line 'ready'
while ($true) {
    $run = Receive-Run
    $began = [datetime]::UtcNow
    $code = Invoke-Script $scriptPath $run.Words
    if ($leftover = Get-Leftover) {
        Send-Line "leaving the script left $leftover behind"
        $runspace.Dispose()
        [Environment]::Exit($code)
    }
    Complete-Run $run $code

    Update-Stamps $began
    Reset-Process
    if (-not (Reset-Runspace)) {
        $runspace.Dispose()
        Initialize-Runspace
    }
}
