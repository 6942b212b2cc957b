# What the server sends to "powershell -Command", for 5.1 and 7. It speaks the protocol in
# docs/warm-jobs.md. This file has what every mode needs, and the folder powershell has the rest.
#
# A run must give what "powershell -File" gives. Scripts run in a runspace of their own, which
# shares the real console host, so their output takes the same way out.

$parts = @{}  # The build puts the parts here.

$ErrorActionPreference = 'Stop'
$onWindows = [IO.Path]::DirectorySeparatorChar -eq '\'
$isCore = $PSVersionTable.PSVersion.Major -gt 5
$utf8 = [Text.UTF8Encoding]::new($false)
$private = [Reflection.BindingFlags] 'Instance, Public, NonPublic'

function Pop-Variable([string] $Name) {
    [Environment]::GetEnvironmentVariable($Name)
    [Environment]::SetEnvironmentVariable($Name, [NullString]::Value)
}

$scriptPath = [IO.Path]::GetFullPath((Pop-Variable TIDEPOOL_SCRIPT))
$scriptFolder = [IO.Path]::GetDirectoryName($scriptPath)
$isFresh = (Pop-Variable TIDEPOOL_RUNNER_MODE) -eq 'fresh'
$isAwaited = [bool] (Pop-Variable TIDEPOOL_RUNNER_AT_ONCE)
$objectFormat = Pop-Variable TIDEPOOL_RUNNER_OBJECTS
$preloads = "$(Pop-Variable TIDEPOOL_RUNNER_PRELOAD)".Split(',') -ne ''
$startFolder = [Environment]::CurrentDirectory
# The same with its symbolic links kept, so that a link pointed elsewhere can be noticed.
$homeFolder = if ($env:PWD -and -not $onWindows) { $env:PWD } else { $startFolder }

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
        Add-Import kernel32 PeekNamedPipe ([int]) @([IntPtr], [IntPtr], [int], [IntPtr], [int[]], [IntPtr])
    }
    else {
        Add-Import libc fcntl ([int]) @([int], [int], [int])
        Add-Import libc dup2 ([int]) @([int], [int])
        Add-Import libc poll ([int]) @([int[]], [long], [int])
        Add-Import libc prctl ([int]) @([int], [long], [long], [long], [long])
        Add-Import libc waitid ([int]) @([int], [int], [byte[]], [int])
    }
    $type.CreateType()
}

# Takes standard input (0) or output (1) away from the script and the programs that it starts.
function Open-Privately([int] $Number, [IO.FileAccess] $Access) {
    if ($onWindows) {
        $handle = $native::GetStdHandle(-10 - $Number)
        $null = $native::SetHandleInformation($handle, 1, 0)
    }
    else {
        $handle = [IntPtr] $native::fcntl($Number, 1030, 200)  # F_DUPFD_CLOEXEC
    }
    [IO.FileStream]::new([Microsoft.Win32.SafeHandles.SafeFileHandle]::new($handle, $false), $Access, 1)
}

$channel = Open-Privately 0 ReadWrite
$requests = [IO.BinaryReader]::new($channel)

# With "objects", only they reach standard output. All else that is printed goes to standard error.
if ($objectFormat) {
    $body = Open-Privately 1 Write
    $null = if ($onWindows) { $native::SetStdHandle(-11, $native::GetStdHandle(-12)) } else { $native::dup2(2, 1) }
    [Console]::SetOut([Console]::Error)
}

function Send-Line([string] $Line) {
    $bytes = $utf8.GetBytes("$Line`n")
    $channel.Write($bytes, 0, $bytes.Length)
}

function Read-Line {
    $line = ''
    while (($byte = $channel.ReadByte()) -gt 10) { $line += [char] $byte }
    $line
}

function Read-Text([int] $Size) { $utf8.GetString($requests.ReadBytes($Size)) }

function Read-Strings([int] $Size) {
    $strings = (Read-Text $Size).Split([char] 0)
    for ($i = 0; $i -lt $strings.Length - 1; $i++) { $strings[$i] }
}

