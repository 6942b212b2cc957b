# Prints what the script in TIDEPOOL_SCRIPT declares, as the JSON that declaration.cpp reads. The
# script is parsed and never run.
using namespace System.Management.Automation.Language
$ErrorActionPreference = 'Stop'

# What commands and .NET methods do with a path. The words are those of `Use` in declaration.h.
$usesByName = [ordered]@{
    read   = '^(Get-Content|gc|cat|type|Import-(Csv|Clixml|Excel|PowerShellDataFile)|Get-FileHash|' +
    'ReadAll\w+|ReadLines|OpenRead|OpenText|StreamReader|Load)$'
    write  = '^(Set-Content|Add-Content|Out-File|Export-\w+|Tee-Object|Start-Transcript|' +
    '(Write|Append)All\w+|StreamWriter|Save|SaveAs)$'
    folder = '^(Get-ChildItem|gci|dir|ls|Set-Location|cd|Push-Location|GetFiles|GetDirectories)$'
    fill   = '^(mkdir|md|CreateDirectory)$'
    alter  = '^((Remove|Move|Rename|Copy|Invoke|Clear|Set)-Item\w*|rm|del|mv|cp|copy|robocopy|xcopy|' +
    'Set-Acl|Delete|Move|(Expand|Compress)-Archive|Download(File|String))(\.exe)?$'
    path   = '^((Test|Resolve|Split|Join|Convert)-Path|(Get|New)-Item\w*|Get-Acl|Exists|GetFullPath)$'
    code   = '^(Invoke-Expression|iex|Start-Process|Import-Module|Add-Type|cmd|powershell|pwsh|' +
    'Invoke-Sqlcmd|InvokeScript)(\.exe)?$'
}
# Parameters of those commands that take a value, and never a path. No switch belongs here.
$plainParameters = '^(Value|InputObject|Encoding|Delimiter|Header|Title|(Worksheet|Table)Name|TableStyle|' +
'Tail|Head|First|Last|(Total|Read)Count|Depth|Width|Algorithm|(Item|Property)Type|CompressionLevel|' +
'UseQuotes|QuoteFields|(Start|End)(Row|Column)|Password|Credential|(Error|Warning|Information)Action)$'
$kindsByType = [ordered]@{
    integer = '^(u?int(16|32|64)?|u?long|u?short|s?byte)$'
    number  = '^(double|float|single|decimal)$'
    date    = '^(datetime|dateonly)$'
    flag    = '^switch(parameter)?$'
    boolean = '^bool(ean)?$'
    path    = '^(file|directory|filesystem)info$'
    other   = '^(securestring|pscredential|hashtable|scriptblock|ps(custom)?object|xml|pssession)$'
}

function Find-Node([type] $type) { $tree.FindAll({ $args[0] -is $type }.GetNewClosure(), $true) }

function Get-Constant($node) {
    if ($node -is [ExpandableStringExpressionAst]) { return }
    try { if ($node) { $node.SafeGetValue() } } catch [InvalidOperationException] { return }
}

function Get-UseByName([string] $name) {
    $usesByName.Keys | Where-Object { $name -match $usesByName[$_] } | Select-Object -First 1
}

# The name of the parameter whose value an element may be. One such as -Confirm:$false has its own.
function Get-Label([CommandAst] $command, $element) {
    if ($element -is [CommandParameterAst]) { return $element.ParameterName }
    $before = $command.CommandElements[$command.CommandElements.IndexOf($element) - 1]
    if ($before -is [CommandParameterAst] -and -not $before.Argument) { $before.ParameterName } else { '' }
}

# What a command does with one of its elements.
function Get-UseByCommand([CommandAst] $command, $element) {
    if ($command.CommandElements.IndexOf($element) -le 0) { return 'code' }
    $parameter = Get-Label $command $element
    $use = Get-UseByName $command.GetCommandName()
    if ($use -eq 'code') { return $use }
    if ($parameter -match '^(OutFile|DestinationPath)$') { return 'write' }
    if ($parameter -match '^(InFile|Attachments)$') { return 'read' }
    if ($parameter -match '^(ChildPath|Filter|Include)$' -and $use) { return 'part' }
    if ($parameter -match $plainParameters) { return }
    if ($command.Extent.Text -match '^New-Item.*Directory') { return 'fill' }
    # Any other label may be a switch, and the value after it the command's path.
    if ($use) { $use } elseif ($parameter -match 'Path$|File$|Directory$|^Destination$') { 'path' }
}

