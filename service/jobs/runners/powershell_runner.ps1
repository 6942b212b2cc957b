# Runs one script afresh for each request, in a PowerShell that stays alive. For 5.1 and 7.
#
# The server sends this text to "powershell -Command", and then speaks the protocol in docs/warm-jobs.md.
# A run must give what "powershell -File" gives. Scripts run in a runspace of their own, which
# shares the real console host, so their output takes the same way out.

$ErrorActionPreference = 'Stop'
$onWindows = [IO.Path]::DirectorySeparatorChar -eq '\'
$utf8 = [Text.UTF8Encoding]::new($false)
$private = [Reflection.BindingFlags] 'Instance, Public, NonPublic'
$startFolder = [Environment]::CurrentDirectory
$scriptPath = [IO.Path]::GetFullPath($env:TIDEPOOL_SCRIPT)
$scriptFolder = [IO.DirectoryInfo] [IO.Path]::GetDirectoryName($scriptPath)
$env:TIDEPOOL_SCRIPT = $null

# Declared by hand, since Add-Type would start a compiler.
$native = & {
    $assembly = [Reflection.Emit.AssemblyBuilder]::DefineDynamicAssembly(
        [Reflection.AssemblyName] 'TidepoolRunner', 'Run')
    $type = $assembly.DefineDynamicModule('TidepoolRunner').DefineType('TidepoolNative', 'Public')
    function Add-Import($Library, $Name, [type] $Result, [type[]] $Parameters) {
        $type.DefinePInvokeMethod($Name, $Library, 'Public, Static, PinvokeImpl', 'Standard',
            $Result, $Parameters, 'Winapi', 'Ansi').SetImplementationFlags('PreserveSig')
    }
    if ($onWindows) {
        Add-Import kernel32 GetStdHandle ([IntPtr]) @([int])
        Add-Import kernel32 SetStdHandle ([int]) @([int], [IntPtr])
        Add-Import kernel32 SetHandleInformation ([int]) @([IntPtr], [int], [int])
    }
    else {
        Add-Import libc fcntl ([int]) @([int], [int], [int])
        Add-Import libc dup2 ([int]) @([int], [int])
    }
    $type.CreateType()
}

# Standard input is the channel. Neither the script nor a program that it starts may have it.
if ($onWindows) {
    $handle = $native::GetStdHandle(-10)
    $null = $native::SetHandleInformation($handle, 1, 0)
}
else {
    $handle = [IntPtr] $native::fcntl(0, 1030, 200)  # F_DUPFD_CLOEXEC
}
$channel = [IO.FileStream]::new(
    [Microsoft.Win32.SafeHandles.SafeFileHandle]::new($handle, $false), 'ReadWrite', 1)
$requests = [IO.BinaryReader]::new($channel)

function Send-Line([string] $Line) {
    $bytes = $utf8.GetBytes("$Line`n")
    $channel.Write($bytes, 0, $bytes.Length)
}

function Read-Line {
    $line = ''
    while (($byte = $channel.ReadByte()) -gt 10) { $line += [char] $byte }
    $line
}

function Read-Strings([int] $Size) {
    $strings = $utf8.GetString($requests.ReadBytes($Size)).Split([char] 0)
    for ($i = 0; $i -lt $strings.Length - 1; $i++) { $strings[$i] }
}

# The input waits in a file that has no name.
function Open-Input([byte[]] $Bytes) {
    $path = [IO.Path]::GetTempFileName()
    if ($Bytes) { [IO.File]::WriteAllBytes($path, $Bytes) }
    $file = [IO.FileStream]::new($path, 'Open', 'Read', 'Read, Delete, Inheritable')
    [IO.File]::Delete($path)
    $handle = $file.SafeFileHandle.DangerousGetHandle()
    $null = if ($onWindows) { $native::SetStdHandle(-10, $handle) } else { $native::dup2([int] $handle, 0) }
    [Console]::SetIn([IO.StreamReader]::new($file, $inputEncoding, $false))
    $file
}