# Input from the channel is copied, a piece at a time, to a file that then loses its name.
function Open-Input([string] $Path, [long] $Size) {
    if ($Path) { $file = [IO.FileStream]::new($Path, 'Open', 'Read', 'ReadWrite, Delete, Inheritable') }
    else {
        $Path = [IO.Path]::GetTempFileName()
        $writer = [IO.FileStream]::new($Path, 'Open', 'Write', 'ReadWrite, Delete')
        $file = [IO.FileStream]::new($Path, 'Open', 'Read', 'ReadWrite, Delete, Inheritable')
        [IO.File]::Delete($Path)
        $piece = [byte[]]::new([Math]::Min($Size, 65536L))
        for (; $Size; $Size -= $count) {
            $count = $channel.Read($piece, 0, [Math]::Min($Size, 65536L))
            if (-not $count) { [Environment]::Exit(1) }  # Half of a request must not be run.
            $writer.Write($piece, 0, $count)
        }
        $writer.Dispose()
    }
    $handle = $file.SafeFileHandle.DangerousGetHandle()
    $null = if ($onWindows) { $native::SetStdHandle(-10, $handle) } else { $native::dup2([int] $handle, 0) }
    [Console]::SetIn([IO.StreamReader]::new($file, $inputEncoding, $false))
    $file
}

# Each list becomes one word, which is an array. $Lists has FIRST:COUNT for each.
function Join-Lists([string[]] $Words, [string] $Lists) {
    $counts = @{}
    foreach ($list in $Lists.Split(' ') -ne '') {
        $first, $count = [int[]] $list.Split(':')
        $counts[$first] = $count
    }
    for ($i = 0; $i -lt $Words.Length; $i += [Math]::Max([int] $counts[$i], 1)) {
        if ($counts[$i]) { , [string[]] $Words[$i..($i + $counts[$i] - 1)] } else { $Words[$i] }
    }
}

# Exits if the server has gone, or if this process is out of date.
function Receive-Run {
    $head = Read-Line
    if (-not $head) { [Environment]::Exit(0) }
    $null, $wordsSize, $variablesSize, $inputSize, $listsSize, $folderSize, $fileSize =
        "$head 0 0 0".Split(' ')[0..6]
    $words, $variables = @(Read-Strings $wordsSize), @(Read-Strings $variablesSize)
    $run = @{ Words = @(Join-Lists $words (Read-Text $listsSize)); Folder = Read-Text $folderSize }
    $run.Input = Open-Input (Read-Text $fileSize) $inputSize
    if (Test-Stale) {
        $run.Input.Dispose()
        Send-Line 'stale'
        [Environment]::Exit(0)
    }
    if ($run.Folder) {
        [Environment]::CurrentDirectory = $run.Folder
        $null = $runspace.SessionStateProxy.Path.SetLocation([WildcardPattern]::Escape($run.Folder))
        if (-not $onWindows) { $variables += "PWD=$($run.Folder)" }
    }
    foreach ($variable in $variables) {
        $name, $value = $variable.Split([char[]] '=', 2)
        [Environment]::SetEnvironmentVariable($name, $value)
    }
    $run
}

# The server may delete the run's input and folder once it has heard this.
function Complete-Run($Run, [int] $Code) {
    [Console]::Out.Flush()
    $Run.Input.Dispose()
    if ($onWindows) { [Environment]::CurrentDirectory = $startFolder }
    Send-Line "done $($Code -band $(if ($onWindows) { 4294967295 } else { 255 }))"
}

# Types that a script has compiled or loaded cannot be replaced, so an edit needs a new process.
$stamps = [Collections.Generic.Dictionary[string, string]]::new()

function Get-Stamp([IO.FileInfo] $File) { "$($File.LastWriteTimeUtc.Ticks) $($File.Length)" }

# Stamps the code in the script's folder and below it, nearest first, and gives the new files.
function Add-Stamps {
    $folders = [Collections.Generic.List[IO.DirectoryInfo]] @([IO.DirectoryInfo] $scriptFolder)
    for ($i = 0; $i -lt $folders.Count -and $i -lt 500; $i++) {
        try {
            foreach ($pattern in '*.ps*1', '*.cs', '*.dll') {
                foreach ($file in $folders[$i].GetFiles($pattern)) {
                    if ($stamps.ContainsKey($file.FullName)) { continue }
                    $stamps[$file.FullName] = Get-Stamp $file
                    $file
                }
            }
            foreach ($folder in $folders[$i].GetDirectories()) {
                if (-not $folder.Name.StartsWith('.')) { $folders.Add($folder) }
            }
        }
        catch [IO.IOException], [UnauthorizedAccessException] { continue }  # Nor can the script read it.
    }
}