# $shape is where the value stands in the expression: whole, as the folder at its start, or as a part.
function Get-Use($node, [string] $shape, $seen) {
    $holder = $node.Parent
    $use = $null
    if ($holder -is [AssignmentStatementAst] -or $holder -is [ForEachStatementAst]) {
        $target = if ($holder -is [ForEachStatementAst]) { $holder.Variable } else { $holder.Left }
        if ($target -is [ConvertExpressionAst]) { $target = $target.Child }
        if ($target -is [VariableExpressionAst] -and $target -ne $node) {
            Get-UseOfVariable $target.VariablePath.UserPath $shape $seen
        }
    } elseif ($holder -is [CommandParameterAst]) {
        $use = Get-UseByCommand $holder.Parent $holder
        Get-UseInFunction $holder.Parent $holder $shape $seen
    } elseif ($holder -is [CommandAst]) {
        $use = Get-UseByCommand $holder $node
        $name = $holder.GetCommandName()
        if ($name -eq 'Join-Path') {
            $isFirst = $node -eq @($holder.CommandElements | Where-Object { $_ -isnot [CommandParameterAst] })[1]
            Get-Use $holder $(if ($isFirst -and $shape -ne 'part') { 'folder' } else { 'part' }) $seen
        } elseif ($name -match '^(Resolve|Convert)-Path$') { Get-Use $holder $shape $seen }
        Get-UseInFunction $holder $node $shape $seen
    } elseif ($holder -is [FileRedirectionAst]) {
        $use = 'write'
    } elseif ($holder -is [InvokeMemberExpressionAst] -and $node -ne $holder.Expression) {
        $owner, $method = $holder.Expression.Extent.Text, $holder.Member.Extent.Text
        if ($owner -match 'scriptblock') { $use = 'code' }
        elseif ($node -eq $holder.Arguments[0]) {
            $use = Get-UseByName $(if ($method -eq 'new') { $owner -replace '.*\.|\W' } else { $method })
            if (-not $use -and $owner -match '\bIO\.') { $use = 'path' }
        } elseif ($owner -match '\bIO\.Path') { $use = 'part' }
    } elseif ($holder -is [ExpandableStringExpressionAst]) {
        $rest = $holder.Value -replace ('^' + [regex]::Escape($node.Extent.Text))
        $within = if (-not $rest) { $shape } elseif ($rest -ne $holder.Value -and $rest -match '^[\\/]') { 'folder' } else { 'part' }
        Get-Use $holder $(if ($shape -eq 'part') { $shape } else { $within }) $seen
    } elseif ($holder -is [BinaryExpressionAst]) {
        if ($holder.Operator -in 'Plus', 'Format', 'Ireplace', 'Join') { Get-Use $holder 'part' $seen }
    } elseif ($holder -is [PipelineAst] -and $node -ne $holder.PipelineElements[-1]) {
        $next = $holder.PipelineElements[$holder.PipelineElements.IndexOf($node) + 1]
        $use = Get-UseByName $next.GetCommandName() | Where-Object { $_ -ne 'write' }
        foreach ($item in $next.FindAll({ $args[0].Extent.Text -eq '$_' -and $args[0] -is [VariableExpressionAst] }, $true)) {
            Get-Use $item $shape $seen
        }
    } elseif ($holder -and $holder -isnot [NamedBlockAst] -and $holder -isnot [ParameterAst] -and
        ($holder -isnot [StatementAst] -or $holder -is [PipelineBaseAst] -or $holder -is [CommandBaseAst])) {
        Get-Use $holder $shape $seen
    }
    if (-not $use) { return }
    if ($shape -eq 'whole' -or $use -eq 'code') { $use }
    elseif ($shape -eq 'part') { 'part' }
    elseif ($use -in 'write', 'fill') { 'fill' }
    elseif ($use -eq 'read') { 'folder' }
    else { 'path' }
    if ($use -eq 'write' -and $shape -eq 'whole' -and $holder.Extent.Text -match '^Export-(Csv|Excel|Clixml)') {
        @{ Csv = '.csv'; Excel = '.xlsx'; Clixml = '.xml' }[$Matches[1]]
    }
}