# -File takes each word as it is, but for those that begin with a dash.
function Add-Arguments($Command, [string[]] $Words) {
    for ($i = 0; $i -lt $Words.Length; $i++) {
        $word = $Words[$i]
        $name, $value = $word.Split([char[]] ':', 2)
        if ($word -notmatch '^[-\u2013-\u2015][\s\S]') { $Command.Parameters.Add([NullString]::Value, $word) }
        elseif ($null -eq $value) { $Command.Parameters.Add($name) }
        elseif ($value -eq '') { if (++$i -lt $Words.Length) { $Command.Parameters.Add($name, $Words[$i]) } }
        elseif ($isCore -and $value -match '^\$?(true|false)\z') { $Command.Parameters.Add($name, $Matches[1] -eq 'true') }
        else { $Command.Parameters.Add($name, $value) }
    }
}

# Types that a script has compiled cannot be replaced, so an edit needs a new process.
function Get-Stamp {
    $stamp = [IO.File]::GetLastWriteTimeUtc($scriptPath).Ticks
    foreach ($pattern in '*.ps*1', '*.cs', '*.dll') {
        foreach ($file in $scriptFolder.GetFiles($pattern)) {
            $stamp = $stamp -bxor ($file.LastWriteTimeUtc.Ticks + $file.Length)
        }
    }
    $stamp
}

function Invoke-InRunspace([string] $Code, [object[]] $Arguments) {
    $pipeline = $runspace.CreatePipeline()
    $command = [Management.Automation.Runspaces.Command]::new($Code, $true, $false)
    foreach ($argument in $Arguments) { $command.Parameters.Add([NullString]::Value, $argument) }
    $pipeline.Commands.Add($command)
    try { $pipeline.Invoke() } finally { $pipeline.Dispose() }
}

function Get-Definitions {
    $provider = $runspace.SessionStateProxy.InvokeProvider
    $provider.ChildItem.Get([string[]] ('function:', 'alias:'), $false, $true, $true)
}

function Open-Runspace {
    $state = [Management.Automation.Runspaces.InitialSessionState]::CreateDefault2()
    $script:runspace = [runspacefactory]::CreateRunspace($Host, $state)
    $runspace.ThreadOptions = 'ReuseThread'
    if ($onWindows) { $runspace.ApartmentState = [Threading.Thread]::CurrentThread.GetApartmentState() }
    $runspace.Open()
    $script:context = [runspace].GetProperty('ExecutionContext', $private).GetValue($runspace)
    $script:globals = $context
    foreach ($name in 'EngineSessionState', 'GlobalScope', 'Variables') {
        $script:globals = $globals.GetType().GetProperty($name, $private).GetValue($globals)
    }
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
    if ([Console]::InputEncoding -ne $inputEncoding) { [Console]::InputEncoding = $inputEncoding }
    if ([Console]::Out -ne $output -or [Console]::Error -ne $errorOutput) {
        # Setting the encoding makes new writers, unless .NET remembers a SetOut or a SetError.
        foreach ($field in [Console].GetFields('Static, NonPublic')) {
            if ($field.Name -like '*TextWriterRedirected') { $field.SetValue($null, $false) }
        }
        [Console]::OutputEncoding = $outputEncoding
        $script:output, $script:errorOutput = [Console]::Out, [Console]::Error
    }
    foreach ($field in $hostWriters) { $field.SetValue($consoleHost, $null) }
    if ($rendering) { $PSStyle.OutputRendering = $rendering }
}

function Invoke-Script([string[]] $Words) {
    $runspace.SessionStateProxy.SetVariable('PROFILE', $PROFILE)
    $exitReachesHost.SetValue($context, $true)
    $hostExitCode.SetValue($consoleHost, 0)
    $pipeline = $runspace.CreatePipeline()
    try {
        $command = [Management.Automation.Runspaces.Command]::new($scriptPath, $false, $false)
        Add-Arguments $command $Words
        $command.MergeMyResults('Error', 'Output')
        $pipeline.Commands.Add($command)
        $pipeline.Commands.Add('Out-Default')
        if ($readsInput) {
            while ($null -ne ($line = [Console]::In.ReadLine())) { $null = $pipeline.Input.Write($line) }
        }
        $null = $pipeline.Invoke()
        $hostExitCode.GetValue($consoleHost)
    }
    catch {
        $fault = $pipeline.PipelineStateInfo.Reason
        if ($null -eq $fault) { throw }
        if ($fault -is [Management.Automation.IContainsErrorRecord]) { $fault = $fault.ErrorRecord }
        $text = Invoke-InRunspace 'Microsoft.PowerShell.Utility\Out-String -InputObject $args[0]' $fault
        $Host.UI.WriteErrorLine("$text".Trim())
        1
    }
    finally { $pipeline.Dispose() }
}