function Test-Stale {
    $folder = [Environment]::CurrentDirectory
    try { [Environment]::CurrentDirectory = $homeFolder } catch { return $true }
    if ([Environment]::CurrentDirectory -cne $startFolder) { return $true }
    [Environment]::CurrentDirectory = $folder
    foreach ($stamp in $stamps.GetEnumerator()) {
        if ((Get-Stamp $stamp.Key) -ne $stamp.Value) { return $true }
    }
    $false
}

# -File takes each word as it is, but for those that begin with a dash.
function Add-Arguments($Command, [object[]] $Words) {
    for ($i = 0; $i -lt $Words.Length; $i++) {
        $word = $Words[$i].psobject.BaseObject
        if ($word -is [array] -or $word -notmatch '^[-\u2013-\u2015][\s\S]') {
            $Command.Parameters.Add([NullString]::Value, $word)
            continue
        }
        $name, $value = $word.Split([char[]] ':', 2)
        if ($null -eq $value) { $Command.Parameters.Add($name) }
        elseif ($value -eq '') {
            if (++$i -lt $Words.Length) { $Command.Parameters.Add($name, $Words[$i].psobject.BaseObject) }
        }
        elseif ($isCore -and $value -match '^\$?(true|false)\z') { $Command.Parameters.Add($name, $Matches[1] -eq 'true') }
        else { $Command.Parameters.Add($name, $value) }
    }
}

function Invoke-InRunspace([string] $Code, [object[]] $Arguments) {
    $pipeline = $runspace.CreatePipeline()
    $command = [Management.Automation.Runspaces.Command]::new($Code, $true, $false)
    foreach ($argument in $Arguments) { $command.Parameters.Add([NullString]::Value, $argument) }
    $pipeline.Commands.Add($command)
    try { $pipeline.Invoke() } finally { $pipeline.Dispose() }
}

# Opens $runspace, and gives the modules of "preload". Each is beside the script, or else installed.
function Open-Runspace {
    $state = [Management.Automation.Runspaces.InitialSessionState]::CreateDefault2()
    $script:runspace = [runspacefactory]::CreateRunspace($Host, $state)
    $runspace.ThreadOptions = 'ReuseThread'
    if ($onWindows) { $runspace.ApartmentState = [Threading.Thread]::CurrentThread.GetApartmentState() }
    $runspace.Open()
    $script:context = Get-Private $runspace ExecutionContext
    foreach ($name in $preloads) {
        $own = [IO.Path]::Combine($scriptFolder, $name)
        $places = @("$own.psd1", "$own.psm1").Where{ [IO.File]::Exists($_) } +
            @($own).Where{ [IO.Directory]::Exists($_) } + $name
        try { $modules = Invoke-InRunspace 'Import-Module $args[0] -PassThru -ErrorAction Stop' $places[0] }
        catch {
            [Console]::Error.WriteLine($_.Exception.GetBaseException().Message)
            Send-Line "leaving the preload $name failed"
            [Environment]::Exit(1)
        }
        foreach ($module in $modules) {
            if (-not $stamps.ContainsKey($module.Path)) { $stamps[$module.Path] = Get-Stamp $module.Path }
            $module
        }
    }
}

function Get-Private($Object, [string] $Name) {
    , $Object.GetType().GetProperty($Name, $private).GetValue($Object)
}

function Write-Fault($Fault) {
    if ($Fault -is [Management.Automation.IContainsErrorRecord]) { $Fault = $Fault.ErrorRecord }
    $text = Invoke-InRunspace 'Microsoft.PowerShell.Utility\Out-String -InputObject $args[0]' $Fault
    $Host.UI.WriteErrorLine("$text".Trim())
}

# Runs the pipeline to its end. Ctrl+C stops only the runner's own, which passes it on from here.
function Wait-Pipeline($Pipeline, $Objects) {
    try {
        $Pipeline.InvokeAsync()
        if ($readsInput) {
            try { while ($null -ne ($line = [Console]::In.ReadLine())) { $null = $Pipeline.Input.Write($line) } }
            catch [Management.Automation.Runspaces.PipelineClosedException] { $null = $_ }
        }
        $Pipeline.Input.Close()
        $finished = Get-Private $Pipeline PipelineFinishedEvent
        do {
            $isOver = $finished.WaitOne(50)
            foreach ($fault in $Pipeline.Error.NonBlockingRead()) { $Host.UI.WriteErrorLine("$fault") }
        } until ($isOver)
        $Objects.AddRange($Pipeline.Output.NonBlockingRead())
    }
    finally {
        if (-not $isOver) {
            $Pipeline.Stop()
            $runspace.Dispose()
            [Environment]::Exit($(if ($onWindows) { -1073741510 } else { 130 }))  # As after Ctrl+C.
        }
    }
}