# Follows an argument into a function that the script defines.
function Get-UseInFunction([CommandAst] $command, $element, [string] $shape, $seen) {
    foreach ($function in $functions | Where-Object Name -EQ $command.GetCommandName()) {
        $names = @(@($function.Parameters) + @($function.Body.ParamBlock.Parameters) |
                Where-Object { $_ -and $_.StaticType -ne [switch] } | ForEach-Object { $_.Name.VariablePath.UserPath })
        # Values that no label takes go, in order, to the parameters that no label names.
        $name, $named, $unlabelled = $null, @(), @()
        foreach ($one in $command.CommandElements | Select-Object -Skip 1) {
            $label = Get-Label $command $one
            $taker = @($names -eq $label) + @($names -match "^$([regex]::Escape($label))") | Where-Object { $label } | Select-Object -First 1
            if ($taker) { $named += $taker } elseif ($one -isnot [CommandParameterAst]) { $unlabelled += $one }
            if ($one -eq $element) { $name = $taker }
        }
        $at = $unlabelled.IndexOf($element)
        if ($at -ge 0) { $name = @($names | Where-Object { $_ -notin $named })[$at] }
        if ($name) { Get-UseOfVariable $name $shape $seen }
    }
}

function Get-UseOfVariable([string] $name, [string] $shape, $seen) {
    $name = $name -replace '^\w+:'
    if ($seen["$name $shape"]) { return }
    $seen["$name $shape"] = $true
    foreach ($read in $variables[$name]) { Get-Use $read $shape $seen }
}

# The comment on the line above a parameter, or after it.
function Get-Remark([ParameterAst] $parameter) {
    $first, $last = $parameter.Extent.StartLineNumber, $parameter.Extent.EndLineNumber
    $tokens | Where-Object {
        $_.Kind -eq 'Comment' -and $_.Text -match '^#' -and ($_.Extent.StartLineNumber -eq $last -or
            ($_.Extent.StartLineNumber -eq $first - 1 -and $_.Extent.StartScriptPosition.Line -match '^\s*#' -and
            $_.Extent.StartOffset -gt $tree.ParamBlock.Extent.StartOffset))
    } | Select-Object -First 1 | ForEach-Object { $_.Text.TrimStart('# ') }
}

function Read-Parameter([ParameterAst] $parameter) {
    $name = $parameter.Name.VariablePath.UserPath
    $option = @{ name = $name; spelling = "-$name"; kind = 'text'; help = "$(Get-Remark $parameter)" }
    $found = @(Get-UseOfVariable $name 'whole' @{})
    $sets = @()
    foreach ($attribute in $parameter.Attributes) {
        $type = $attribute.TypeName.FullName
        if ($attribute -is [TypeConstraintAst]) {
            if ($type -match '\[\]$|^array$|List\[') { $option.count = 'several' }
            $type = $type -replace '\[\]$|\]+$' -replace '.*[.\[]'
            foreach ($kind in $kindsByType.Keys) { if ($type -match $kindsByType[$kind]) { $option.kind = $kind } }
            if ($type -eq 'DirectoryInfo') { $found += 'folder' }
            continue
        }
        $values = @($attribute.PositionalArguments | ForEach-Object { Get-Constant $_ })
        if ($type -eq 'ValidateSet') { $option.choices = $values }
        if ($type -eq 'ValidateRange' -and $values.Count -eq 2) { $option.min, $option.max = $values }
        if ($type -eq 'ValidateScript' -and $attribute.Extent.Text -match 'Test-Path') {
            $found += if ($attribute.Extent.Text -match 'Container') { 'folder' } else { 'exists' }
        }
        foreach ($setting in $attribute.NamedArguments) {
            $value = $setting.ExpressionOmitted -or (Get-Constant $setting.Argument)
            if ($setting.ArgumentName -eq 'Mandatory') { $option.required = $value }
            if ($setting.ArgumentName -eq 'ParameterSetName') { $sets += Get-Constant $setting.Argument }
            if ($setting.ArgumentName -eq 'HelpMessage') { $option.help = "$(Get-Constant $setting.Argument)" }
        }
    }
    # Which set a call means is for PowerShell to decide, so none of their members is required.
    if ($sets) { $option.required, $option.exclusive = $false, $true }
    if ($help -and $help.Parameters[$name.ToUpper()]) { $option.help = $help.Parameters[$name.ToUpper()] }
    $default = Get-Constant $parameter.DefaultValue
    if ($default -is [string] -or $default -is [ValueType]) { $option.default = $default }
    $defaultText = if ($parameter.DefaultValue) { $parameter.DefaultValue.Extent.Text } else { '' }
    if ($defaultText -match 'PSScriptRoot|\$PWD|\$HOME|Get-Location|-Path|env:(TEMP|USERPROFILE)') { $found += 'path' }
    if ($defaultText -match '^\$?\(?throw') { $option.required = $true }
    $option.uses = @($found | Where-Object { $_ -notlike '.*' } | Sort-Object -Unique)
    $option.extension = "$($found | Where-Object { $_ -like '.*' } | Select-Object -First 1)"
    $option
}