# The private parts of PowerShell that -File itself uses, for "exit", output and $input.
$consoleHost = $Host.GetType().GetProperty('ExternalHost', $private).GetValue($Host)
$hostExitCode = $consoleHost.GetType().GetFields($private).Where{ $_.Name -like '*exitCodeFromRunspace' }[0]
# These keep the encoding that was in force at the first line of output.
$hostWriters = $consoleHost.GetType().GetFields($private).Where{ $_.Name -like '*Serializer' }
$engine = [psobject].Assembly
$exitReachesHost = $engine.GetType('System.Management.Automation.ExecutionContext').GetProperty(
    'ScriptCommandProcessorShouldRethrowExit', $private)
$stamp = Get-Stamp
$readsInput = $engine.GetType('System.Management.Automation.Language.AstSearcher').GetMethod(
    'IsUsingDollarInput', [Reflection.BindingFlags] 'Static, NonPublic').Invoke($null,
    @([Management.Automation.Language.Parser]::ParseFile($scriptPath, [ref] $null, [ref] $null)))

# A class's static members last as long as PowerShell remembers the compiled script.
$forgetScripts = [scriptblock].GetMethod('ClearScriptBlockCache', [Reflection.BindingFlags] 'Static, NonPublic')
$hasStatics = $scriptFolder.GetFiles('*.ps*1').Where{ [IO.File]::ReadAllText($_.FullName) -match '\bstatic\s' }

$isCore = $PSVersionTable.PSVersion.Major -gt 5
$rendering = if ($PSStyle) { "$($PSStyle.OutputRendering)" }
$cultures = [cultureinfo]::CurrentCulture, [cultureinfo]::CurrentUICulture
$inputEncoding, $outputEncoding = [Console]::InputEncoding, [Console]::OutputEncoding
$script:output, $script:errorOutput = [Console]::Out, [Console]::Error
$folders = "$PSHOME$([IO.Path]::PathSeparator)$env:PSModulePath".Split([IO.Path]::PathSeparator) -ne ''
$installed = '^(' + ($folders.ForEach{ [regex]::Escape($_) } -join '|') + ')'
if ($onWindows) { $installed += '|^' + [regex]::Escape("$env:windir\") }
Open-Runspace
$null = Reset-Runspace
$environment = [Environment]::GetEnvironmentVariables()
$runspaces = @(Get-Runspace).Count

Send-Line 'ready'
while ($request = Read-Line) {
    $null, $argumentBytes, $variableBytes, $inputBytes = $request.Split(' ')
    $words = @(Read-Strings $argumentBytes)
    $variables = @(Read-Strings $variableBytes)
    $file = Open-Input $requests.ReadBytes($inputBytes)
    if ((Get-Stamp) -ne $stamp) {
        Send-Line 'stale'
        break
    }
    foreach ($variable in $variables) {
        $name, $value = $variable.Split([char[]] '=', 2)
        [Environment]::SetEnvironmentVariable($name, $value)
    }
    $code = Invoke-Script $words

    if ($runspace.Events.Subscribers.Count -or $runspace.JobRepository.Jobs.Count -or
        @(Get-Runspace).Count -gt $runspaces) {
        Send-Line 'leaving the script left an event subscriber, a job or a runspace'
        $runspace.Dispose()
        [Environment]::Exit($code)
    }
    [Console]::Out.Flush()
    Send-Line "done $($code -band $(if ($onWindows) { 4294967295 } else { 255 }))"

    $file.Dispose()
    Reset-Process
    if (-not (Reset-Runspace)) {
        $runspace.Dispose()
        Open-Runspace
    }
}
[Environment]::Exit(0)