# Runs a file, or else text, and gives the exit code.
function Invoke-Script([string] $Script, [object[]] $Words, [switch] $IsText) {
    $runspace.SessionStateProxy.SetVariable('PROFILE', $PROFILE)
    $exitReachesHost.SetValue($context, $true)
    $hostExitCode.SetValue($consoleHost, 0)
    $pipeline = $runspace.CreatePipeline()
    $command = [Management.Automation.Runspaces.Command]::new($Script, $IsText, $IsText)
    Add-Arguments $command $Words
    $pipeline.Commands.Add($command)
    if (-not $objectFormat) {
        $command.MergeMyResults('Error', 'Output')
        $pipeline.Commands.Add('Out-Default')
    }
    $objects, $isOver = [Collections.Generic.List[psobject]]::new(), $false
    Wait-Pipeline $pipeline $objects
    $code, $fault = $hostExitCode.GetValue($consoleHost), $pipeline.PipelineStateInfo.Reason
    $pipeline.Dispose()
    $exitReachesHost.SetValue($context, $false)
    if ($fault) {
        Write-Fault $fault
        $code = 1
    }
    if ($objectFormat) {
        try {
            $bytes = $utf8.GetBytes("$(Format-Objects $objects)")
            $body.Write($bytes, 0, $bytes.Length)
        }
        catch {
            $Host.UI.WriteErrorLine($_.Exception.GetBaseException().Message)
            $code = 1
        }
    }
    # PowerShell ends transcripts only when its last runspace closes.
    for ($open = (Get-Private (Get-Private $runspace TranscriptionData) Transcripts).Count; $open; $open--) {
        $null = Invoke-InRunspace 'Microsoft.PowerShell.Host\Stop-Transcript'
    }
    $code
}

# In the script's runspace, where any property that the script added is computed.
function Format-Objects($Objects) {
    Invoke-InRunspace "& {$($parts.objects)} `$args[0] `$args[1]" $Objects, $objectFormat
}

function Reset-Console {
    if ([Console]::InputEncoding -ne $inputEncoding) { [Console]::InputEncoding = $inputEncoding }
    if ([Console]::Out -ne $output -or [Console]::Error -ne $errorOutput) {
        # Setting the encoding makes new writers, unless .NET remembers a SetOut or a SetError.
        foreach ($field in [Console].GetFields('Static, NonPublic')) {
            if ($field.Name -like '*TextWriterRedirected') { $field.SetValue($null, $false) }
        }
        [Console]::OutputEncoding = $outputEncoding
        if ($objectFormat) { [Console]::SetOut([Console]::Error) }
        $script:output, $script:errorOutput = [Console]::Out, [Console]::Error
    }
    foreach ($field in $hostWriters) { $field.SetValue($consoleHost, $null) }
}

# The private parts of PowerShell that -File itself uses, for "exit", output and $input.
$consoleHost = $Host.GetType().GetProperty('ExternalHost', $private).GetValue($Host)
$hostExitCode = $consoleHost.GetType().GetFields($private).Where{ $_.Name -like '*exitCodeFromRunspace' }[0]
# These keep the encoding that was in force at the first line of output.
$hostWriters = $consoleHost.GetType().GetFields($private).Where{ $_.Name -like '*Serializer' }
$engine = [psobject].Assembly
$exitReachesHost = $engine.GetType('System.Management.Automation.ExecutionContext').GetProperty(
    'ScriptCommandProcessorShouldRethrowExit', $private)
$stamps[$scriptPath] = Get-Stamp $scriptPath
$readsInput = $engine.GetType('System.Management.Automation.Language.AstSearcher').GetMethod(
    'IsUsingDollarInput', [Reflection.BindingFlags] 'Static, NonPublic').Invoke($null,
    @([Management.Automation.Language.Parser]::ParseFile($scriptPath, [ref] $null, [ref] $null)))
$inputEncoding, $outputEncoding = [Console]::InputEncoding, [Console]::OutputEncoding
$script:output, $script:errorOutput = [Console]::Out, [Console]::Error

if ($isFresh) { . $parts.fresh } else { . $parts.warm }