# Whether a statement leaves objects that are not text on the pipeline.
function Test-Objects($statement, [int] $depth = 0) {
    if ($depth -gt 6 -or -not $statement) { return $false }
    if ($statement -is [AssignmentStatementAst] -or $statement -is [FunctionDefinitionAst]) { return $false }
    $inner = if ($statement -is [PipelineAst]) { $statement.PipelineElements[-1] } else { $statement }
    if ($inner -is [CommandAst]) {
        $name = $inner.GetCommandName()
        if ($name -match '^(Select-Object|select)$' -and $inner.Extent.Text -match '-Expand') { return $false }
        if ($name -match '^(Select-Object|select)$' -and $inner.Extent.Text -notmatch '^\S+ -(First|Last|Uniq|Skip)') { return $true }
        if ($name -match '^((Group|Measure|Compare)-Object|New-Object|Import-Csv|ConvertFrom-(Csv|Json))$') { return $true }
        if ($name -match '^Get-(Process|Service|ChildItem|Item|CimInstance|WmiObject|AD\w+|\w*Event\w*|FileHash)$') { return $true }
        $next = if ($name -match '^((Sort|Where|Select)-Object|sort|where|select|\?)$') {
            $at = $inner.Parent.PipelineElements.IndexOf($inner)
            if ($at -gt 0) { $inner.Parent.PipelineElements[$at - 1] }
        } elseif ($name -match '^(ForEach-Object|foreach|%|Write-Output)$') { $inner.CommandElements[-1] }
        else { $functions | Where-Object Name -EQ $name | ForEach-Object Body }
    } elseif ($inner -is [ConvertExpressionAst]) {
        return $inner.Type.TypeName.Name -match 'ps(custom)?object'
    } elseif ($inner -is [VariableExpressionAst]) {
        $next = $assignments | Where-Object { $_.Left.Extent.Text -eq $inner.Extent.Text } | ForEach-Object Right
        $depth++
    } elseif ($inner -is [ExpressionAst] -and $inner.GetType().Name -notmatch '^(Array|Paren|Sub|ScriptBlock)') {
        return $false
    } else {
        $next = $inner.FindAll({ $args[0].Parent -eq $inner }.GetNewClosure(), $true) |
            Where-Object { $_ -isnot [ParamBlockAst] -and ($_ -isnot [PipelineAst] -or $inner -isnot [LoopStatementAst] -and $inner -isnot [IfStatementAst]) }
        $depth--
    }
    foreach ($one in $next) { if (Test-Objects $one ($depth + 1)) { return $true } }
    $false
}

$tokens = $mistakes = $null
$tree = [Parser]::ParseFile($env:TIDEPOOL_SCRIPT, [ref] $tokens, [ref] $mistakes)
# A type or a module that is missing here may be there when it runs.
foreach ($mistake in $mistakes | Where-Object ErrorId -NotMatch 'NotFound') {
    [Console]::Error.WriteLine("line $($mistake.Extent.StartLineNumber): $($mistake.Message)")
    exit 1
}
$help = $tree.GetHelpContent()
$functions = @(Find-Node ([FunctionDefinitionAst]))
$assignments = @(Find-Node ([AssignmentStatementAst]))
$variables = @{}
foreach ($read in Find-Node ([VariableExpressionAst])) {
    $variables[$read.VariablePath.UserPath -replace '^\w+:'] += @($read)
}
$options = @($tree.ParamBlock.Parameters | Where-Object { $_ } | ForEach-Object { Read-Parameter $_ })
if ($tree.ParamBlock.Attributes.NamedArguments.ArgumentName -contains 'SupportsShouldProcess') {
    $options += @{ name = 'WhatIf'; spelling = '-WhatIf'; kind = 'flag'; help = 'Only say what would be done' }
}
$json = @{
    description          = "$(@($help.Synopsis, $help.Description) | Where-Object { $_ } | Select-Object -First 1)"
    commands             = @(@{ options = $options })
    reads_stdin          = $variables.ContainsKey('input') -or $tree.Extent.Text -match 'Console\]::(In\b|ReadLine|OpenStandardInput)'
    has_unread_arguments = $variables.ContainsKey('args') -and -not $tree.ParamBlock
    emits_objects        = [bool] (Test-Objects $tree)
} | ConvertTo-Json -Depth 6 -Compress
# In ASCII, the console's code page cannot spoil it.
[Console]::Out.WriteLine([regex]::Replace($json, '[^\x20-\x7e]', { '\u{0:x4}' -f [int] $args[0].Value[0] }))
